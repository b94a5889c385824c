"""The memory of a graph on the host, and its list of weights."""

from functools import partial

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.numpy_helper import from_array

from cyclecheck import Config, Model, Session, Sweep, host, workloads
from cyclecheck.devices.choice import choose_device
from cyclecheck.errors import NoMemory
from cyclecheck.footprints import graphs
from cyclecheck.ort.arrays import NoRoom
from cyclecheck.results.inventory import unpack
from cyclecheck.workloads.graph import build_graph
from cyclecheck.workloads.weight_inventory import weights_of_graph
from tests.workloads.models import FLOAT, INT64, model_of, node

on_host = partial(Session, device="host")


@pytest.fixture(autouse=True)
def measured(monkeypatch):
    monkeypatch.setattr(graphs, "_MEASURED", {})


def memory_of(workload):
    with on_host(workload) as session:
        return session.memory()


def listed(workload):
    rows = unpack(weights_of_graph(build_graph(workload, host)))
    return {row.name: (row.shapes, row.cost) for row in rows}


@pytest.mark.parametrize(
    ("workload", "weights", "batch"),
    [
        (partial(workloads.sin_chain, size=2048, depth=1), 0, 16 * 2**20),
        (partial(workloads.sin_chain, size=32, depth=20), 0, 2 * 4096),
        (partial(workloads.matmul, size=16), 1024, 1024),
    ],
)
def test_the_peak_is_the_weights_and_the_tensors_that_live_together(workload, weights, batch):
    footprint = memory_of(workload)
    assert (footprint.weight_bytes, footprint.peak) == (weights, weights + batch)
    assert footprint.capacity is None


def test_attention_fails_a_linear_claim():
    with Sweep(workloads.encoder, device="host", layers=1, tokens=[32, 128, 256]) as sweep:
        assert sweep.judge("linear", counter="memory").outcome == "fail"


def test_a_graph_is_measured_once_even_after_closing(monkeypatch):
    calls, peak_of = [], graphs.peak_of
    monkeypatch.setattr(graphs, "peak_of", lambda call: calls.append(call) or peak_of(call))
    with Sweep(workloads.sin_chain, device="host", batches_per_step=[1, 2, 4]) as sweep:
        pass
    assert set(sweep.measure(counter="memory")["memory"]) == {memory_of(workloads.sin_chain).peak}
    assert len(calls) == 1


@pytest.mark.filterwarnings("ignore:an IPU would refuse")
def test_inputs_that_set_a_size_are_measured_anew():
    nodes = [node("Expand", ["x", "n"], ["wide"]), node("ReduceSum", ["wide"], ["y"])]
    proto = model_of(nodes, {"x": (FLOAT, [1]), "n": (INT64, [1])})
    small, large = (memory_of(Model(proto, inputs={"n": np.array([n])})).peak for n in (1024, 2048))
    assert large - small == 4096


def test_the_series_has_no_clock_cpu_or_note_on_cycles():
    def results(clock):
        device = choose_device("host", clock).with_memory()
        with Session(workloads.sin_chain, Config(replicas=2), device=device) as session:
            session.run()
            return session.results()

    (cycles, memory), (_, other) = results("auto"), results("cpu-time")
    assert (memory.origin, memory.counts) == (other.origin, other.counts)
    assert list(memory.origin.fingerprint) == ["architecture"]
    [note] = memory.origin.notes
    assert "one batch" in note
    assert cycles.origin.notes
    assert note not in cycles.origin.notes


def test_a_model_with_no_room_for_a_second_compile_has_no_memory(monkeypatch):
    def refuse(*arguments, **keywords):
        raise NoRoom("Allow more memory.")

    monkeypatch.setattr(graphs, "open_session", refuse)
    with pytest.raises(NoMemory, match=r"no room to measure it\. Allow more memory"):
        memory_of(workloads.sin_chain)


def test_a_run_that_asks_for_no_memory_loads_nothing_for_it(project):
    result = project.script("""
        import sys
        from cyclecheck import Session, workloads
        Session(workloads.sin_chain).run()
        assert not {"memray", "cyclecheck.footprints.allocations"} & set(sys.modules)
    """)
    assert result.ret == 0


def test_a_weight_takes_its_readers_scope_and_counts_once():
    nodes = [
        node("MatMul", ["x", "onnx::MatMul_7"], ["a"], "/block/first/MatMul"),
        node("MatMul", ["a", "onnx::MatMul_7"], ["b"], "/block/second/MatMul"),
        node("Add", ["b", "block.second.bias"], ["c"], "/block/second/Add"),
        node("Add", ["c", "head.bias"], ["y"], "node_add"),
    ]
    shapes = {"onnx::MatMul_7": (4, 4), "block.second.bias": 4, "head.bias": (), "unused": 9}
    weights = {name: np.ones(shape, np.float16) for name, shape in shapes.items()}
    assert listed(model_of(nodes, {"x": (onnx.TensorProto.FLOAT16, [1, 4])}, weights)) == {
        "block/first/onnx::MatMul_7": ("4x4 float16", 32),
        "block/second/bias": ("4 float16", 8),
        "head/bias": ("scalar float16", 2),
    }


def test_a_builders_number_for_a_weight_is_no_scope():
    def layers(builder):
        x = builder.addInputTensor("FLOAT", [2])
        for scope in ("first", "second"):
            weight = builder.addInitializedInputTensor(np.ones(2, np.float32))
            with builder.nameScope(scope):
                x = builder.aiOnnx.add([x, weight])
        return x

    assert [name.rpartition("/")[0] for name in listed(layers)] == ["first", "second"]


@pytest.mark.filterwarnings("ignore:an IPU would refuse")
def test_constants_and_subgraphs_hold_weights_too():
    def branch(size):
        nodes = [node("Mul", ["x", "w"], ["m"]), node("ReduceSum", ["m"], ["r"])]
        result = helper.make_tensor_value_info("r", FLOAT, [1])
        weight = from_array(np.ones(size, np.float32), "w")
        return helper.make_graph(nodes, "branch", [], [result], [weight])

    nodes = [
        node("Constant", [], ["c"], value=from_array(np.ones(5000, np.float32))),
        node("Constant", [], ["f"], value_floats=[2.0]),
        node("If", ["flag"], ["a"], "pick/If", then_branch=branch(2), else_branch=branch(3)),
        node("If", ["flag"], ["b"], "again/If", then_branch=branch(2), else_branch=branch(3)),
        node("Sum", ["a", "b", "c", "f"], ["y"]),
    ]
    proto = model_of(nodes, {"x": (FLOAT, [1]), "flag": (onnx.TensorProto.BOOL, [])}, opset=12)
    assert listed(proto) == {
        "pick/w": ("3", 12),
        "pick/w#2": ("2", 8),
        "c": ("5000", 20000),
        "f": ("1", 4),
    }
    assert memory_of(proto).weight_bytes == 20024
