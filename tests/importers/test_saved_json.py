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


def pytest_json(*tests):
    """Each test is its name and its parameters."""
    entries = [{"name": name, "params": given, "stats": {"data": [1]}} for name, given in tests]
    return json.dumps({"benchmarks": entries})


def xs(reading):
    return {series.name: list(series.samples["x"]) for series in reading.series}


@pytest.mark.parametrize("first", [0, 1])
def test_the_position_in_an_automatic_id_is_no_point(read, first):
    text = pytest_json(*((f"t[data{first + n}]", {"data": [0] * 10**n}) for n in range(3)))
    with pytest.raises(InputError, match=r"only its position.*Parametrize by the size"):
        read(text)
    assert xs(read(text, x="arg1")) == {"t[data*]": [first, first + 1, first + 2]}


def test_an_id_that_the_user_wrote_may_hold_the_point(read):
    text = pytest_json(*((f"t[size{n}]", {"data": [0] * n}) for n in (10, 20, 40)))
    assert xs(read(text)) == {"t[size*]": [10, 20, 40]}


def test_numbered_tests_are_not_a_sweep(read):
    with pytest.raises(InputError, match="no benchmark has a number"):
        read(pytest_json(*((f"test_case_{n}", None) for n in SIZES)))


@pytest.mark.parametrize("others", [(5, 5, 7), ("a", "b", "c")])
def test_a_parameter_with_one_value_at_each_point_divides_nothing(read, others):
    text = pytest_json(*((f"t[{n}-{o}]", {"n": n, "other": o}) for n, o in zip(SIZES, others)))
    reading = read(text, x="n")
    assert xs(reading) == {"t[*-*]": [1, 2, 4]}
    assert reading.notes == ("judged as one sweep, although 'other' changes with the point",)


@pytest.mark.parametrize("form", ["BM<{}>", "BM/size_{}", "BM/{}k", "BM/{0}/iterations:{0}00"])
def test_a_name_is_read_as_it_is_in_a_table(read, form):
    runs = [google(form.format(n), time) for n, time in LINE]
    table = "name,time\n" + "".join(f"{run['run_name']},{run['real_time']}\n" for run in runs)
    reading = read(json.dumps({"benchmarks": runs}))
    assert len(only(reading).samples) == 3
    assert by_name(reading) == by_name(read(table))


def test_one_benchmark_that_is_refused_leaves_the_others(read):
    runs = [google(f"line/{n}", time) for n, time in LINE]
    runs += [google(f"grid/{n}/{k}", 1) for n in SIZES for k in SIZES]
    runs += [google("crc32", 1), google("crc64", 1)]
    reading = read(json.dumps({"benchmarks": runs}))
    assert by_name(reading) == {"line": LINE}
    (refusal,) = reading.refusals
    assert "several numbers vary, as in 'grid/1/1'" in refusal
    assert reading.notes[-1] == "not sweeps, so passed over: crc32, crc64"


def test_hyperfines_parameter_may_be_a_multiple(read):
    sizes = ["512K", "4M", "16M"]
    results = [{"command": f"head -c {s}", "times": [1], "parameters": {"size": s}} for s in sizes]
    reading = read(json.dumps({"results": results}))
    assert xs(reading) == {"head -c": [512 << 10, 4 << 20, 16 << 20]}
    assert only(reading).parameter == "size"


ONE = '{"results": [{"command": "a 1", "mean": %s}]}'


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('{"rows": [[1, 2], [2, 4]]}', {}, "JSON, but not as pytest-benchmark"),
        ('{"results": []}', {}, "'results' is empty"),
        ('{"results": [{"command": "a"', {}, "not valid JSON at line 1"),
        ("loading\n" + ONE % "1", {}, "line 1 stands before the JSON"),
        ("\n```json\n" + ONE % "1", {}, "line 2 stands before the JSON"),
        (ONE % '1}, "\\ud800", {"a": 1', {}, "a benchmark is damaged"),
        (ONE.replace("a 1", "\\ud800 1") % "1", {}, "a benchmark is damaged"),
        (ONE % "null", {}, "'a 1' has null for 'mean'"),
        (ONE % "1", {}, "no benchmark has a number"),
        (ONE % "1", {"by": ["kernel"]}, "--by is for a table"),
        (ONE % '1}, {"mean": 2', {}, "benchmark 2 has no name or command"),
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


def joins(form, table):
    """Three tables, each with three numbers of copies. The time is quadratic in the rows."""
    entries = [
        {
            "name": f"t[{form.format(rows=rows, copies=copies, position=position)}]",
            "params": {"table": table.format(rows=rows), "copies": copies},
            "stats": {"median": rows * rows * copies},
        }
        for position, rows in enumerate((16, 32, 64))
        for copies in (1, 2, 3)
    ]
    return json.dumps({"benchmarks": entries})


OBJECT = "UNSERIALIZABLE[<Table>]"


@pytest.mark.parametrize(
    ("form", "table", "size"),
    [
        ("{rows}rows-{copies}", OBJECT, "arg1"),
        ("{rows}rows-{copies}", "{rows}rows", "arg1"),
        ("rows{rows}-{copies}", OBJECT, "arg2"),
        ("{copies}-n={rows}", OBJECT, "n"),
    ],
)
def test_a_parameter_does_not_hide_a_size_in_the_id(read, form, table, size):
    text = joins(form, table)
    with pytest.raises(InputError, match=rf"--x from '{size}' \(16, 32, 64\), 'copies'"):
        read(text)
    assert points(read(text, x=size).series[0]) == [(16, 256), (32, 1024), (64, 4096)]
    assert points(read(text, x="copies").series[0]) == [(1, 256), (2, 512), (3, 768)]


def test_a_number_in_the_name_of_a_function_is_no_size(read):
    benchmarks = [
        {
            "fullname": f"t.py::test_hash[sha{bits}-{n}]",
            "params": {"n": n, "hash": f"UNSERIALIZABLE[<function <lambda> at 0x7f{place}>]"},
            "stats": {"data": [10 * n]},
        }
        for n in SIZES
        for place, bits in zip("abc", (1, 256, 512))
    ]
    series = read(json.dumps({"benchmarks": benchmarks})).series
    assert [(each.parameter, points(each)) for each in series] == [("n", LINE)] * 3


def test_nor_does_one_hide_a_size_in_a_command(read):
    results = [
        {"command": f"join {rows} -c {copies}", "times": [1], "parameters": {"c": str(copies)}}
        for rows in SIZES
        for copies in SIZES
    ]
    with pytest.raises(InputError, match=r"--x from 'arg1' \(1, 2, 4\), 'c'"):
        read(json.dumps({"results": results}))


def test_nor_a_parameter_that_is_sometimes_no_number(read):
    tests = [(f"t[{n}-{k}]", {"n": n, "k": k}) for n in (None, 10, 20, 40) for k in SIZES]
    with pytest.raises(InputError, match=r"--x from 'n' \(10, 20, 40\), 'k'"):
        read(pytest_json(*tests))
    reading = read(pytest_json(*tests), x="n")
    assert list(xs(reading).values()) == [[10, 20, 40]] * 3
    assert "left out 't[None-1]'" in reading.notes[0]


@pytest.mark.parametrize(
    ("form", "table"),
    [("float{rows}-{copies}", "float{rows}"), ("table{position}-{copies}", OBJECT)],
)
def test_a_number_that_pytest_wrote_is_passed_over_with_a_note(read, form, table):
    reading = read(joins(form, table))
    assert [series.parameter for series in reading.series] == ["copies"] * 3
    assert "its like in 'arg2'" in reading.notes[-1]


@pytest.mark.parametrize("ids", ["L1 L2 L3", "1KB 2KB 4KB", "tiny 2k 4k"])
def test_an_id_that_only_names_the_parameter_adds_nothing(read, ids):
    text = pytest_json(*((f"t[{name}]", {"n": 1024 * n}) for name, n in zip(ids.split(), SIZES)))
    assert list(xs(read(text)).values()) == [[1024, 2048, 4096]]


@pytest.mark.parametrize(
    "suffixes",
    [
        {"": 10, "_mean": 7, "_stddev": 1},
        {"": 10, "_mean": 7, "_median": 7, "_stddev": 1, "_p90": 3},
        {"_mean": 7, "_median": 10, "_stddev": 1},
        {"_mean": 10, "_stddev": 1},
    ],
)
@pytest.mark.parametrize("typed", [False, True])
def test_older_releases_mark_an_aggregate_by_its_name(read, suffixes, typed):
    runs = [
        {"name": f"BM/{n}{suffix}", "iterations": 9, "real_time": time * n}
        for n in SIZES
        for suffix, time in suffixes.items()
    ]
    runs += [{"name": name, "iterations": 0} for name in ("BM_BigO", "BM_RMS")]
    for run in runs if typed else ():
        run["run_type"] = "aggregate" if "_" in run["name"] else "iteration"
    assert by_name(read(json.dumps({"benchmarks": runs}))) == {"BM": LINE}


@pytest.mark.parametrize("form", ["BM/{}", "t[{}]", "t[a-{}]", "BM/n:{}", "BM<{}>", "run -n={}"])
@pytest.mark.parametrize("sizes", [(-7, -5, -1), (-2, 0, 2.5)])
def test_a_point_keeps_its_sign(read, form, sizes):
    expected = [(n, 100 + 10 * n) for n in sizes]
    runs = [google(form.format(n), time) for n, time in expected]
    table = "name,time\n" + "".join(f"{run['run_name']},{run['real_time']}\n" for run in runs)
    for text in (json.dumps({"benchmarks": runs}), table):
        assert points(only(read(text))) == expected


def test_a_dash_that_may_start_an_option_needs_a_parameter(read):
    results = [{"command": f"head -{n}", "times": [time]} for n, time in LINE]
    with pytest.raises(InputError, match="may be an option or a negative number"):
        read(json.dumps({"results": results}))
    results = [{**result, "parameters": {"n": str(n)}} for result, n in zip(results, SIZES)]
    assert points(only(read(json.dumps({"results": results})))) == LINE


def test_a_count_keeps_every_digit_whatever_its_unit_is_called(read):
    runs = [google(f"BM/{n}", n / 3, unit="ticks (x2)") for n in SIZES]
    series = only(read(json.dumps({"benchmarks": runs})))
    assert (points(series), series.unit) == ([(n, n / 3) for n in SIZES], "ticks (x2)")
