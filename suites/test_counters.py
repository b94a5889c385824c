"""The counters behave as PopART says they do."""

import pytest

from cyclecheck import Config, workloads

pytestmark = pytest.mark.requires_ipu


@pytest.mark.parametrize("batches_per_step", [1, 20], ids="bps={}".format)
def test_reading_twice_gives_the_same_count(cycle_session, batches_per_step):
    session = cycle_session(workloads.sin_chain, batches_per_step=batches_per_step)
    counts = session.run()
    assert session.read("outer") == session.read("outer") == counts["outer"]


def test_reading_before_a_run_raises(cycle_session, cycle_device):
    session = cycle_session(workloads.sin_chain)
    with pytest.raises(cycle_device.popart.popart_exception, match="Must call run before"):
        session.read("outer")


def test_reading_without_instrumentation_raises(cycle_session, cycle_device):
    session = cycle_session(workloads.sin_chain, Config(counters=()))
    session.run()
    with pytest.raises(cycle_device.popart.popart_exception, match="must be set to true"):
        session.read("outer")


def test_reading_a_bad_id_raises(cycle_session, cycle_device):
    session = cycle_session(workloads.sin_chain, Config(counters={"outer"}))
    session.run()
    with pytest.raises(cycle_device.popart.popart_exception, match="Invalid id for cycle counter"):
        session.read("inner_ipu_0")


def test_inner_stays_flat_while_outer_grows(cycle_sweep, sin_chain, synthetic_tolerance):
    config = Config(counters={"outer", "inner"}, synthetic_data="zeros")
    sweep = cycle_sweep(sin_chain, config, size=128, batches_per_step=[4, 12, 20])
    sweep.assert_linear(synthetic_tolerance, counter="outer")
    sweep.assert_scaling("constant", synthetic_tolerance, counter="inner_ipu_0")
