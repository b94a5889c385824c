"""What `check` and `sweep` print: each verdict with its evidence, as text or as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, Sequence

from cyclecheck.errors import InputError
from cyclecheck.report.terminal.text import print_lines
from cyclecheck.report.words import wording
from cyclecheck.results.ranking import is_off_its_fit
from cyclecheck.results.result import OUTCOMES, Result
from cyclecheck.scaling.wording import per_unit


def worst_outcome(results: Iterable[Result]) -> str:
    return min((result.outcome for result in results), key=OUTCOMES.index, default="inconclusive")


def print_verdicts(
    results: Sequence[Result],
    plots: Sequence[Path],
    notes: Sequence[str],
    *,
    page: Path | None = None,
    as_json: bool,
    more_keys: Mapping[str, object] | None = None,
) -> None:
    """Each result has one claim. There is a plot for each, or none at all."""
    paths = [str(plot) if plot.exists() else "" for plot in plots]  # a large run draws only some
    pairs = list(zip(results, paths or [""] * len(results)))
    outcome = worst_outcome(results)
    if as_json:
        series = [_summary(result, plot) for result, plot in pairs]
        report = page and str(page)
        document = {"outcome": outcome, "series": series, "notes": notes, "report": report}
        print(json.dumps({**document, **(more_keys or {})}, indent=2, allow_nan=False))
        return
    lines = [line for result, plot in pairs for line in _description(result, plot)]
    lines += [f"note: {note}" for note in notes]
    if len(results) > 1:
        passed = sum(result.outcome == "pass" for result in results)
        lines.append(f"{outcome}: {passed} of {len(results)} series pass")
    if page:
        lines += [*wording.caveats(results), f"report: {page}"]
    print_lines(lines)


def save_plots(results: Sequence[Result], path: Path, *, numbered: bool) -> list[Path]:
    """Draw one series at `path`, or several beside it."""
    from cyclecheck.report.charts.plots import save_plot  # matplotlib is slow to load

    paths = [path]
    if numbered or len(results) > 1:
        names = (f"{n}-{each.slug.rpartition('-')[0]}" for n, each in enumerate(results, start=1))
        paths = [path.with_name(f"{path.stem}-{name}{path.suffix}") for name in names]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for result, each in zip(results, paths):
            save_plot(result, each)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Change --plot.") from None
    return paths


def _description(result: Result, plot: str) -> Iterator[str]:
    (claim,) = result.claims
    yield f"{result.outcome}: {result.headline(claim)} ({result.origin})"
    if claim.fit and claim.fit.shape != "constant" and not is_off_its_fit(result):
        unit = result.origin.unit
        slope, overhead = (wording.with_interval(each, unit) for each in result.estimates.values())
        per = per_unit(result.subject.parameter, claim.fit.formula)
        average = " on average" if claim.fit.terms else ""
        yield f"  fit: {slope} per {per}{average}, overhead {overhead}"
    yield from (f"  {line}" for line in claim.evidence)
    if plot:
        yield f"  plot: {plot}"


def _summary(result: Result, plot: str) -> dict[str, Any]:
    (claim,) = result.claims
    slope, overhead = result.estimates["slope"], result.estimates["overhead"]
    return {
        "name": result.subject.label,
        "outcome": result.outcome,
        "claim": claim.claim,
        "tolerance": claim.tolerance,
        "parameter": result.subject.parameter,
        "counter": result.counter,
        "slope": slope.value,
        "slope_interval": slope.interval,
        "overhead": overhead.value,
        "overhead_interval": overhead.interval,
        "bend": claim.fit and claim.fit.bend and asdict(claim.fit.bend),
        "noise": claim.noise,
        "samples": result.samples,
        "unit": result.origin.unit,
        "device": result.origin.device,
        "evidence": claim.evidence,
        "plot": plot or None,
        "terms": claim.fit and claim.terms,
    }
