"""A session that the user prepares, and training in PopART."""

from functools import partial

import numpy as np
import pytest

from cyclecheck import Budget, Config, InputError, Model, Session, Sweep, host, workloads
from cyclecheck.errors import Unsuited
from cyclecheck.workloads.signatures import is_factory
from tests.workloads.models import encoder

on_host = partial(Session, device="host")


def own(batches_per_step=2, counters=("Outer",), device=None):
    builder, options = host.Builder(), host.SessionOptions()
    flow = host.DataFlow(batches_per_step, [workloads.sin_chain(builder, size=64)])
    options.instrumentWithHardwareCycleCounter = bool(counters)
    options.hardwareInstrumentations = {getattr(host.Instrumentation, name) for name in counters}
    device = device or host.DeviceManager().acquireAvailableDevice()
    session = host.InferenceSession(builder.getModelProto(), flow, device, userOptions=options)
    session.prepareDevice()
    (name,) = builder.getInputTensorIds()
    data = {name: np.ones((batches_per_step, 64, 64), np.float32)}
    return session, host.PyStepIO(data, session.initAnchorArrays()), device


def test_a_function_that_returns_a_session_is_swept_and_keeps_its_device():
    device = host.DeviceManager().acquireAvailableDevice()
    with Sweep(partial(own, device=device), device="host", batches_per_step=[1, 10, 40]) as sweep:
        counts = sweep.judge(budget=Budget(samples=30)).fit.counts
    assert counts[2] > 5 * counts[0]
    assert device.isAttached
    assert (sweep.sampler.subject.workload, sweep.sampler.subject.framework) == ("own", "popart")
    assert sweep.sampler.subject.config == {}


def test_a_function_that_returns_a_model_sweeps_its_shape():
    def of_length(tokens):
        return Model(encoder(), shapes={"ids": (1, tokens)})

    with Sweep(of_length, device="host", tokens=[8, 512, 4096]) as sweep:
        counts = sweep.judge(budget=Budget(samples=30)).fit.counts
    assert counts[2] > 5 * counts[0]


def test_its_counters_are_found_and_outlast_its_turn():
    with on_host(own, counters=("Outer", "Inner")) as session:
        with pytest.raises(InputError, match="Call run"):
            session.read()
        counts = session.run()
        session.popart.loadEngineAndConnectStreams()
        assert session.read("inner_ipu_0") == counts["inner_ipu_0"] < counts["outer"]
    with pytest.raises(InputError, match="is closed"):
        session.run()


@pytest.mark.parametrize(
    ("workload", "config", "reason"),
    [
        (own, Config(replicas=2), "own session, which replicas cannot reach"),
        (partial(own, counters=()), Config(), "has no cycle counter: SessionOption"),
        (lambda: own()[0], Config(), r"must return a Model, .* or \(session, stepio\)"),
        (lambda: (object(), None), Config(), "builtins.object, which is no session"),
        (lambda: own(device=host.DeviceManager().createCpuDevice()), Config(), "a real device"),
        (workloads.matmul, Config(gradient_accumulation=2), "matmul has no optimizer"),
    ],
)
def test_a_mistake_is_named(workload, config, reason):
    with pytest.raises(InputError, match=reason):
        on_host(workload, config)


@pytest.mark.parametrize(
    ("function", "given", "expected"),
    [
        (lambda: 0, (), True),
        (lambda size: 0, ["size"], True),
        (lambda size=1: 0, (), True),
        (lambda **keywords: 0, (), True),
        (lambda b, size: 0, ["size"], False),
        (lambda builder=None: 0, (), False),
        (lambda *arguments, **keywords: 0, ["size"], False),
    ],
)
def test_a_function_gets_a_builder_if_it_has_a_parameter_left_for_one(function, given, expected):
    assert is_factory(function, given) == expected


def test_training_skips_on_the_host_before_its_graph_is_built():
    with pytest.raises(Unsuited, match="training needs an IPU"):
        on_host(workloads.Training(lambda builder: 1 / 0, host.ConstSGD(0.1)))
    with pytest.raises(InputError, match="takes a PopART optimizer"):
        workloads.Training(workloads.matmul, "sgd")


def test_training_and_own_sessions_on_an_ipu(project):
    project.enable_sdk(ipus=2).write_tests("""
        import numpy as np
        import popart
        from cyclecheck import InputError, host

        def regression(builder, size=32):
            return builder.aiOnnx.reducesum([workloads.matmul(builder, size)], keepdims=0)

        trained = workloads.Training(regression, popart.ConstSGD(0.01))

        def test_accumulation(cycle_sweep):
            config = Config(batches_per_step=3, replicas=2, seed=7)
            sweep = cycle_sweep(trained, config, size=16, gradient_accumulation=[1, 2, 4])
            sweep.assert_linear(0.01)

        def test_training_is_its_own_series(cycle_session):
            cycle_session(regression).assert_cheaper_than(cycle_session(trained), ratio=0.8)

        def test_a_file_keeps_the_weights_that_inference_would_fold(cycle_session, tmp_path):
            builder = popart.Builder()
            weights = builder.aiOnnx.sin([builder.addInitializedInputTensor(np.ones(9999, "f"))])
            scaled = builder.aiOnnx.mul([builder.addInputTensor("FLOAT", [9999]), weights])
            builder.addOutputTensor(builder.aiOnnx.reducesum([scaled], keepdims=0))
            builder.saveModelProto(str(tmp_path / "m.onnx"))
            session = cycle_session(workloads.Training(tmp_path / "m.onnx", popart.ConstSGD(0.1)))
            assert "Sin" in [node.op_type for node in session.popart._model.graph.node]

        def test_the_loss_is_the_one_named(cycle_session):
            with pytest.raises(popart.popart_exception, match="'input', must be a scalar"):
                cycle_session(workloads.Training(regression, popart.ConstSGD(0.1), loss="input"))

        def prepared(device, batches, api=popart):
            builder = api.Builder()
            flow = api.DataFlow(batches, [workloads.matmul(builder, 8)])
            options = api.SessionOptions()
            options.instrumentWithHardwareCycleCounter = True
            model = builder.getModelProto()
            session = api.InferenceSession(model, flow, device, userOptions=options)
            session.prepareDevice()
            data = {"input": np.ones((batches, 8, 8), np.float32)}
            return session, api.PyStepIO(data, session.initAnchorArrays())

        def test_own(cycle_device, cycle_session, cycle_sweep):
            with cycle_device.attached() as device:
                ours = cycle_session(workloads.matmul)
                before = ours.run()
                sweep = cycle_sweep(lambda n: prepared(device, n), n=[1, 2, 4], name="own")
                assert sweep.assert_linear(0.01).overhead == pytest.approx(500)
                assert ours.run() == before
                sweep.close()
                assert device.isAttached

        def test_a_host_session_is_never_called_an_ipus(cycle_session):
            cpu = host.DeviceManager().acquireAvailableDevice()
            with pytest.raises(InputError, match="no session of this run's device"):
                cycle_session(lambda: prepared(cpu, 1, host))
    """)
    project.pytest("--cycle-device=ipu").assert_outcomes(passed=6)
    # Loading an engine resets the seed, so it is set at each of the points' turns.
    seeds = [event["seed"] for event in project.events("seed")]
    assert set(seeds) == {7}
    assert len(seeds) > 3
    results = {result.subject.label: result for result in project.runs()[0].results}
    assert results["own"].origin.fingerprint == {"architecture": "ipu2"}
    assert any(
        r.subject.arguments.get("optimizer") == "ConstSGD" for r in project.runs()[0].results
    )
