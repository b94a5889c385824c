"""What the counters cover. The clock here ticks with ONNX Runtime's work, so nothing is timed."""

import json
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import cyclecheck.host as popart
from cyclecheck.clocks import Clock
from cyclecheck.host.engine import engine, loops
from cyclecheck.ort.sessions import onnxruntime
from tests.host.sessions import BOTH_COUNTERS, build, exp_session, ones, replicated, run

MODES = list(popart.SyntheticDataMode)


@pytest.fixture(autouse=True)
def _best_clock():
    """The choice of clock outlives a test."""
    popart.set_clock(None)
    yield
    popart.set_clock(None)


@pytest.fixture
def batch_clock(monkeypatch):
    """Count with a clock that ticks once for each batch handed to ONNX Runtime."""
    ticks = [1000]
    bind = engine.bind

    def bind_and_note(session, reads, writes):
        binding = bind(session, reads, writes)
        streamed = loops.fed("x") in reads
        binding.batches = len(reads[loops.fed("x")]) if streamed else int(reads[loops.TRIPS])
        return binding

    def run_and_tick(session, binding):
        ticks[0] += binding.batches

    monkeypatch.setattr(engine, "bind", bind_and_note)
    monkeypatch.setattr(onnxruntime.InferenceSession, "run_with_iobinding", run_and_tick)
    popart.set_clock(Clock("batches", "batches", lambda: ticks[0]))


@pytest.mark.usefixtures("batch_clock")
@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize("replicas", [1, 2])
@pytest.mark.parametrize("batches", [1, 2, 7])
def test_outer_covers_one_replicas_step_and_inner_one_batch(mode, replicas, batches):
    options = {**BOTH_COUNTERS, **replicated(replicas), "syntheticDataMode": mode}
    session = exp_session(batches, ipus=replicas, **options)
    run(session, {"x": ones(batches, replicas, 2)})
    assert session.getCycleCount() == batches
    assert session.getCycleCount("inner_ipu_0") == 1


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ["All", "Final"])
def test_every_operator_runs_in_every_batch(monkeypatch, tmp_path, mode, kind):
    """By ONNX Runtime's own profile, of a graph that invites folding, merging and hoisting."""
    sessions, make = [], onnxruntime.InferenceSession

    def profiled(model, options, *args, **kwargs):
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
        sessions.append(make(model, options, *args, **kwargs))
        return sessions[-1]

    monkeypatch.setattr(onnxruntime, "InferenceSession", profiled)
    builder = popart.Builder()
    x, ops = builder.addInputTensor("FLOAT", [2]), builder.aiOnnx
    foldable = ops.cos([builder.addInitializedInputTensor(ones(2))])
    y = ops.sum([ops.sin([x]), ops.sin([x]), foldable])
    flow = {y: popart.AnchorReturnType(kind)}
    run(build(builder, flow, 5, syntheticDataMode=mode, **BOTH_COUNTERS), {x: ones(5, 2)})

    events = json.loads(Path(sessions[0].end_profiling()).read_text())
    ran = Counter(e["args"]["op_name"] for e in events if e["name"].endswith("_kernel_time"))
    assert (ran["Sin"], ran["Cos"], ran["Sum"]) == (10, 5, 5)


@pytest.mark.parametrize("mode", MODES[1:])
def test_synthetic_data_needs_no_inputs_and_writes_no_anchors(mode):
    session = exp_session(3, syntheticDataMode=mode)
    session.prepareDevice()
    anchors = {name: np.full_like(array, 7) for name, array in session.initAnchorArrays().items()}
    session.run(popart.PyStepIO({}, anchors))
    assert (anchors["Exp:0"] == 7).all()


@pytest.mark.parametrize("batches", [1, 50])
def test_a_real_clock_gives_an_inner_count_within_the_outer(batches):
    session = exp_session(batches, **BOTH_COUNTERS)
    run(session, {"x": ones(batches, 2)})
    outer = session.getCycleCount()
    assert 0 < session.getCycleCount("inner_ipu_0") < outer
    assert session.getCycleCount() == outer


def test_a_session_keeps_the_clock_it_was_built_with():
    popart.set_clock(Clock("stopped", "ns", lambda: 5))
    session = exp_session(**BOTH_COUNTERS)
    popart.set_clock(Clock("wall", "ns", time.perf_counter_ns))
    run(session, {"x": ones(2)})
    assert session.getCycleCount() == 0


def test_the_three_counter_errors_come_in_popart_s_order():
    plain, counted = exp_session(), exp_session(instrumentWithHardwareCycleCounter=True)
    with pytest.raises(popart.popart_runtime_error, match=r"^Must call run before getCycleCount"):
        plain.getCycleCount("bad")
    for session in (plain, counted):
        run(session, {"x": ones(2)})
    with pytest.raises(popart.popart_runtime_error, match=r"^SessionOption 'instrumentWith"):
        plain.getCycleCount("bad")
    with pytest.raises(popart.popart_runtime_error, match=r"^Invalid id .* 'inner_ipu_0'"):
        counted.getCycleCount("inner_ipu_0")


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({}, ["", "inner_ipu_0", "inner_ipu_1"]),
        ({"hardwareInstrumentations": {popart.Instrumentation.Outer}}, [""]),
        (
            {"hardwareInstrumentations": {popart.Instrumentation.Inner}},
            ["inner_ipu_0", "inner_ipu_1"],
        ),
        ({"enablePipelining": True}, [""]),
        ({"enableExplicitMainLoops": True, "useHostCopyOps": True}, [""]),
    ],
)
def test_which_counters_exist_on_four_ipus_and_two_replicas(options, ids):
    builder = popart.Builder()
    y = builder.aiOnnx.sin([builder.aiOnnx.sin([builder.addInputTensor("FLOAT", [], "x")])])
    auto = {"virtualGraphMode": popart.VirtualGraphMode.Auto}
    session = build(
        builder, [y], 2, ipus=4, **{**BOTH_COUNTERS, **replicated(2), **auto, **options}
    )
    run(session, {"x": ones(4)})
    for id in ("", "inner_ipu_0", "inner_ipu_1", "inner_ipu_2"):
        if id in ids:
            assert session.getCycleCount(id) > 0
        else:
            with pytest.raises(popart.popart_runtime_error, match="Invalid id"):
                session.getCycleCount(id)
