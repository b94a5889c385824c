"""Replicas and IO tiles."""

from functools import partial

import pytest

from cyclecheck import Config, workloads

pytestmark = pytest.mark.requires_ipu


@pytest.mark.parametrize("io_tiles", [0, 32], ids="io_tiles={}".format)
@pytest.mark.parametrize("replicas", [1, 2], ids="replicas={}".format)
def test_every_counter_is_present(cycle_session, sin_chain, replicas, io_tiles):
    config = Config(counters={"outer", "inner"}, replicas=replicas, io_tiles=io_tiles)
    counts = cycle_session(sin_chain, config, stages=2, batches_per_step=20).run()
    assert set(counts) == {"outer", "inner_ipu_0", "inner_ipu_1"}
    assert max(counts["inner_ipu_0"], counts["inner_ipu_1"]) < counts["outer"]


@pytest.mark.parametrize("io_tiles", [0, 32], ids="io_tiles={}".format)
@pytest.mark.parametrize("replicas", [1, 2], ids="replicas={}".format)
def test_two_stages_are_linear(cycle_sweep, sin_chain, replicas, io_tiles):
    config = Config(counters={"outer", "inner"}, replicas=replicas, io_tiles=io_tiles)
    cycle_sweep(sin_chain, config, stages=2, batches_per_step=[20, 80, 140]).assert_linear()


@pytest.mark.ipu_only(reason="the host runs replicas one after another")
@pytest.mark.parametrize("batches_per_step", [10, 100], ids="bps={}".format)
def test_a_second_replica_costs_little_more(cycle_session, sin_chain, batches_per_step):
    config = Config(batches_per_step=batches_per_step, synthetic_data="zeros")
    two = cycle_session(sin_chain, config, stages=2, replicas=2, name="two replicas")
    one = cycle_session(sin_chain, config, stages=2, replicas=1, name="one replica")
    two.assert_cheaper_than(one, ratio=1.1)


@pytest.mark.ipu_only(reason="the host has no IO tiles")
@pytest.mark.parametrize("batches_per_step", [32, 128], ids="bps={}".format)
def test_overlap_makes_an_io_bound_batch_cheaper(cycle_session, batches_per_step):
    config = Config(batches_per_step=batches_per_step, io_tiles=128)
    # 2 MiB of IO a batch, and a smaller share of compute, which is all that overlap can hide.
    io_bound = partial(workloads.sin_chain, size=512, depth=8)
    overlapped = cycle_session(io_bound, config, overlap_io=True, name="overlap")
    overlapped.assert_cheaper_than(cycle_session(io_bound, config, name="no overlap"))
