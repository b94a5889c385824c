"""The words and figures that the plot, the page and the terminal share."""

from __future__ import annotations

from typing import Iterable, Iterator, Sequence

from cyclecheck.measure.subject import per_unit
from cyclecheck.runs.result import Estimate, Result
from cyclecheck.scaling import SHAPES, Fit, format_count
from cyclecheck.scaling.evidence import per_shape
from cyclecheck.scaling.wording import format_share

HOST_CAVEAT = "Measured on the host CPU. These counts are not IPU cycles."


def per(result: Result, fit: Fit) -> str:
    """What the slope is a cost of."""
    # A user's own shape goes by "linear in f(x)".
    formula = SHAPES[fit.shape].formula if fit.shape in SHAPES else fit.shape.rpartition(" ")[2]
    return per_shape(per_unit(result.subject.parameter or "x"), formula)


def claims(result: Result) -> str:
    """What was claimed, after whatever tells this series from the others of its test."""
    counter = result.counter if result.counter != "outer" else None
    claimed = ", ".join(claim.claim for claim in result.claims)
    return ": ".join(filter(None, [result.subject.name, counter, claimed])) or result.counter


def figure(result: Result) -> str:
    """The number to remember: the cost per unit, the count, or the two counts compared."""
    fit = result.fit
    if fit is None:
        return " vs ".join(format_count(each.value) for each in result.estimates.values())
    if fit.shape == "constant":
        return f"{format_count(min(fit.counts))} to {format_count(max(fit.counts))}"
    return f"{format_count(fit.slope)} per {per(result, fit)}"


def bend(result: Result) -> str:
    fit = result.fit
    return f"{fit.bend.size:.1%}" if fit and fit.bend and fit.shape != "constant" else ""


def gate(result: Result) -> str:
    if result.gate is None:
        return ""
    change = result.gate.change
    return result.gate.outcome + ("" if change is None else f" {change:+.1%}")


def caveats(results: Sequence[Result]) -> Iterator[str]:
    """What a reader must know before trusting a table of these results."""
    if any(result.origin.device == "host" for result in results):
        yield HOST_CAVEAT
    if seen := sorted(r.gate.least_seen for r in results if r.gate and r.gate.least_seen):
        least = " to ".join(dict.fromkeys(map(format_share, (seen[0], seen[-1]))))
        yield f"In {len(seen)} noisy series, the gate sees only a rise of {least} or more."


def notable(results: Sequence[Result]) -> list[Result]:
    """Of one test's results, those worth a line: what it claimed, or else its outer counts."""
    claimed = any(result.claims for result in results)
    chosen = [
        r for r in results if r.claims or r.regressed or (r.counter == "outer" and not claimed)
    ]
    return chosen or list(results)


def with_interval(estimate: Estimate) -> str:
    text = format_count(estimate.value)
    if estimate.interval is None:
        return text
    return f"{text} ({' to '.join(map(format_count, estimate.interval))})"


def devices(results: Iterable[Result]) -> str:
    return "; ".join(sorted({str(result.origin) for result in results}))


def machines(results: Iterable[Result]) -> list[str]:
    facts = [{**r.origin.machine, **r.origin.fingerprint, **r.origin.versions} for r in results]
    return sorted({" · ".join(f"{k} {v}" for k, v in each.items()) for each in facts if each})


def printable(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal or a font would act on."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
