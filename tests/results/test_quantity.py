"""Each counter has its own unit, drift and span."""

import random

import pytest

from cyclecheck import InputError, check_scaling
from cyclecheck.gate.entry import entry_of
from cyclecheck.gate.rule import judge
from cyclecheck.numbers import amount
from cyclecheck.results.format import decode, encode
from cyclecheck.results.point import points_of
from cyclecheck.results.quantity import drift_of
from cyclecheck.results.result import Result
from cyclecheck.results.scaling_table import scaling_table
from tests.history.nights import count
from tests.results.footprints import CAPACITY, memory, tiles


def recorded(size, unit, seed):
    noise = random.Random(seed)
    verdict = check_scaling(lambda x: size * x * noise.gauss(1, 0.003), [1, 2, 4], seed=seed)
    return entry_of(Result.of_verdict(verdict, name="heap", parameter="x", unit=unit))


@pytest.mark.parametrize("unit", ["bytes", "B", "MiB", "kB", "Bytes"])
def test_a_noisy_size_is_not_excused_as_a_cpus_timing(unit):
    baseline = recorded(1000, unit, seed=0)
    assert judge(baseline, recorded(1000, unit, seed=1)).outcome == "ok"
    assert judge(baseline, recorded(1909, unit, seed=1)).outcome == "regressed"
    assert judge(baseline, recorded(1050, unit, seed=1)).outcome == "regressed"


def test_a_size_on_the_host_does_not_follow_the_cpu():
    assert drift_of("host", "ns").follows_cpu_speed
    assert not drift_of("host", "bytes").follows_cpu_speed


def test_memory_is_no_time_and_is_not_shared_among_items():
    result = memory({8: 0.2, 16: 0.4, 32: 0.8})
    assert result.per is None
    assert [point.seconds for point in points_of(result)] == [None] * 3
    columns, rows = scaling_table([result])
    last = dict(zip(columns, rows[-1]))
    assert (last["unit"], last["count_per_item"], last["items_per_second"]) == ("bytes", None, None)


def test_a_row_of_cycles_has_its_memory_and_its_compile_time():
    columns, rows = scaling_table([count(compile_seconds=(12.5,)), memory(0.75)])
    cycles = dict(zip(columns, rows[0]))
    assert cycles["counter"] == "outer"
    assert (cycles["memory"], cycles["headroom"]) == (0.75 * CAPACITY, 0.25)
    assert cycles["compile_seconds"] == 12.5


def test_every_tile_survives_being_stored():
    (footprint,) = decode(encode(memory(0.5))).footprints
    assert footprint == tiles(0.5)
    assert footprint.fullest == (1, 2)
    table = footprint.tiles
    assert list(table.columns) == ["ipu", "tile", "bytes", "always_live", "not_always_live"]
    assert (len(table), table["bytes"].max()) == (8, footprint.peak)


def test_a_damaged_table_of_tiles_is_refused():
    line = encode(memory())
    with pytest.raises(ValueError, match="damaged list of tiles"):
        decode(line.replace(tiles(0.7).tile_table, "AAAA"))


@pytest.mark.parametrize(
    ("given", "unit", "value"),
    [
        (1024, "B", 1024),
        ("1024", "B", 1024),
        ("400 MiB", "B", 400 * 2**20),
        (" 1.5gib ", "B", 1.5 * 2**30),
        ("2 MB", "B", 2e6),
        ("638,976 bytes", "B", 638_976),
        ("5ms", "s", 0.005),
        ("250 µs", "s", 0.00025),
        (0.005, "s", 0.005),
    ],
)
def test_a_limit_is_read_as_people_write_it(given, unit, value):
    assert amount(given, unit) == pytest.approx(value)


@pytest.mark.parametrize("given", ["5 ms", "400M", "1,5 GiB", "", 0, -1, float("nan"), True, None])
def test_what_is_no_size_is_refused_with_an_example(given):
    with pytest.raises(InputError, match="400 MiB"):
        amount(given, "B")
