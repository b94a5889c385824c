"""`cyclecheck check`, from the arguments to the exit code."""

import io
import json
import random
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from cyclecheck.cli.main import main
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import Run, RunInfo
from cyclecheck.runs.tables import write_tables
from cyclecheck.scaling import SHAPES, check_scaling

LINEAR = "n,cycles\n100,1050\n200,2050\n300,3050\n"
SQUARE = "n,cycles\n10,100\n20,400\n30,900\n"
UNDECIDED = "n,cycles\n1,100\n2,200\n3,300\n1,130\n2,170\n3,360\n1,80\n2,250\n3,270\n"


def kernels(**tables):
    rows = (f"{name},{row}\n" for name, table in tables.items() for row in table.split()[1:])
    return "kernel,n,cycles\n" + "".join(rows)


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def check(text, *options):
        Path("sweep.csv").write_text(text, encoding="utf-8")
        return main(["check", "sweep.csv", *options]), *capsys.readouterr()

    return check


@pytest.fixture
def as_json(check):
    def as_json(text, *options):
        _, out, _ = check(text, "--json", *options)
        return json.loads(out, parse_constant=pytest.fail)

    return as_json


@pytest.mark.parametrize(
    ("text", "options", "code", "headline"),
    [
        (LINEAR, [], 0, "pass: sweep is linear in n (external, cycles)"),
        (SQUARE, [], 1, "fail: sweep is not linear in n"),
        (SQUARE, ["--expect", "Quadratic"], 0, "pass: sweep is quadratic in n"),
        (SQUARE, ["--tolerance", "0.5"], 0, "pass: sweep is linear in n"),
        (UNDECIDED, [], 3, "inconclusive: sweep may or may not be linear in n"),
    ],
)
def test_the_exit_code_follows_the_verdict(check, text, options, code, headline):
    status, out, err = check(text, *options)
    assert (status, err) == (code, "")
    assert out.startswith(headline)


def test_offers_every_shape(check, capsys):
    for option in ("--help", "--expect=square"):
        with pytest.raises(SystemExit):
            check(LINEAR, option)
        said = "".join(capsys.readouterr())
        assert all(name in said for name in [*SHAPES, "linear+quadratic"])


def test_a_sum_reports_its_terms(check, as_json):
    text = "n,cycles\n" + "".join(f"{n},{7 + 30 * n + n * n}\n" for n in (10, 20, 40, 80))
    out = check(text, "--expect", "Quadratic + linear")[1]
    assert out.startswith("pass: sweep is linear+quadratic in n")
    assert "fit: 120 per unit of n on average, overhead 7.00" in out
    (series,) = as_json(text, "--expect", "linear+quadratic")["series"]
    assert series["terms"] == pytest.approx({"linear": 30, "quadratic": 1})


def test_one_sample_a_point_is_judged_as_given(check, as_json):
    out = check(LINEAR)[1]
    assert "fit: 10.0 per unit of n, overhead 50.0" in out
    assert "noise is unknown" in out
    (series,) = as_json(LINEAR)["series"]
    assert (series["slope"], series["overhead"]) == pytest.approx((10, 50))
    assert (series["slope_interval"], series["noise"], series["samples"]) == (None, None, 3)
    assert (series["name"], series["unit"], series["device"]) == ("sweep", "cycles", "external")


def test_repeats_in_any_order_give_an_interval(as_json):
    noise = random.Random(1)
    rows = [f"{n},{(500 + 7 * n) * noise.gauss(1, 0.01)}\n" for n in [100, 200, 300] * 20][1:]
    noise.shuffle(rows)
    (series,) = as_json("n,cycles\n" + "".join(rows))["series"]
    low, high = series["slope_interval"]
    assert (series["outcome"], series["samples"]) == ("pass", 59)
    assert 6.8 < low < 7 < high < 7.2


def test_a_sawtooth_on_a_line_is_linear(as_json):
    rows = (f"{n},{331 + 4 * n + (3.348, 0, -4.0)[n % 3]}\n" for n in range(16, 2049, 16))
    (series,) = as_json("rows,cycles\n" + "".join(rows))["series"]
    assert series["outcome"] == "pass"
    assert (series["slope"], series["overhead"]) == pytest.approx((4, 331), rel=0.002)


def test_a_flat_exact_count_is_constant_and_not_linear(as_json):
    flat = "tiles,cycles\n2,900\n8,900\n64,900\n512,900\n"
    assert as_json(flat)["outcome"] == "fail"
    assert as_json(flat, "--expect", "constant")["outcome"] == "pass"


def test_judges_poparts_log(as_json):
    log = "".join(f"BPS:  {n}  Cycles:  {900 + 1200 * n}\n" for n in (100, 100, 200, 300))
    (series,) = as_json(log)["series"]
    assert (series["outcome"], series["slope"]) == ("pass", pytest.approx(1200))


def test_the_worst_series_decides(check, as_json):
    text = kernels(add=LINEAR, copy=UNDECIDED, matmul=SQUARE)
    document = as_json(text, "--by", "kernel")
    outcomes = {series["name"]: series["outcome"] for series in document["series"]}
    assert outcomes == {"add": "pass", "copy": "inconclusive", "matmul": "fail"}
    assert document["outcome"] == "fail"
    assert check(text, "--by", "kernel")[1].endswith("fail: 1 of 3 series pass\n")
    assert check(kernels(add=LINEAR, copy=UNDECIDED), "--by", "kernel")[0] == 3


def test_a_row_left_out_is_reported_in_text_and_in_json(check, as_json):
    text = LINEAR + "400,N/A\n"
    (note,) = as_json(text)["notes"]
    assert "line 5" in note
    assert f"note: {note}" in check(text)[1]


@pytest.mark.parametrize(("mark", "slope"), [("point", 1000), ("comma", 1)])
def test_decimal_settles_two_readings(as_json, mark, slope):
    (series,) = as_json("n;cycles\n1;1,234\n2;2,234\n3;3,234\n", "--decimal", mark)["series"]
    assert series["slope"] == pytest.approx(slope)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("n;cycles\n1;1,234\n2;2,234\n3;3,234\n", [], ["line 2", "--decimal"]),
        ("n,cycles\n1,10\n2,20\n3,N/A\n", [], ["three distinct points", "line 4"]),
        (kernels(a=LINEAR, oom="n,cycles 1,- 2,- 3,-"), ["--by", "kernel"], ["'oom'", "none"]),
        (LINEAR + "400,1e-320\n", [], ["1e-320 is outside"]),
        (LINEAR + "400,1e308\n", [], ["1e+308 is outside"]),
        (LINEAR + "-1e200,5\n", ["--expect", "cubic"], ["1e+200 is outside"]),
        (LINEAR, ["--tolerance", "15"], ["0.15 for 15%"]),
        (LINEAR, ["--plot", "sweep.csv/plot.png"], ["Cannot write", "--plot"]),
    ],
)
def test_bad_input_is_one_line_on_stderr(check, text, options, words):
    status, out, err = check(text, "--json", *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert [word for word in words if word not in err] == []


def test_a_bad_series_is_named_and_the_others_are_judged(check):
    status, out, err = check(kernels(a=LINEAR, idle="n,cycles 1,0 2,5 3,9"), "--by", "kernel")
    assert status == 2
    assert out.startswith("pass: a is linear")
    assert "1 of 2 series cannot be judged. 'idle': line 5" in err


def test_so_is_a_benchmark_with_two_arguments(check):
    rows = [f"grid/{n}/{k},{n * k}" for n in (1, 2, 4) for k in (1, 2, 4)]
    status, out, err = check("\n".join(["name,time", "a/1,10", "a/2,20", "a/4,40", *rows]))
    assert status == 2
    assert out.startswith("pass: a is linear")
    assert "1 of 2 series cannot be judged. several numbers vary, as in 'grid/1/1'" in err


def test_a_label_is_shown_as_text_on_any_terminal(check, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    assert check(kernels(**{"gr\u00f6\u00dfe\a": LINEAR}), "--by", "kernel")[0] == 0
    assert rb"gr\xf6\xdfe\x07 is linear" in terminal.buffer.getvalue()


class TestPlots:
    def test_one_series_goes_where_asked(self, check):
        assert "plot: fit.png" in check(LINEAR, "--plot", "fit.png")[1]
        assert Path("fit.png").read_bytes().startswith(b"\x89PNG")

    def test_each_series_gets_a_safe_name_of_its_own(self, as_json):
        text = kernels(**{"../a/$b_$": LINEAR, "a b_": SQUARE})
        document = as_json(text, "--by", "kernel", "--plot", "out/fit.svg")
        paths = [series["plot"] for series in document["series"]]
        assert paths == ["out/fit-1-a-b_.svg", "out/fit-2-a-b_.svg"]
        assert sorted(map(str, Path().rglob("*.svg"))) == paths

    def test_the_measurements_are_never_overwritten(self, check):
        with pytest.raises(SystemExit, match="2"):
            check(LINEAR, "--plot", "sweep.csv")
        assert Path("sweep.csv").read_text() == LINEAR


class TestOurSamples:
    @staticmethod
    def result(curve, seed, expect="linear", counter="outer"):
        noise = random.Random(seed)
        verdict = check_scaling(
            lambda x: curve(x) * (1 + noise.expovariate(30)), [10, 20, 30], expect=expect, seed=seed
        )
        result = Result.of_verdict(
            verdict, name=f"s{seed}", parameter="batches_per_step", unit="ns", device="host"
        )
        return replace(result, counter=counter)

    @staticmethod
    def samples_csv(results):
        write_tables(Run(Path(), RunInfo("", [], None), results))
        return Path("samples.csv").read_text()

    def test_agrees_with_the_run_that_wrote_them(self, as_json):
        results = [self.result(lambda x, n=n: 50 + x ** (1 + n / 10), n) for n in range(10)]
        found = as_json(self.samples_csv(results))["series"]
        assert {result.outcome for result in results} >= {"pass", "fail"}
        assert [(s["name"], s["outcome"], s["slope"], s["samples"]) for s in found] == [
            (r.slug, r.outcome, r.fit.slope, r.samples) for r in results
        ]

    def test_an_inner_counter_is_held_to_constant_unless_told(self, check):
        text = self.samples_csv([self.result(lambda x: 900, 0, "constant", "inner_ipu_0")])
        status, out, _ = check(text)
        assert status == 0
        assert out.startswith("pass: inner_ipu_0 of s0-")
        assert "is constant in batches_per_step (host CPU, ns)" in out
        assert check(text, "--expect", "linear")[0] != 0

    def test_memory_is_judged_only_in_a_file_of_its_own(self, check):
        flat = self.result(lambda x: 900, 1, "constant", "memory")
        status, out, _ = check(self.samples_csv([self.result(lambda x: 50 + x, 0), flat]))
        assert status == 0
        assert "passed over the memory" in out
        assert check(self.samples_csv([flat]), "--expect", "constant")[1].startswith("pass: memory")

    def test_two_runs_joined_lose_no_sample(self, as_json):
        result = self.result(lambda x: 50 + x, 0)
        (series,) = as_json(self.samples_csv([result]) * 2)["series"]
        assert series["samples"] == 2 * result.samples
