from dataclasses import replace

import pytest

from cyclecheck import Config, InputError, Session, load_history, workloads
from cyclecheck.results.family import families_of
from cyclecheck.results.format import decode, encode
from cyclecheck.results.origin import Origin
from cyclecheck.results.ranking import batches_to_amortise, rank
from cyclecheck.results.result import Result
from cyclecheck.results.scaling_table import scaling_table
from tests.history.nights import night
from tests.results.families import HOST, TIMED, WOBBLE, series


def rows_of(*results):
    header, rows = scaling_table(results)
    return [dict(zip(header, row)) for row in rows]


def gap_between(*results):
    (family,) = families_of(results)
    (effect,) = rank(family).effects
    return effect.widest


def test_a_family_is_one_function_counter_unit_and_parameter():
    kin = [
        series(test="a[1]/t.py::test_x[2::[b]]", replicas=2),
        series(test="a[1]/t.py::test_x[1]"),
    ]
    strangers = [
        replace(kin[1], test="a[2]/t.py::test_x[1]"),
        replace(kin[1], counter="inner_ipu_0"),
        replace(kin[1], origin=HOST),
        series(test=kin[1].test, over="size"),
    ]
    first, *others = families_of([*kin, *strangers])
    assert [m.settings for m in first.members] == [{"config.replicas": n} for n in (1, 2)]
    assert [len(family.members) for family in others] == [1] * 4
    assert len({family.slug for family in (first, *others)}) == 5


def test_series_with_equal_settings_go_by_their_test_ids():
    (family,) = families_of([series(test=f"t.py::test_x[{case}]") for case in ("new", "old")])
    assert [m.settings for m in family.members] == [{"case": "new"}, {"case": "old"}]


def test_throughput_and_efficiency():
    def training(slope, **config):
        return series(slope, 0, origin=TIMED, items=(8,), gradient_accumulation=3, **config)

    rows = rows_of(training(100), training(125, replicas=4), training(50, replicas=4, io_tiles=32))
    one, four, peerless = (row for row in rows if row["x"] == 10)
    assert (one["count"], one["config.replicas"], one["config.io_tiles"]) == (1000, 1, 0)
    assert four["seconds"] == pytest.approx(1250e-9)
    assert four["items_per_second"] == pytest.approx(10 * 3 * 4 * 8 / 1250e-9)
    assert [row["efficiency"] for row in (one, four, peerless)] == [1, pytest.approx(0.8), None]


def test_a_sweep_over_replicas_is_its_own_base():
    rows = rows_of(series(100, 900, over="replicas", points=(1, 2, 4)), series(replicas=2))
    assert [row["efficiency"] for row in rows[:3]] == pytest.approx([1, 10 / 11, 10 / 13])
    assert [row["config.replicas"] for row in rows[:3]] == [1, 2, 4]


@pytest.mark.parametrize(
    ("unit", "mhz", "seconds"),
    [("tsc-cycles", None, None), ("ns", None, 2e-6), ("ns", 5, 2e-6), ("instructions", 5, None)],
)
def test_the_host_has_no_efficiency_and_time_only_from_a_rate(unit, mhz, seconds):
    origin = Origin("host", "a", unit, machine={"clock_mhz": mhz})
    row, *_ = rows_of(series(origin=origin))
    assert (row["seconds"], row["efficiency"]) == (seconds, None)


def test_replicas_add_no_items_on_the_host():
    assert [rows_of(series(origin=on, replicas=4))[0]["items"] for on in (TIMED, HOST)] == [40, 10]


def test_items_per_batch_is_stored_and_changes_no_key_and_no_note():
    def compared(**settings):
        with Session(workloads.sin_chain, device="host", **settings) as session:
            session.run()
        (result,) = session.results()
        return result, replace(result.subject, against=result.subject).key("test", "outer")

    (plain, key), (counted, same_key) = compared(), compared(items_per_batch=8)
    assert (counted.key, same_key, counted.origin.notes) == (plain.key, key, ())
    assert decode(encode(counted)).subject.items_per_batch == (8,)
    with pytest.raises(InputError, match="items_per_batch must be a whole number of 1 or more"):
        Config(items_per_batch=0)


def test_the_history_has_a_column_for_each_setting(tmp_path):
    half = series(compute={"partials_type": "half"}, replicas=2, args={"size": 8})
    single = series(over=None, batches_per_step=4)
    night(tmp_path, half, single, series(over="size"))
    table = load_history(tmp_path).set_index("series").loc[:, "compile_seconds":].iloc[:, 1:]
    table = table.astype(object).where(table.notna(), "")
    assert list(table) == [
        *("config.batches_per_step", "config.replicas", "config.compute.partials_type", "arg.size")
    ]
    assert list(table.loc[half.slug]) == ["", 2, "half", 8]  # a swept setting has no one value
    assert list(table.loc[single.slug]) == [4, 1, "", ""]


@pytest.mark.parametrize(("slope", "clear"), [(100.05, False), (101, True)])
def test_an_exact_counter_tells_small_gaps_apart(slope, clear):
    assert gap_between(series(100, 0), series(slope, 0, io_tiles=32)).is_clear == clear


@pytest.mark.parametrize(
    ("slope", "pace", "test", "clear"),
    [
        (150, 1.001, None, False),  # within the drift between separate tests
        (150, 1, "sweep model", True),  # but not within that of shared rounds
        (110, 1, "sweep model", False),
        (300, 1.001, None, True),
        (300, 2, None, False),  # the CPU itself was slower
    ],
)
def test_what_the_host_tells_apart(slope, pace, test, clear):
    def timed(slope, pace):
        noise = {"wobble": WOBBLE, "reference": tuple(pace * each for each in WOBBLE)}
        return series(slope, 0, origin=HOST, args={"size": slope}, test=test, **noise)

    assert gap_between(timed(100, 1), timed(slope, pace)).is_clear == clear


def test_sweeps_are_compared_at_the_largest_point_that_they_share():
    gap = gap_between(series(points=(1, 2, 4)), series(points=(2, 4, 800), io_tiles=32))
    assert (gap.cheaper.point.x, gap.dearer.point.x, gap.ratio) == (4, 4, 1)


def test_the_batches_that_make_the_overhead_small():
    assert batches_to_amortise(series(100, 1000)) == 191  # at 190 it is just 5%
    assert batches_to_amortise(series(100, 0)) == 1
    assert batches_to_amortise(series(over="size")) is None
    exact = series(100, 50)
    noisy = [{x: n + way * (x == 10) for x, n in exact.rounds[0].items()} for way in (-40, 0, 40)]
    curved = [{x: 5000 + x**2 for x in (10, 20, 40)}] * 3
    for rounds in (noisy, curved):
        assert batches_to_amortise(Result.of_rounds(exact.subject, exact.origin, rounds)) is None
