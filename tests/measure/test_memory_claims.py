"""Claims about memory, on the host."""

from functools import partial

import pytest

from cyclecheck import InputError, Session, Sweep, workloads
from cyclecheck.errors import Unsuited

MIB = 2**20


def square(builder, size=64):
    """One batch allocates its one output."""
    return builder.aiOnnx.sin([builder.addInputTensor("FLOAT", [size, size])])


on_host = partial(Session, square, device="host")


@pytest.fixture(scope="module")
def sweep():
    with Sweep(square, size=[128, 256, 512], device="host") as sweep:
        yield sweep


def test_a_shape_is_judged_on_one_reading_of_each_point(sweep):
    assert sweep.assert_scaling("quadratic", counter="memory").samples == 3
    with pytest.raises(AssertionError, match=r"memory of square is not linear in size \(host CPU"):
        sweep.assert_linear(counter="memory")
    (result,) = sweep.results()  # and no cycles were sampled for it
    assert (result.counter, result.origin.unit, len(result.rounds)) == ("memory", "bytes", 1)


def test_a_misspelt_counter_is_told_of_memory(sweep):
    with pytest.raises(InputError, match="no counter 'memroy'; it has outer, memory"):
        sweep.assert_linear(counter="memroy")


def test_the_fullest_point_decides_a_limit(sweep):
    sweep.assert_memory_at_most("1 MiB")
    with pytest.raises(AssertionError, match="1 MiB at size=512, which is 512 KiB over the limit"):
        sweep.assert_memory_at_most(MIB / 2)


def test_the_table_of_a_sweep_has_its_memory(sweep):
    table = sweep.measure(counter="memory")
    assert table["count"].tolist() == table["memory"].tolist() == [MIB / 16, MIB / 4, MIB]
    assert table["seconds"].isna().all()


def test_the_host_has_no_tiles_and_never_says_that_a_model_fits():
    with on_host(size=512) as session:
        memory = session.memory()
        assert (memory.peak, memory.capacity, len(memory.tiles)) == (MIB, None, 0)
        assert session.read("memory") == MIB
        with pytest.raises(Unsuited, match="the host has no tiles"):
            session.assert_fits()


def test_two_sessions_are_compared_by_memory():
    with on_host(size=128) as small, on_host(size=256) as large:
        small.assert_cheaper_than(large, ratio=0.25, counter="memory")
        with pytest.raises(AssertionError, match="256 KiB"):
            large.assert_cheaper_than(small, counter="memory")


@pytest.mark.parametrize("headroom", [10, -0.1, "10%"])
def test_a_headroom_that_is_no_share_is_refused_on_the_host_too(headroom):
    session = Session(workloads.sin_chain, device="host")
    with session, pytest.raises(InputError, match=r"0\.1 for 10%"):
        session.assert_fits(headroom)
