"""The words and figures that the plot, the page and the terminal share."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator, Sequence

from cyclecheck.results.family import Family
from cyclecheck.results.ranking import is_off_its_fit
from cyclecheck.results.result import Estimate, Result
from cyclecheck.results.text import printable as printable
from cyclecheck.scaling import Fit, format_count
from cyclecheck.scaling.evidence import per_shape
from cyclecheck.scaling.wording import format_share
from cyclecheck.scaling.wording import with_interval as _with_interval

HOST_CAVEAT = "Measured on the host CPU. These counts are not IPU cycles."


def per(result: Result, fit: Fit) -> str:
    """What the slope is a cost of."""
    return per_shape(result.subject.per, fit.formula)


def claims(result: Result, variant: str | None = None) -> str:
    """What was claimed, after whatever tells this series from the others of its test."""
    counter = result.counter if result.counter != "outer" else None
    claimed = ", ".join(claim.claim for claim in result.leading_claims) or "no claim"
    return ": ".join(filter(None, [variant, result.subject.name, counter, claimed]))


def sides(result: Result) -> dict[str, str]:
    """What to call each estimate. Those of a comparison go by their sessions."""
    own, other = result.subject, result.subject.against
    if other is None:
        return {name: name for name in result.estimates}
    if other == replace(own, against=None):
        return {"count": own.label, "against": f"{own.label}, compiled again"}
    return {"count": own.beside(other), "against": other.beside(own)}


def figure(result: Result) -> str:
    """The number to remember: the cost per unit, the count, or the two counts compared."""
    fit = result.fit
    if fit is None:
        return " vs ".join(format_count(each.value) for each in result.estimates.values())
    if is_level(result):
        return " to ".join(dict.fromkeys(map(format_count, (min(fit.counts), max(fit.counts)))))
    if fit.bend and is_off_its_fit(result):
        costs = map(format_count, (fit.bend.below, fit.bend.above))
        return f"{', then '.join(costs)} per {per(result, fit)}"
    return f"{format_count(fit.slope)} per {per(result, fit)}{' on average' * bool(fit.terms)}"


def is_level(result: Result) -> bool:
    """Whether its counts say more than its slope, as when an inner counter sees one batch."""
    one_batch = result.counter.startswith("inner") and result.subject.per == "batch"
    return result.fit is not None and (result.fit.shape == "constant" or one_batch)


def bend(result: Result) -> str:
    fit = result.fit
    return f"{fit.bend.size:.1%}" if fit and fit.bend and not is_level(result) else ""


def item_word(family: Family) -> str:
    return "item" if any(m.result.subject.items_per_batch for m in family.members) else "batch"


def listed(names: Sequence[str], most: int | None = None) -> str:
    """Such as "a, b and c", or past `most` of them "a, b and 7 more"."""
    if most and len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def format_change(share: float) -> str:
    if abs(share) < 5e-5:
        return "0%"
    return f"{share:+,.{2 if abs(share) < 0.01 else 1 if abs(share) < 1 else 0}%}"


def gate(result: Result) -> str:
    if result.gate is None:
        return ""
    change = result.gate.change
    return result.gate.outcome + ("" if change is None else f" {format_change(change)}")


def caveats(results: Sequence[Result]) -> Iterator[str]:
    """What a reader must know before trusting a table of these results."""
    if any(result.origin.on_host for result in results):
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
    return _with_interval(estimate.value, estimate.interval, format_count)


def devices(results: Iterable[Result]) -> str:
    return "; ".join(sorted({str(result.origin) for result in results}))


def machines(results: Iterable[Result]) -> list[str]:
    facts = [{**r.origin.machine, **r.origin.fingerprint, **r.origin.versions} for r in results]
    return sorted({" · ".join(f"{k} {v}" for k, v in each.items()) for each in facts if each})
