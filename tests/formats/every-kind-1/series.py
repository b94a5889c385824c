"""A test for every kind of series. The runs beside this file came from it: never edit it."""

from functools import partial

import numpy as np
import pytest

from cyclecheck import Config, Model, check_scaling, workloads

POINTS = [10, 20, 30]


def test_linear(cycle_sweep):
    config = Config(counters={"outer", "inner"}, replicas=2, compute={"partials_type": "half"})
    sweep = cycle_sweep(workloads.sin_chain, config, depth=5, batches_per_step=POINTS)
    sweep.judge("linear")
    sweep.judge("constant", counter="inner_ipu_0")


@pytest.mark.parametrize("shape", ["quadratic", lambda n: n * n / 2], ids=["named", "own"])
def test_curve(cycle_sweep, shape):
    config = Config(synthetic_data="zeros", tiles_per_ipu=4)
    cycle_sweep(partial(workloads.sin_chain, depth=5), config, size=[64, 128, 256]).judge(shape)


def test_count_and_comparisons(cycle_session):
    small = cycle_session(workloads.sin_chain, depth=5, name="small")
    small.run()
    small.assert_cheaper_than(cycle_session(workloads.sin_chain, depth=50))
    small.assert_repeatable(0.9)


def test_model(cycle_device, cycle_session):
    builder = cycle_device.popart.Builder()
    builder.addOutputTensor(workloads.matmul(builder, 16))
    cycle_session(Model(builder.getModelProto(), inputs={"input": np.ones((16, 16))})).run()


def test_own_session(cycle_device, cycle_session):
    def prepared(batches):
        popart = cycle_device.popart
        builder, options = popart.Builder(), popart.SessionOptions()
        flow = popart.DataFlow(batches, [workloads.sin_chain(builder)])
        options.instrumentWithHardwareCycleCounter = True
        session = popart.InferenceSession(builder.getModelProto(), flow, ipu, userOptions=options)
        session.prepareDevice()
        inputs = {"input": np.ones((batches, 32, 32), np.float32)}
        return session, popart.PyStepIO(inputs, session.initAnchorArrays()), ipu

    with cycle_device.attached() as ipu:
        cycle_session(prepared, batches=4).run()


def test_training(cycle_device, cycle_session):
    def regression(builder):
        return builder.aiOnnx.reducesum([workloads.matmul(builder, 16)], keepdims=0)

    cycle_session(workloads.Training(regression, cycle_device.popart.ConstSGD(0.01))).run()


def test_pytorch(cycle_session):
    torch = pytest.importorskip("torch")
    cycle_session(workloads.TorchModel(torch.nn.Linear(64, 64), torch.ones(8, 64))).run()


@pytest.mark.cycle_threshold(0.002)
def test_recorded(cycle_record):
    cycle_record(check_scaling(lambda n: 7 + 3 * n**3, POINTS, expect="cubic"), unit="cycles")
