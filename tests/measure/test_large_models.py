"""What the points of a sweep share, and the refusal of what cannot fit."""

import hashlib
import itertools
import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

from cyclecheck import Config, InputError, Model, Session, Sweep, host, memory, workloads
from cyclecheck.cli.main import main
from cyclecheck.ort import sessions
from cyclecheck.workloads.graph import build_graph
from tests.host.sessions import build, run
from tests.workloads.models import FLOAT, encoder, model_of, node

WEIGHT = np.random.default_rng(0).random((512, 512), np.float32)  # a mebibyte
X = {"x": (FLOAT, [1, 512])}
ONES = np.ones((1, 512), np.float32)


def product(*more):
    nodes = [node("MatMul", ["x", "w"], ["product" if more else "y"]), *more]
    return model_of(nodes, X, {"w": WEIGHT})


@pytest.fixture
def compiles(monkeypatch):
    """What ONNX Runtime is given to compile, from once the device is open."""
    Session(workloads.sin_chain, device="host").close()
    given, compile_one = [], onnxruntime.InferenceSession.__init__

    def note(session, model, *others, **keywords):
        given.append(model)
        compile_one(session, model, *others, **keywords)

    monkeypatch.setattr(onnxruntime.InferenceSession, "__init__", note)
    return given


@pytest.fixture
def leave(monkeypatch):
    def mebibytes(count):
        monkeypatch.setattr(memory, "_caps", lambda: [memory._Cap("here", count * 2**20, 0)])

    return mebibytes


@pytest.mark.parametrize("workload", [Model(product()), workloads.matmul])
@pytest.mark.parametrize("config", [Config(), Config(synthetic_data="zeros")])
def test_a_sweep_over_batches_compiles_once(compiles, workload, config):
    with Sweep(workload, config, device="host", batches_per_step=[1, 2, 3, 4]):
        assert len(compiles) == 1


def test_an_unknown_shape_is_probed_once(compiles):
    model = product(node("Shape", ["x"], ["shape"]), node("Reshape", ["product", "shape"], ["y"]))
    with Sweep(Model(model), device="host", batches_per_step=[1, 2, 3, 4]):
        assert len(compiles) == 2


def test_points_that_share_a_graph_each_run_their_own_step(compiles):
    model = Model(product(), inputs={"x": ONES})
    config = Config(output_mode="sum")
    with Sweep(model, config, device="host", batches_per_step=[2, 3, 5]) as sweep:
        assert len(compiles) == 1
        sweep.sampler.sample_round()
        for batches, source in sweep.sampler._sources.items():
            assert source._stepio._outputs["y"] == pytest.approx(batches * ONES @ WEIGHT, rel=1e-5)


def test_other_weights_and_a_repeat_compile_afresh(compiles):
    other = model_of([node("MatMul", ["x", "w"], ["y"])], X, {"w": WEIGHT + 1})
    with Session(Model(product()), device="host"), Session(Model(product()), device="host"):
        assert len(compiles) == 2
        with Session(Model(other), device="host", batches_per_step=7):
            assert len(compiles) == 3


def test_a_users_own_sessions_share_no_graph(compiles):
    sessions = [build(product().SerializeToString(), ["y"], batches) for batches in (1, 2)]
    for session in sessions:
        session.prepareDevice()
    assert len(compiles) == 2


@pytest.mark.parametrize("disk_is_full", [False, True])
def test_a_large_model_goes_through_a_file_if_there_is_room(compiles, monkeypatch, disk_is_full):
    monkeypatch.setattr(sessions, "_LARGE", 2**20)
    if disk_is_full:
        monkeypatch.setattr(sessions, "TemporaryFile", lambda: open("/dev/full", "wb"))  # noqa: PTH123, SIM115
    results = run(build(product().SerializeToString(), ["y"]), {"x": ONES})
    assert results["y"] == pytest.approx(ONES @ WEIGHT, rel=1e-5)
    assert isinstance(compiles[0], bytes) == disk_is_full


def test_the_digest_and_an_ipus_model_are_of_the_whole():
    graph = build_graph(Model(encoder(), shapes={"ids": [1, 3]}), host)
    whole = graph.model
    assert graph.serialize(overlap_io=False) == whole.SerializeToString()
    table, dense = encoder().graph.initializer
    transposed = onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(dense).T, "transposed")
    assert list(whole.graph.initializer) == [table, transposed]
    whole.graph.name = "BuilderGraph"
    assert graph.digest() == hashlib.sha256(whole.graph.SerializeToString() + b"('y',)").hexdigest()


def test_a_model_that_cannot_be_loaded_or_compiled_is_refused_with_the_sizes(leave, tmp_path):
    onnx.save(product(), str(tmp_path / "model.onnx"))
    leave(2)
    with pytest.raises(InputError, match=r"takes 1 MiB\. Loading it needs 2 MiB of memory"):
        Session(tmp_path / "model.onnx", device="host")
    leave(4)
    with pytest.raises(InputError, match=r"model of 1 MiB\. Compiling it needs 4\.5\d* MiB"):
        Session(tmp_path / "model.onnx", device="host")
    with pytest.raises(host.OutOfMemoryException, match=r"model of 1 MiB needs 4\.5\d* MiB"):
        build(product().SerializeToString(), ["y"]).prepareDevice()


def test_a_lack_of_memory_never_leaves_weights_unfolded(leave):
    nodes = [node("Neg", ["w"], ["negated"]), node("MatMul", ["x", "negated"], ["y"])]
    leave(4)
    with pytest.raises(InputError, match="cannot be evaluated: Compiling"):
        build_graph(Model(model_of(nodes, X, {"w": WEIGHT})), host)


def test_a_few_bytes_that_ask_for_a_terabyte_are_not_evaluated():
    nodes = [node("ConstantOfShape", ["shape"], ["w"]), node("MatMul", ["x", "w"], ["y"])]
    with pytest.raises(InputError, match=r"evaluated, the model takes 1024\.0 GiB"):
        build_graph(Model(model_of(nodes, X, {"shape": np.array([512, 2**29])})), host)


def test_a_step_is_refused_if_it_does_not_fit_beside_what_is_held(monkeypatch):
    monkeypatch.setattr(memory, "_caps", lambda: [memory._Cap("here", 2**30, 2**30 - 2**23)])
    with pytest.raises(InputError, match=r"=4096 \(inputs 8 MiB, outputs 8 MiB\) needs 16 MiB"):
        Sweep(Model(product()), device="host", batches_per_step=[1, 2, 4096])


@pytest.mark.parametrize("points", [range(1, 1002), range(10**15), itertools.count(1)])
def test_too_many_points_are_refused_before_any_is_built(points):
    with pytest.raises(InputError, match="up to 1,000 points"):
        Sweep(lambda builder: pytest.fail("built"), device="host", batches_per_step=points)


def test_the_command_counts_the_points_of_every_variant(tmp_path, capsys):
    onnx.save(product(), str(tmp_path / "model.onnx"))
    flags = ["--batches-per-step", ",".join(map(str, range(1, 502))), "--vary=replicas=1,2"]
    flags += ["--cycle-device=host", f"--cycle-dir={tmp_path}"]
    assert main(["sweep", str(tmp_path / "model.onnx"), *flags]) == 2
    assert "up to 1,000 points" in capsys.readouterr().err


def nested(levels):
    def branch(inner):
        output = helper.make_tensor_value_info(inner.output[0], FLOAT, [1, 512])
        return helper.make_graph([inner], "branch", [], [output])

    inner = node("Sin", ["x"], ["y0"])
    for level in range(1, levels + 1):
        other = branch(node("Cos", ["x"], [f"other{level}"]))
        inner = node("If", ["flag"], [f"y{level}"], then_branch=branch(inner), else_branch=other)
    return model_of([inner], X, {"flag": np.array(True)}, outputs=inner.output)


def test_subgraphs_nest_up_to_the_limit():
    with Session(Model(nested(16)), device="host") as session:
        assert session.run()["outer"] > 0
    with pytest.raises(InputError, match="nests subgraphs more than 16 deep"):
        Session(Model(nested(17)), device="host")


def test_an_archive_is_refused_before_it_is_unpacked(leave, tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w") as archive:
        archive.writestr("x.npy", b"")
        archive.infolist()[0].file_size = 2**31 + 1
    with pytest.raises(InputError, match="unpacks to 2,147,483,649 bytes, and the limit is 2 GiB"):
        Model(product(), inputs=tmp_path / "bomb.npz")
    np.savez_compressed(tmp_path / "zeros.npz", x=np.zeros(2**20))
    leave(10)
    with pytest.raises(InputError, match="needs 16 MiB of memory"):
        Model(product(), inputs=tmp_path / "zeros.npz")
