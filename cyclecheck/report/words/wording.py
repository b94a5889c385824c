"""The words and figures that the plot, the page and the terminal share."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Iterable, Iterator, Sequence

from cyclecheck.results.family import Family
from cyclecheck.results.ranking import is_off_its_fit, shows_a_bend
from cyclecheck.results.result import Estimate, Gate, Result
from cyclecheck.results.text import printable as printable
from cyclecheck.scaling import Fit, format_count
from cyclecheck.scaling.evidence import per_shape
from cyclecheck.scaling.wording import format_point, format_share
from cyclecheck.scaling.wording import with_interval as _with_interval

HOST_CAVEAT = "Measured on the host CPU. These counts are not IPU cycles."
TIMER_UNIT = "ns"
TIME_UNITS = (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1))

_GATED_FIGURES = ("slope", "overhead", "count at")  # each begins its line of a gate's evidence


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
    shown = shows_a_bend(result) and not is_level(result)
    return format_bend(fit.bend.size) if fit and fit.bend and shown else ""


def format_bend(size: float) -> str:
    return f"{size:.1%}" if size < 1 else format_share(size)


def item_word(family: Family) -> str:
    return "item" if any(m.result.subject.items_per_batch for m in family.members) else "batch"


def listed(names: Sequence[str], most: int | None = None) -> str:
    """Such as "a, b and c", or past `most` of them "a, b and 7 more"."""
    if most and len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def count_form(unit: str) -> Callable[[float], str]:
    """A timer's count is written as a time: 5.00 ms, and not 5.00M."""
    return _format_nanoseconds if unit == TIMER_UNIT else format_count


def format_seconds(seconds: float) -> str:
    return _format_nanoseconds(seconds * 1e9)


def format_change(share: float) -> str:
    if abs(share) < 5e-5:
        return "0%"
    return f"{share:+,.{2 if abs(share) < 0.01 else 1 if abs(share) < 1 else 0}%}"


def quoted_gate(result: Result) -> Gate | None:
    """The gate judges a line. Where the counts lie on none, the count that rose most is quoted."""
    gate = result.gate
    if gate is None or gate.change is None or not is_off_its_fit(result):
        return gate
    rest = tuple(line for line in gate.evidence if not line.startswith(_GATED_FIGURES))
    if not gate.counts:  # an older run did not keep them
        return replace(gate, evidence=rest, change=None, moved=None)
    moves = list(zip(result.points, gate.counts, result.counts))
    fell = gate.outcome == "ok" and gate.change < 0
    x, old, new = (min if fell else max)(moves[::-1], key=lambda move: move[2] / move[1])
    if gate.outcome != "ok" and new <= old:  # only the line can say what the gate objects to
        return gate
    at = f"at {format_point(x)}"
    line = f"{format_count(new)} {at}, where the baseline has {format_count(old)}"
    return replace(gate, evidence=(line, *rest), change=new / old - 1, moved=(at, old, new))


def gate(result: Result) -> str:
    quoted = quoted_gate(result)
    if quoted is None or quoted.change is None:
        return quoted.outcome if quoted else ""
    at = f" {quoted.moved[0]}" if quoted.moved and quoted is not result.gate else ""
    return f"{quoted.outcome} {format_change(quoted.change)}{at}"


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


def _format_nanoseconds(count: float) -> str:
    rounded = float(f"{count:.3g}")
    unit, size = next((pair for pair in TIME_UNITS if abs(rounded) >= pair[1]), TIME_UNITS[-1])
    return f"{format_count(rounded / size)} {unit}" if rounded else "0"
