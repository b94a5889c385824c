"""The end of a pytest run fits one screen."""

from dataclasses import replace

import pytest

from cyclecheck.report.terminal.closing import closing_lines
from tests.history.nights import sweep
from tests.report.test_news import REGRESSED
from tests.results.families import TIMED, series
from tests.search.devices import BATCHES, carrying, tuned

LONG = f"test_a.py::test_{'long_' * 60}[case=7]"


def lines(results, notices=(), verbose=False):
    return [line.text for line in closing_lines(results, notices, [], verbose=verbose)]


@pytest.fixture(scope="module")
def many():
    grid = [series(origin=TIMED, replicas=n) for n in (1, 2, 4, 8, 16)]
    families = [replace(each, test=f"{n}{each.test}") for n in range(6) for each in grid]
    return [sweep("test_slower", **REGRESSED), *families, sweep(LONG)]


def test_a_large_run_fits_and_keeps_its_failures(many):
    shown = lines(many, ["a notice"] * 20)
    assert len(shown) <= 36
    assert max(map(len, shown)) <= 120
    assert any(line.startswith("fail") and "regressed +2.0%" in line for line in shown)
    assert "replicas=16 is best" in shown[0]


def test_searches_and_families_give_way_to_problems(many):
    search = carrying(tuned({"batch": BATCHES}))
    shown = closing_lines([search, *many], ["a notice"] * 20, ["a problem"] * 15, verbose=False)
    assert len(shown) <= 36
    assert [line.text for line in shown].count("a problem") == 15


def test_verbose_leaves_nothing_out(many):
    shown = lines(many, verbose=True)
    assert sum(line.startswith(("measured", "pass", "fail")) for line in shown) == len(many)
    assert sum("is best" in line for line in shown) == 6


@pytest.mark.parametrize("verbose", [False, True])
def test_one_long_id_does_not_widen_the_other_rows(verbose):
    header, long, short = lines([sweep(LONG), sweep("test_b")], verbose=verbose)
    assert max(len(header), len(short)) <= 120
    assert "[case=7]" in long
