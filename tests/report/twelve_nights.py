"""A made-up history with one series of each kind that the site must explain."""

from dataclasses import replace

from cyclecheck.gate.entry import entry_of
from cyclecheck.gate.rule import judge
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import TestReport
from cyclecheck.scaling import judge_ratio, judge_scaling
from tests.history.nights import IPU, count, night

POINTS = (100, 200, 300, 400)


def write_nights(folder):
    """Returns the run folders. The 11th night regresses, and the 12th breaks a test."""
    runs, baseline = [], {}
    for number in range(1, 13):
        results = [
            replace(each, gate=judge(baseline[each.key], entry_of(each))) if baseline else each
            for each in _results(number)
        ]
        tests = {each.test: TestReport(each.test, "passed") for each in results}
        for each in results:
            if each.outcome == "fail":
                message = "\n  ".join([each.headline(each.lead), *each.lead.evidence])
                tests[each.test] = TestReport(each.test, "failed", message, asserted=True)
            elif each.regressed:
                tests[each.test] = TestReport(each.test, "failed", "regressed", excused=True)
        if number == 12:
            tests["test_output"] = TestReport("test_output", "failed", "assert 0.31 < 0.01")
        commit = f"{number:02}c0ffee" * 5
        runs.append(night(folder, *results, tests=list(tests.values()), commit=commit))
        baseline.update({r.key: entry_of(r, runs[-1].name) for r in results if not r.regressed})
    return runs


def _results(number):
    slope, curve = (700, 1900)[number >= 11], 9 * (number >= 10)
    half = SeriesId("matmul", config={"partials_type": "half"})
    compared = replace(half, against=SeriesId("matmul", config={"partials_type": "float"}))
    pair = [{0: 61_000, 1: 88_000 - 4000 * (number >= 6)}] * 3
    return [
        _sweep("test_slower", lambda x: 50_000 + slope * x),
        _sweep("test_bends", lambda x: 50_000 + 2000 * x + curve * x * x),
        _sweep("test_layers", lambda x: 90_000 + (3000 - 240 * (number >= 5)) * x),
        _sweep("test_layers", lambda x: 2760, counter="attention", claimed=False),
        Result.of_rounds(compared, IPU, pair, [judge_ratio(pair)], test="test_partials"),
        count("test_output", 12_345),
    ]


def _sweep(test, cost, counter="outer", claimed=True):
    rounds = [{x: cost(x) for x in POINTS}] * 3
    claims = [replace(judge_scaling(rounds), asserted=True)] if claimed else []
    subject = SeriesId("encoder", parameter="batches_per_step")
    return Result.of_rounds(subject, IPU, rounds, claims, test=test, counter=counter)
