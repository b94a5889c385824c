"""A family in words: its table, its sentence, and what to know before trusting them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Callable, Iterable, Iterator, List, Sequence, Tuple

from cyclecheck.memory import format_bytes
from cyclecheck.report.words import markdown
from cyclecheck.report.words.family_notes import figure_notes, notes
from cyclecheck.report.words.family_sentence import format_batches, rate_word, sentences, trouble
from cyclecheck.report.words.markdown import escaped
from cyclecheck.report.words.memory import share_free
from cyclecheck.report.words.titles import format_value
from cyclecheck.report.words.wording import format_seconds, item_word, short_test
from cyclecheck.results.choice import Choice
from cyclecheck.results.differences import Role
from cyclecheck.results.family import Absentee, Family, families_of
from cyclecheck.results.ranking import SMALL_OVERHEAD, Ranking, batches_to_amortise, rank
from cyclecheck.results.result import Result
from cyclecheck.results.settings import short_name
from cyclecheck.results.text import aligned, printable
from cyclecheck.scaling import format_count
from cyclecheck.scaling.wording import TIMER_UNIT, count_form

_MOST_IN_MARKDOWN = 24

_Columns = Iterator[Tuple[str, List[str]]]


@dataclass(frozen=True)
class FamilySummary:
    """The same on a page, in a figure, in Markdown and in a terminal."""

    ranking: Ranking
    title: str
    sentences: Sequence[str]
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # one for each of the ranking's choices
    notes: Sequence[str]

    @property
    def family(self) -> Family:
        return self.ranking.family

    @property
    def sentence(self) -> str:
        return " ".join(self.sentences)

    @property
    def figure_notes(self) -> list[str]:
        return list(figure_notes(self.ranking))

    @property
    def leads(self) -> bool:
        """Whether it is worth opening a report with."""
        return self.ranking.shows_a_gap and not self.family.is_one_sweep_of_batches

    @property
    def gives_a_rate(self) -> bool:
        """Whether it is of a lone sweep over batches, and adds to the cost of one of them."""
        is_known = self.ranking.is_timed or batches_to_amortise(self.family.first) is not None
        return self.family.is_one_sweep_of_batches and is_known


def summaries(results: Iterable[Result], absentees: Iterable[Absentee] = ()) -> list[FamilySummary]:
    """Of the families that hold a choice, those with most to say first."""
    found = [_summary(rank(each)) for each in families_of(results, absentees) if each.has_choices]

    def interest(summary: FamilySummary) -> tuple[bool, bool, bool, int]:
        ranking, points = summary.ranking, summary.family.members[0].points
        return summary.leads, bool(ranking.winners), ranking.has_a_figure, len(points)

    return sorted(found, key=interest, reverse=True)


def families_markdown(results: Iterable[Result], absentees: Iterable[Absentee] = ()) -> str:
    """A section for each family that compares settings. Empty if there is none."""
    lines: list[str] = []
    for summary in summaries(results, absentees):
        if summary.family.is_one_sweep_of_batches:
            continue
        figures = len(summary.header) - len(summary.ranking.choices[0].settings)
        table = markdown.table(summary.header, summary.rows[:_MOST_IN_MARKDOWN], figures)
        fine_print = [*_left_out(summary, _MOST_IN_MARKDOWN), *summary.notes]
        lines += [
            f"### {escaped(summary.title)}",
            "",
            " ".join(map(escaped, summary.sentences)),
            "",
        ]
        lines += [*table, "", " ".join(map(escaped, fine_print)), ""]
    return "\n".join(lines)


def family_lines(results: Iterable[Result], absentees: Iterable[Absentee] = ()) -> list[str]:
    """For a command's terminal."""
    lines = [printable(line) for each in summaries(results, absentees) for line in lines_of(each)]
    return ["", *lines, ""] if lines else []


def headline(summary: FamilySummary) -> str:
    return f"{summary.title}: {summary.sentence}"


def lines_of(
    summary: FamilySummary, most: int | None = None, width: int | None = None
) -> list[str]:
    """Its sentence, and up to `most` rows of its table, with the columns that fit the width."""
    rows = [summary.header, *summary.rows[:most]]
    for kept in range(len(summary.header), 0, -1):
        table = [f"  {line}" for line in aligned(row[:kept] for row in rows)]
        if width is None or max(map(len, table)) <= width:
            break
    fine_print = " ".join([*_left_out(summary, most), *summary.notes])
    return [headline(summary), *table, f"  {fine_print}"]


def _summary(ranking: Ranking) -> FamilySummary:
    first, name = ranking.family.first, short_test(ranking.family.function)
    every = (*_cost_columns(ranking), *_other_columns(ranking))
    columns = {title: cells for title, cells in every if any(cells)}
    settings = [list(map(format_value, choice.settings.values())) for choice in ranking.choices]
    return FamilySummary(
        ranking,
        replace(first.subject, name=name).sentence(first.counter),
        list(sentences(ranking)),
        [*map(short_name, ranking.choices[0].settings), *columns],
        [[*own, *figures] for own, figures in zip(settings, zip(*columns.values()))],
        list(notes(ranking)),
    )


def _cost_columns(ranking: Ranking) -> _Columns:
    """Where a setting changes nothing, no column may suggest that it gained anything."""
    family, choices, item = ranking.family, ranking.choices, item_word(ranking.family)
    cells = partial(_cells, choices)
    yield "outcome", cells(trouble, str)
    if family.counts_items and len({choice.point.items_per_batch for choice in choices}) > 1:
        yield "items per batch", cells(lambda c: c.point.items_per_batch, "{:,}".format)
    if ranking.is_timed:
        yield "latency", cells(lambda c: c.point.seconds, format_seconds)
    elif any(c.point.is_step and family.items(c.point) > 1 for c in choices):
        yield "count per step", cells(lambda c: c.point.count, format_count)
    unit = family.first.origin.unit
    counted = "time" if unit == TIMER_UNIT else "count"
    yield f"{counted} per {item}", cells(lambda c: family.cost(c.point), count_form(unit))
    if ranking.columns(Role.UNFELT):
        return
    if ranking.is_timed:
        yield rate_word(family), cells(lambda c: 1 / c.cost, format_count)
    if family.is_one_sweep_of_batches:
        return
    relative = {choice: choice.cost / ranking.compared[0].cost for choice in ranking.compared}
    yield "relative cost", cells(relative.get, "{:.2f}x".format)


def _other_columns(ranking: Ranking) -> _Columns:
    """The least of them come last, as those are the first that a terminal does without."""
    family, cells = ranking.family, partial(_cells, ranking.choices)
    if len(family.replicas) > 1:
        shares = cells(lambda c: family.efficiencies.get(c.point), "{:.0%}".format)
        yield "replica efficiency", shares
    footprints = {choice: choice.member.footprint_at(choice.point) for choice in ranking.choices}
    known = {choice: footprint for choice, footprint in footprints.items() if footprint}
    peaks = {choice: footprint.peak for choice, footprint in known.items()}
    headrooms = {choice: footprint.headroom for choice, footprint in known.items()}
    on_host = family.first.origin.on_host
    yield "host memory" if on_host else "fullest tile", cells(peaks.get, format_bytes)
    yield "headroom", cells(headrooms.get, share_free)
    if len(family.members) > 1:  # of one sweep, the sentence says it
        amortised = cells(lambda c: batches_to_amortise(c.member.result), format_batches)
        yield f"overhead under {SMALL_OVERHEAD:.0%} from", amortised
    yield "compile time", cells(lambda c: c.point.compile_seconds, format_seconds)


def _cells(
    choices: Sequence[Choice], figure: Callable[[Choice], Any], form: Callable[[Any], str]
) -> list[str]:
    return ["" if value is None else form(value) for value in map(figure, choices)]


def _left_out(summary: FamilySummary, most: int | None) -> list[str]:
    more = len(summary.rows) - len(summary.rows[:most])
    return [f"{more} more are in the run's report."] if more else []
