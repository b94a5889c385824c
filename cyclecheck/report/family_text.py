"""A family in words: its table, its one sentence, and what to know before trusting them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Callable, Iterable, Iterator, Sequence

from cyclecheck.report.news_text import escaped
from cyclecheck.report.terminal import aligned
from cyclecheck.report.titles import format_value, label
from cyclecheck.report.wording import printable
from cyclecheck.results.family import Family, families_of
from cyclecheck.results.ranking import (
    SMALL_OVERHEAD,
    Choice,
    Gap,
    Ranking,
    batches_to_amortise,
    rank,
)
from cyclecheck.results.result import Result
from cyclecheck.results.settings import short_name
from cyclecheck.scaling import format_count
from cyclecheck.scaling.wording import format_point, format_share

_MOST_IN_MARKDOWN, _MOST_IN_TERMINAL = 24, 6


@dataclass(frozen=True)
class FamilySummary:
    """The same on a page, in a figure, in Markdown and in a terminal."""

    ranking: Ranking
    title: str
    sentence: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # one for each of the ranking's choices
    notes: Sequence[str]
    winners: Sequence[Choice]  # empty unless they are clearly best

    @property
    def family(self) -> Family:
        return self.ranking.family


def summaries(results: Iterable[Result]) -> list[FamilySummary]:
    """Of the families that hold a choice, those with most to say first."""
    families = sorted(families_of(results), key=lambda family: -len(family.members[0].points))
    found = (_summary(rank(family)) for family in families if family.has_choices)
    return sorted(found, key=lambda each: (not each.winners, len(each.ranking.tiers) == 1))


def families_markdown(results: Iterable[Result]) -> str:
    """A section for each family. Empty if there is none."""
    lines: list[str] = []
    for summary in summaries(results):
        settings = len(summary.ranking.choices[0].settings)
        header, *rows = (
            f"| {' | '.join(map(escaped, row))} |"
            for row in (summary.header, *summary.rows[:_MOST_IN_MARKDOWN])
        )
        rule = "|" + "---|" * settings + "---:|" * (len(summary.header) - settings)
        notes = [*_left_out(summary, _MOST_IN_MARKDOWN), *summary.notes]
        lines += [f"### {escaped(summary.title)}", "", escaped(summary.sentence), ""]
        lines += [header, rule, *rows, "", " ".join(map(escaped, notes)), ""]
    return "\n".join(lines)


def family_lines(results: Iterable[Result], most: int | None = _MOST_IN_TERMINAL) -> list[str]:
    """For a terminal. With a limit on rows, a family that has no winner gets just its sentence."""
    lines: list[str] = []
    for summary in summaries(results):
        lines.append(f"{summary.title}: {summary.sentence}")
        if summary.winners or most is None:
            table = aligned([summary.header, *summary.rows[:most]])
            notes = " ".join(summary.notes)
            lines += [f"  {line}" for line in (*table, *_left_out(summary, most), notes)]
    return ["", *map(printable, lines), ""] if lines else []


def item_word(family: Family) -> str:
    return "item" if any(m.result.subject.items_per_batch for m in family.members) else "batch"


def format_seconds(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    units = (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
    unit, size = next((pair for pair in units if rounded >= pair[1]), units[-1])
    return f"{format_count(rounded / size)} {unit}"


def _summary(ranking: Ranking) -> FamilySummary:
    family, gaps = ranking.family, ranking.gaps
    first, name = family.first, family.function.split("::", 1)[-1]
    winners = ranking.tiers[0] if gaps and all(gap.is_clear for gap in gaps) else ()
    columns = {title: cells for title, cells in _columns(ranking) if any(cells)}
    settings = [list(map(format_value, choice.settings.values())) for choice in ranking.choices]
    return FamilySummary(
        ranking,
        replace(first.subject, name=name).sentence(first.counter),
        _sentence(ranking, gaps),
        [*map(short_name, ranking.choices[0].settings), *columns],
        [[*own, *figures] for own, figures in zip(settings, zip(*columns.values()))],
        list(_notes(ranking)),
        winners,
    )


def _columns(ranking: Ranking) -> Iterator[tuple[str, list[str]]]:
    """Where a setting changes nothing, no column may suggest that it gained anything."""
    family, choices, item = ranking.family, ranking.choices, item_word(ranking.family)

    def cells(figure: Callable[[Choice], Any], form: Callable[[Any], str]) -> list[str]:
        return ["" if value is None else form(value) for value in map(figure, choices)]

    if _is_timed(ranking):
        yield "latency", cells(lambda c: c.point.seconds, format_seconds)
    elif any(c.point.is_step and c.point.items > 1 for c in choices):
        yield "count per step", cells(lambda c: c.point.count, format_count)
    yield f"count per {item}", cells(lambda c: c.point.cost, format_count)
    if not ranking.unfelt:
        rate = "items/s" if item == "item" else "batches/s"
        yield rate, cells(lambda c: c.point.items_per_second, format_count)
        yield "relative cost", cells(lambda c: c.cost / choices[0].cost, "{:.2f}x".format)
    if len({choice.point.replicas for choice in choices}) > 1:
        yield "efficiency", cells(lambda c: family.efficiencies.get(c.point), "{:.0%}".format)
    amortised = cells(lambda c: batches_to_amortise(c.member.result), _batches)
    yield f"overhead under {SMALL_OVERHEAD:.0%} from", amortised
    if any(map(_trouble, choices)):
        yield "outcome", cells(_trouble, str)


def _sentence(ranking: Ranking, gaps: Sequence[Gap]) -> str:
    if not gaps:
        return f"Not ranked: {_unfelt(ranking) or 'these series have the same settings'}."

    def name(choice: Choice) -> str:
        return label({k: v for k, v in choice.settings.items() if k not in ranking.unfelt})

    def gain(gap: Gap) -> str:
        if _is_timed(ranking):
            return f"{_times(gap.ratio)} the throughput of {name(gap.dearer)}"
        return (
            f"{_times(gap.ratio)} cheaper per {item_word(ranking.family)} than {name(gap.dearer)}"
        )

    best, close = gaps[0].cheaper, [gap for gap in gaps if not gap.is_clear]
    if close:
        gap = close[0]
        apart = " between separate tests" * (
            gap.cheaper.member.result.test != gap.dearer.member.result.test
        )
        text = (
            f"Too close to call: {name(best)} and {name(gap.dearer)} are "
            f"{_share(max(gap.ratio, 1 / gap.ratio))} apart, and this clock needs "
            f"{_share(gap.least_seen)}{apart}"
        )
        return text + (f"; the first is {gain(gaps[-1])}." if gaps[-1].is_clear else ".")
    text = f"{name(best)} is best: {gain(gaps[0])}"
    if len(gaps) > 1:
        than = "that of" if _is_timed(ranking) else "cheaper than"
        text += f", and {_times(gaps[-1].ratio)} {than} the worst"
    if trouble := _trouble(best):
        return f"{text}; but mind its outcome, {trouble}."
    needed = [batches_to_amortise(choice.member.result) for choice in ranking.tiers[0]]
    if all(needed):
        most = max(filter(None, needed))
        text += f"; its overhead is under {SMALL_OVERHEAD:.0%} from {_batches(most)} a step"
    return f"{text}."


def _notes(ranking: Ranking) -> Iterator[str]:
    family, choices = ranking.family, ranking.choices
    origin, xs = family.first.origin, {choice.point.x for choice in choices}
    if len(xs) == 1 and (x := xs.pop()) is not None:
        yield f"Compared at {family.first.subject.parameter}={format_point(x)}."
    rates = {choice.point.result.origin.machine.get("clock_mhz") for choice in choices}
    mhz = " and ".join(f"{rate:g}" for rate in sorted(filter(None, rates)))
    timed = f", timed at {mhz} MHz" if mhz and _is_timed(ranking) else ""
    host = " (not IPU cycles)" if origin.on_host else ""
    yield f"Counts: {origin}{host}{timed}."
    if ranking.unfelt and len(ranking.tiers) > 1:
        yield f"Left out of the ranking: {_unfelt(ranking)}."
    if item_word(family) == "batch" and any(c.startswith("arg.") for c in family.columns):
        yield "If batches differ in size, set items_per_batch."


def _unfelt(ranking: Ranking) -> str:
    names = list(map(short_name, ranking.unfelt))
    listed = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    have = "has" if len(names) == 1 and not listed.endswith("s") else "have"
    return listed and f"on the host, {listed} {have} no effect"


def _trouble(choice: Choice) -> str | None:
    """A broken workload is often a cheap one."""
    result = choice.member.result
    if result.outcome in ("fail", "inconclusive"):
        return result.outcome
    return "regressed" if result.regressed else "fail" if result.test_outcome == "failed" else None


def _left_out(summary: FamilySummary, most: int | None) -> list[str]:
    more = len(summary.rows) - len(summary.rows[:most])
    return [f"{more} more are in the run's report."] if more else []


def _is_timed(ranking: Ranking) -> bool:
    return all(choice.point.seconds for choice in ranking.choices)


def _times(ratio: float) -> str:
    return f"{ratio:.3f}x" if ratio < 1.01 else f"{format_count(ratio)}x"


def _share(ratio: float) -> str:
    return format_share(ratio - 1) if ratio < 2 else _times(ratio)


def _batches(number: int) -> str:
    return f"{number:,} batch{'es' * (number != 1)}"
