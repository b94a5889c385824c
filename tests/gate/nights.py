"""Made-up results, and a history to store them in."""

from dataclasses import replace

from cyclecheck.gate.baseline import open_baseline
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.origin import Origin
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import TestReport
from cyclecheck.runs.writer import RunWriter
from cyclecheck.scaling import judge_scaling

IPU = Origin("ipu", "ipu", "ipu-cycles", {"architecture": "ipu2", "tiles": 1472, "ipus": 1})
HOST = Origin("host", "tsc", "tsc-cycles", {"cpu": "EPYC"}, versions={"onnxruntime": "1.19"})
EXTERNAL = Origin("external", None, "cycles")


def measured(kind, count, points, *, origin=IPU, rounds=3, expect=None, **fields):
    taken = tuple({x: count(x) for x in points} for _ in range(rounds))
    verdicts = (judge_scaling(taken, expect=expect),) if expect else ()
    subject = SeriesId("model", parameter="steps" if kind == "sweep" else None)
    subject = replace(subject, against=SeriesId("other") if kind == "comparison" else None)
    result = Result.of_rounds(subject, origin, taken, verdicts)
    return replace(result, **{"test": "test_a", **fields})


def sweep(slope=1000, overhead=5000, *, points=(10, 20, 30), noise=lambda: 1, **fields):
    return measured("sweep", lambda x: (overhead + slope * x) * noise(), points, **fields)


def single(count=1000, *, noise=lambda: 1, **fields):
    return measured("count", lambda x: count * noise(), [0], **fields)


class History:
    def __init__(self, path):
        self.path = path

    def store(self, *results, labels=None, failed=None, excused=False):
        """A run with no gate. `failed` is the message of each of its tests."""
        writer = RunWriter.create(self.path, ["pytest"], labels)
        writer.append(results)
        if failed:
            for result in results:
                writer.list_test(TestReport(result.test, "failed", failed, excused))
        return writer.close().folder

    def night(self, *results, baseline="last", labels=None):
        """A gated run, stored as the plugin stores it. Returns its gates."""
        opened = self.open(baseline, labels)
        gated = [replace(result, gate=opened.gate(result)) for result in results]
        outcomes = ["failed" if result.regressed else "passed" for result in gated]
        stored = (replace(r, test_outcome=o) for r, o in zip(gated, outcomes))
        opened.note_in(self.store(*stored, labels=labels))
        return [result.gate for result in gated]

    def outcomes(self, *counts, **keywords):
        """Of a night for each count."""
        return [self.night(single(count), **keywords)[0].outcome for count in counts]

    def open(self, baseline="last", labels=None, **keywords):
        return open_baseline(str(baseline), self.path, labels or {}, **keywords)
