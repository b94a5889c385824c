"""What the driver takes on trust, because it lies in the closed part of the SDK.

A failure here says that cyclecheck is wrong about the hardware: see docs/ipu.md.
"""

from contextlib import nullcontext

import pytest

from cyclecheck import Config, Model, workloads

pytestmark = [pytest.mark.requires_ipu, pytest.mark.ipu_only(reason="it is a fact about Poplar")]

SYNTHETIC = Config(batches_per_step=20, synthetic_data="zeros")


def heavy_tail(builder, ipu):
    """One sine on the first IPU, then many on `ipu`."""
    x = builder.addInputTensor("FLOAT", [512, 512])
    for place in [0] + [ipu] * 200:
        with builder.virtualGraph(place):
            x = builder.aiOnnx.sin([x])
    return x


def one_sine(builder):
    builder.addOutputTensor(workloads.sin_chain(builder, depth=1))
    return builder


def test_counts_without_host_io_are_exact(cycle_session):
    cycle_session(workloads.sin_chain, SYNTHETIC).assert_repeatable(tolerance=0.001)


def test_a_first_run_without_host_io_needs_no_warm_up(cycle_session):
    session = cycle_session(workloads.sin_chain, SYNTHETIC)
    session.run()
    first, *later = (counts[0] for counts in session.results()[0].rounds)
    assert later == pytest.approx([first] * len(later), rel=0.001)


def test_inner_is_one_batch_and_not_their_sum(cycle_session):
    counts = cycle_session(
        workloads.sin_chain, SYNTHETIC, size=512, counters={"outer", "inner"}
    ).run()
    assert counts["inner_ipu_0"] == pytest.approx(counts["outer"] / 20, rel=0.25)


def test_outer_sees_the_work_of_other_ipus(cycle_session):
    """It is read on the first IPU, so it may miss the last batch's, and should miss no more."""
    here = cycle_session(heavy_tail, SYNTHETIC, ipu=0)
    elsewhere = cycle_session(heavy_tail, SYNTHETIC, ipu=1)
    here.assert_cheaper_than(elsewhere, ratio=1.1)


def test_a_busy_ipu_is_still_listed(cycle_device):
    with cycle_device.attached(ipus=1) as busy:
        listed = cycle_device.popart.DeviceManager().enumerateDevices(numIpus=1)
        assert busy.id in [device.id for device in listed]


def test_an_engine_counts_the_same_after_a_detach(cycle_session, cycle_device):
    session = cycle_session(workloads.sin_chain, SYNTHETIC, tiles_per_ipu=4)
    before = session.run()
    with cycle_device.attached(ipus=1):  # another shape, so the session's device is detached
        pass
    assert session.run() == pytest.approx(before, rel=0.001)


def test_an_engine_counts_the_same_on_another_ipu(cycle_session, cycle_device):
    session = cycle_session(workloads.sin_chain, SYNTHETIC)
    before = session.run()
    with cycle_device.attached(ipus=2):  # another shape, so the session's device is detached
        pass
    with cycle_device.popart.DeviceManager().tryAcquireAvailableDevice(1) or nullcontext():
        assert session.run() == pytest.approx(before, rel=0.001)


def test_a_session_takes_a_newer_ir_version(cycle_session, cycle_device):
    import onnx  # only now: popart refuses to load after it

    model = onnx.load_from_string(one_sine(cycle_device.popart.Builder()).getModelProto())
    model.ir_version = 8
    assert list(cycle_session(Model(model)).run()) == ["outer"]


def test_synthetic_data_breaks_host_copy_ops(cycle_device):
    popart = cycle_device.popart
    builder, options = one_sine(popart.Builder()), popart.SessionOptions()
    options.syntheticDataMode = popart.SyntheticDataMode.Zeros
    options.useHostCopyOps = True
    flow = popart.DataFlow(1, builder.getOutputTensorIds())

    def run(device):
        session = popart.InferenceSession(
            builder.getModelProto(), flow, device, userOptions=options
        )
        session.prepareDevice()
        session.run(popart.PyStepIO({}, session.initAnchorArrays()))

    errors = (popart.popart_exception, popart.poplar_exception)
    with cycle_device.attached(ipus=1) as device, pytest.raises(errors):
        run(device)
