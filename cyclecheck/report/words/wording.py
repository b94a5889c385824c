"""The words and figures that the plot, the page and the terminal share."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Iterable, Iterator, NamedTuple, Sequence

from cyclecheck.report.words import memory
from cyclecheck.results.family import Family
from cyclecheck.results.finding import Gate
from cyclecheck.results.quantity import MEMORY
from cyclecheck.results.ranking import is_off_its_fit, shows_a_bend
from cyclecheck.results.result import Estimate, Result
from cyclecheck.results.text import printable as printable
from cyclecheck.runs.folder import RunInfo
from cyclecheck.scaling import Fit, format_count
from cyclecheck.scaling.wording import TIMER_UNIT, count_form, format_share, per_unit
from cyclecheck.scaling.wording import with_interval as _with_interval

HOST_CAVEAT = "Measured on the host CPU. These counts are not IPU cycles."
HOST_MEMORY_CAVEAT = f"{HOST_CAVEAT} Host memory is not tile memory."


class Table(NamedTuple):
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def short_test(name: str) -> str:
    """A test's id, or a name that begins with one, without its file."""
    return name.split("::", 1)[-1]


def commit(info: RunInfo) -> str:
    """Such as "1a2b3c4d5e6f with uncommitted changes". Empty outside git."""
    short = (info.commit or "")[:12]
    return f"{short} with uncommitted changes" if short and info.dirty else short


def per(result: Result, fit: Fit) -> str:
    """What the slope is a cost of."""
    parameter = result.subject.parameter
    unit = per_unit(parameter, fit.formula)
    several = parameter != "batches_per_step" and (result.batches_in(fit.points[0]) or 1) > 1
    return f"step and {unit}" if several else unit


def counted(result: Result, *counts: float, joined_by: str = " to ") -> str:
    """Such as "2.74M per step", for counts as they were measured."""
    figures = joined_by.join(map(count_form(result.origin.unit), counts))
    return f"{figures} {span(result)}".rstrip()


def span(result: Result) -> str:
    """What one count is of. Empty for another program's, of which we know nothing."""
    if result.per is None:
        return ""
    if result.per == "item":
        return "per item"
    return "per batch" if {result.batches_in(x) for x in result.points} == {1} else "per step"


def claims(result: Result, variant: str | None = None) -> str:
    """What was claimed, after whatever tells this series from the others of its test."""
    counter = result.counter if result.counter != "outer" else None
    claimed = ", ".join(claim.claim for claim in result.leading_claims)
    if not (claimed or result.is_memory):
        claimed = "no claim"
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
    fit, form = result.fit, count_form(result.origin.unit)
    if result.is_memory and result.kind != "comparison":
        return memory.figure(result)
    if fit is None:
        return counted(result, *result.counts, joined_by=" vs ")
    if is_level(result):
        low, high = min(fit.counts), max(fit.counts)
        return counted(result, low) if form(low) == form(high) else counted(result, low, high)
    if fit.bend and is_off_its_fit(result):
        return f"{form(fit.bend.below)}, then {form(fit.bend.above)} per {per(result, fit)}"
    return f"{form(fit.slope)} per {per(result, fit)}{' on average' if fit.terms else ''}"


def estimates(result: Result) -> Iterator[tuple[str, str]]:
    """Each with its name, its interval and what it is of."""
    names, unit = sides(result), result.origin.unit
    for name, estimate in result.estimates.items():
        if name == "slope" and result.fit:
            yield name, f"{with_interval(estimate, unit)} per {per(result, result.fit)}"
        elif name in ("overhead", "count", "against"):
            yield names[name], f"{with_interval(estimate, unit)} {span(result)}".rstrip()
        else:
            yield name, with_interval(estimate)


def is_level(result: Result) -> bool:
    """Whether its counts say more than its slope, as when an inner counter sees one batch."""
    one_batch = result.quantity.span != "step" and result.subject.parameter == "batches_per_step"
    return result.fit is not None and (result.fit.shape == "constant" or one_batch)


def bend(result: Result) -> str:
    fit = result.fit
    is_limited = result.is_memory and not any(claim.fit for claim in result.claims)
    shown = shows_a_bend(result) and not (is_level(result) or is_limited)
    return format_bend(fit.bend.size) if fit and fit.bend and shown else ""


def format_bend(size: float) -> str:
    return f"{size:.1%}" if size < 1 else format_share(size)


def item_word(family: Family) -> str:
    return "item" if family.counts_items else "batch"


def listed(names: Sequence[str], most: int | None = None) -> str:
    """Such as "a, b and c", or past `most` of them "a, b and 7 more"."""
    if most and len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def likewise(others: Sequence[Result]) -> str:
    """Of the counters that were read along with one, and have the same to tell."""
    return f"so did {listed([each.counter for each in others], 3)}"


def with_unit(count: float, unit: str) -> str:
    form = count_form(unit)
    return f"{form(count)} {unit}" if form is format_count else form(count)


def format_seconds(seconds: float) -> str:
    return count_form(TIMER_UNIT)(seconds * 1e9)


def compile_time(result: Result) -> str:
    """Such as "12.3 s", or for a sweep "10.1 s to 12.3 s a point"."""
    seconds = sorted(each for each in result.compile_seconds if each is not None)
    times = " to ".join(dict.fromkeys(map(format_seconds, [*seconds[:1], *seconds[-1:]])))
    return f"{times} a point" if times and result.kind == "sweep" else times


def format_change(share: float) -> str:
    if abs(share) < 5e-5:
        return "0%"
    return f"{share:+,.{2 if abs(share) < 0.01 else 1 if abs(share) < 1 else 0}%}"


def format_rise(share: float) -> str:
    """One that would have to happen, and so is rounded up."""
    if share >= 1:
        return f"{math.ceil(10 * (1 + share) - 1e-9) / 10:g}x"
    step = 10.0 ** (math.floor(math.log10(share)) - 1)
    return format_share(math.ceil(share / step - 1e-9) * step)


def format_many(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def caveats(results: Sequence[Result]) -> Iterator[str]:
    """What a reader must know before trusting a table of these results."""
    yield from host_caveat(results)
    yield from noise_caveat(result.gate for result in results)


def host_caveat(results: Iterable[Result]) -> Iterator[str]:
    if on_host := [result for result in results if result.origin.on_host]:
        yield HOST_MEMORY_CAVEAT if any(result.is_memory for result in on_host) else HOST_CAVEAT


def noise_caveat(gates: Iterable[Gate | None]) -> Iterator[str]:
    if seen := sorted(gate.least_seen for gate in gates if gate and gate.least_seen):
        rise = " to ".join(dict.fromkeys(map(format_rise, (seen[0], seen[-1]))))
        yield f"In {len(seen)} noisy series, it takes a rise of {rise} to be caught 9 times in 10."


def notable(results: Sequence[Result]) -> list[Result]:
    """Of one test's results, those worth a line: what it claimed, or else its outer counts.

    A claim about memory says nothing of the counts, so it does not take their place.
    """
    claimed = any(result.claims for result in results if not result.is_memory)
    chosen = [
        r
        for r in results
        if r.claims or r.regressed or r.is_nearly_full or (r.counter == "outer" and not claimed)
    ]
    return chosen or list(results)


def memory_beside(results: Sequence[Result]) -> dict[str, str]:
    """In a run with --cycle-memory, the memory of each counter of cycles, by the counter's key."""
    if not any(result.came_along for result in results):
        return {}
    fullest = {result.key: result.fullest for result in results}
    keys = ((r.key, r.subject.key(r.test, MEMORY)) for r in results if not r.is_memory)
    return {key: memory.brief(found) for key, its in keys if (found := fullest.get(its))}


def with_interval(estimate: Estimate, unit: str = "") -> str:
    return _with_interval(estimate.value, estimate.interval, count_form(unit))


def devices(results: Iterable[Result]) -> str:
    """Memory has the same unit everywhere, so it is named only where there is nothing else."""
    origins = [(result.is_memory, str(result.origin)) for result in results]
    counted = {origin for is_memory, origin in origins if not is_memory}
    return "; ".join(sorted(counted or {origin for _, origin in origins}))


def machines(results: Sequence[Result]) -> list[str]:
    origins = [r.origin for r in results if not r.is_memory] or [r.origin for r in results]
    facts = [{**each.machine, **each.fingerprint, **each.versions} for each in origins]
    return sorted({" · ".join(f"{k} {v}" for k, v in each.items()) for each in facts if each})
