"""Made-up nights, stored as a run stores them."""

import json
from dataclasses import asdict, replace
from datetime import datetime, timedelta, timezone

from cyclecheck.results.format import FORMAT, encode
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.origin import Origin
from cyclecheck.results.result import Result, estimates_of
from cyclecheck.runs.folder import RunInfo, list_runs
from cyclecheck.scaling import fit_rounds

IPU = Origin("ipu", "ipu", "ipu-cycles", {"tiles": 1472}, {"host": "a"}, {"popart": "3.2"}, "d1")
HOST = Origin("host", "tsc", "tsc-cycles", {"cpu": "some"})


def sweep(test="test_a", slope=1000, overhead=5000, points=(10, 20, 30), origin=IPU, **fields):
    rounds = ({x: overhead + slope * x for x in points},)
    result = Result.of_rounds(SeriesId("model", parameter="size"), origin, rounds, test=test)
    result = replace(result, test_outcome="passed")
    if "shape" in fields:
        fields["fit"] = fit_rounds(rounds, fields.pop("shape"))
        fields["estimates"] = estimates_of(fields["fit"])
    return replace(result, **fields)


def count(test="test_a", value=1000, origin=IPU, **fields):
    result = Result.of_rounds(SeriesId("model"), origin, [{0: value}], test=test)
    return replace(result, **{"test_outcome": "passed", **fields})


def night(parent, *results, hours_later=24, **info):
    """Add a run, `hours_later` than the last."""
    started = datetime(2027, 1, 1, 2, tzinfo=timezone.utc)
    for last in list_runs(parent)[-1:]:
        started = datetime.strptime(last.name[:16], "%Y%m%dT%H%M%S%z")
        started += timedelta(hours=hours_later)
    folder = parent / f"{started:%Y%m%dT%H%M%SZ}-0000"
    folder.mkdir(parents=True)
    info = replace(RunInfo(started.isoformat(), ["pytest"], "c1", finished=True), **info)
    (folder / "run.json").write_text(json.dumps({"format": FORMAT, **asdict(info)}))
    (folder / "results.jsonl").write_text("".join(encode(result) + "\n" for result in results))
    return folder
