"""The JSON of three benchmark tools, cut down to the fields that matter."""

import json

import pytest

from cyclecheck.errors import InputError
from tests.importers.readings import by_name, only, points

SIZES = (1, 2, 4)
LINE = [(n, 10 * n) for n in SIZES]
REPEATED = [(n, 10 * n + extra) for n in SIZES for extra in (0, 1)]


def google(name, time, unit="ns", aggregate=None, **more):
    kind = {"run_type": "aggregate" if aggregate else "iteration", "aggregate_name": aggregate}
    times = {"real_time": time, "cpu_time": time / 2, "time_unit": unit}
    return {"run_name": name, "iterations": 9, **kind, **times, **more}


def test_pytest_benchmark_gives_a_series_for_each_other_parameter(read):
    benchmarks = [
        {
            "fullname": f"t.py::test_scan[{n}-{kind}]",
            "params": {"rows": n, "kind": kind},
            "stats": {"median": 1, "data": [10 * n, 10 * n + 1]},
        }
        for n in SIZES
        for kind in "ab"
    ]
    benchmarks.append({"fullname": "t.py::test_once", "params": None, "stats": {"median": 1}})
    reading = read(json.dumps({"benchmarks": benchmarks}))
    assert by_name(reading) == {f"t.py::test_scan[*-{kind}]": REPEATED for kind in "ab"}
    assert (reading.series[0].parameter, reading.series[0].unit) == ("rows", "s")
    assert "passed over: t.py::test_once" in reading.notes[-1]


def test_without_its_repeats_the_median_is_judged(read):
    stats = {n: {"mean": 99, "median": 10 * n} for n in SIZES}
    benchmarks = [{"name": f"t[{n}]", "params": {"d": [0] * n}, "stats": stats[n]} for n in SIZES]
    reading = read(json.dumps({"benchmarks": benchmarks}))
    assert (by_name(reading), reading.notes) == (
        {"t": LINE},
        ("judged 'median', as no repeats were saved",),
    )


def test_google_benchmark_gives_its_repeats_in_one_unit(read):
    rows = [google(f"BM<4>/size:{n}/real_time", time) for n, time in REPEATED[:4]]
    rows += [google("BM<4>/size:4/real_time", time / 1000, "us") for _, time in REPEATED[4:]]
    rows += [google(rows[0]["run_name"], float("nan"), aggregate=a) for a in ("median", "cv")]
    rows.append(google("BM<4>/size:8/real_time", 0, error_occurred=True))
    text = json.dumps({"context": {}, "benchmarks": rows})
    reading = read(text)
    series = only(reading)
    assert (points(series), series.parameter, series.unit) == (REPEATED, "size", "ns")
    assert "left out 'BM<4>/size:8/real_time'" in reading.notes[1]
    assert points(only(read(text, y="cpu_time")))[0] == (1, 5)
    with pytest.raises(InputError, match="a rate is not a cost"):
        read(text, y="items_per_second")


def test_hyperfines_commands_are_never_pooled(read):
    results = [
        {"command": f"{program} {n}", "times": [10 * n, 10 * n + 1], "parameters": {"n": str(n)}}
        for n in SIZES
        for program in ("gzip -1", "gzip -9", "xz")
    ]
    reading = read(json.dumps({"results": results}))
    assert by_name(reading) == dict.fromkeys(["gzip -1", "gzip -9", "xz"], REPEATED)


ONE = '{"results": [{"command": "a 1", "mean": %s}]}'


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('{"rows": [[1, 2], [2, 4]]}', {}, "JSON, but not as pytest-benchmark"),
        ('{"results": []}', {}, "'results' is empty"),
        ('{"results": [{"command": "a"', {}, "not valid JSON at line 1"),
        (ONE % "null", {}, "'a 1' has null for 'mean'"),
        (ONE % "1", {}, "no benchmark has a number"),
        (ONE % "1", {"y": "max"}, "Choose --y from: mean"),
        (ONE % "1", {"x": "n"}, "The arguments are arg1"),
        pytest.param(ONE % ("9" * 5000), {}, "no benchmark has a number", id="long number"),
        pytest.param("[" * 100_000, {}, "more than 100 levels", id="endless"),
        pytest.param(ONE % ("[" * 200 + "]" * 200), {}, "more than 100 levels", id="deep"),
    ],
)
def test_refuses(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)
