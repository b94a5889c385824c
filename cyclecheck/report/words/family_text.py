"""A family in words: its table, its sentence, and what to know before trusting them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Callable, Iterable, Iterator, Sequence

from cyclecheck.report.words import markdown
from cyclecheck.report.words.family_sentence import format_batches, sentence, trouble, unfelt
from cyclecheck.report.words.markdown import escaped
from cyclecheck.report.words.titles import format_value
from cyclecheck.report.words.wording import format_seconds, item_word, short_test
from cyclecheck.results.family import Family, families_of
from cyclecheck.results.ranking import (
    SMALL_OVERHEAD,
    Choice,
    Ranking,
    batches_to_amortise,
    rank,
)
from cyclecheck.results.result import Result
from cyclecheck.results.settings import short_name
from cyclecheck.results.text import aligned, printable
from cyclecheck.scaling import format_count
from cyclecheck.scaling.wording import TIMER_UNIT, count_form, format_point

_MOST_IN_MARKDOWN = 24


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

    @property
    def shows_a_gap(self) -> bool:
        return any(gap.is_clear for gap in self.ranking.gaps)


def summaries(results: Iterable[Result]) -> list[FamilySummary]:
    """Of the families that hold a choice, those with most to say first."""
    families = sorted(families_of(results), key=lambda family: -len(family.members[0].points))
    found = (_summary(rank(family)) for family in families if family.has_choices)
    return sorted(found, key=lambda each: (not each.winners, len(each.ranking.tiers) == 1))


def families_markdown(results: Iterable[Result]) -> str:
    """A section for each family. Empty if there is none."""
    lines: list[str] = []
    for summary in summaries(results):
        figures = len(summary.header) - len(summary.ranking.choices[0].settings)
        table = markdown.table(summary.header, summary.rows[:_MOST_IN_MARKDOWN], figures)
        notes = [*_left_out(summary, _MOST_IN_MARKDOWN), *summary.notes]
        lines += [f"### {escaped(summary.title)}", "", escaped(summary.sentence), ""]
        lines += [*table, "", " ".join(map(escaped, notes)), ""]
    return "\n".join(lines)


def family_lines(results: Iterable[Result]) -> list[str]:
    """For a command's terminal."""
    lines = [printable(line) for summary in summaries(results) for line in lines_of(summary)]
    return ["", *lines, ""] if lines else []


def lines_of(summary: FamilySummary, most: int | None = None) -> list[str]:
    """Its sentence, and up to `most` rows of its table."""
    table = aligned([summary.header, *summary.rows[:most]])
    notes = " ".join([*_left_out(summary, most), *summary.notes])
    return [f"{summary.title}: {summary.sentence}", *(f"  {line}" for line in (*table, notes))]


def _summary(ranking: Ranking) -> FamilySummary:
    family, gaps = ranking.family, ranking.gaps
    first, name = family.first, short_test(family.function)
    winners = ranking.tiers[0] if gaps and all(gap.is_clear for gap in gaps) else ()
    columns = {title: cells for title, cells in _columns(ranking) if any(cells)}
    settings = [list(map(format_value, choice.settings.values())) for choice in ranking.choices]
    return FamilySummary(
        ranking,
        replace(first.subject, name=name).sentence(first.counter),
        sentence(ranking),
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

    if ranking.is_timed:
        yield "latency", cells(lambda c: c.point.seconds, format_seconds)
    elif any(c.point.is_step and c.point.items > 1 for c in choices):
        yield "count per step", cells(lambda c: c.point.count, format_count)
    unit = family.first.origin.unit
    counted = "time" if unit == TIMER_UNIT else "count"
    yield f"{counted} per {item}", cells(lambda c: c.point.cost, count_form(unit))
    if not ranking.unfelt:
        rate = "items/s" if item == "item" else "batches/s"
        yield rate, cells(lambda c: c.point.items_per_second, format_count)
        yield "relative cost", cells(lambda c: c.cost / choices[0].cost, "{:.2f}x".format)
    if len(family.replicas) > 1:
        yield "efficiency", cells(lambda c: family.efficiencies.get(c.point), "{:.0%}".format)
    amortised = cells(lambda c: batches_to_amortise(c.member.result), format_batches)
    yield f"overhead under {SMALL_OVERHEAD:.0%} from", amortised
    yield "outcome", cells(trouble, str)


def _notes(ranking: Ranking) -> Iterator[str]:
    family, choices = ranking.family, ranking.choices
    origin, xs = family.first.origin, {choice.point.x for choice in choices}
    if len(xs) == 1 and (x := xs.pop()) is not None:
        yield f"Compared at {family.first.subject.parameter}={format_point(x)}."
    rates = {choice.point.result.origin.machine.get("clock_mhz") for choice in choices}
    mhz = " and ".join(f"{rate:g}" for rate in sorted(filter(None, rates)))
    timed = f", timed at {mhz} MHz" if mhz and ranking.is_timed else ""
    host = " (not IPU cycles)" if origin.on_host else ""
    yield f"Counts: {origin}{host}{timed}."
    if ranking.unfelt and len(ranking.tiers) > 1:
        yield f"Left out of the ranking: {unfelt(ranking)}."
    if item_word(family) == "batch" and any(c.startswith("arg.") for c in family.columns):
        yield "If batches differ in size, set items_per_batch."


def _left_out(summary: FamilySummary, most: int | None) -> list[str]:
    more = len(summary.rows) - len(summary.rows[:most])
    return [f"{more} more are in the run's report."] if more else []
