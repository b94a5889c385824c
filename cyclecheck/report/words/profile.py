"""Profiles for a person: lines for a terminal, and the tree behind the run page's chart."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Iterable, Iterator, Sequence

from cyclecheck.report.words.stages import placement_lines
from cyclecheck.report.words.wording import short_test, with_unit
from cyclecheck.report.words.work import gain_lines, has_work, repeated_label, work_cells, work_line
from cyclecheck.results.inventory import Operator, Pair, label
from cyclecheck.results.profile import (
    NO_SCOPE,
    UNATTRIBUTED,
    Profile,
    against_baseline,
    by_scope,
    by_type,
    cost,
    dearest_first,
    is_counted,
    rise,
    signed,
    summed,
)
from cyclecheck.results.repeats import folded, unnumbered
from cyclecheck.results.result import Result, profiled
from cyclecheck.results.stages import placement_in
from cyclecheck.results.text import aligned
from cyclecheck.scaling.wording import count_form, format_point

_IN_A_LINE, _IN_A_SUMMARY, _IN_A_SCOPE, _DEEPEST = 5, 3, 25, 12
_OWN = "(itself)"  # a module, less the submodules that it calls
_WORK_HEADINGS = ("multiply-adds", "per count", "bytes", "per count")
_WORK_WIDTHS, _WIDEST_COSTS = (13, 9, 9, 9), 120
_VISIBLE_CHANGE = 0.05  # of the largest among the operators


@dataclass(frozen=True)
class Bar:
    """An operator, or a scope with all that lies within it."""

    name: str
    detail: str
    edit: str  # "new", "removed" or "reshaped", if that holds for all within it
    row: Operator  # their sum
    change: int | None  # None with no baseline
    tone: str  # "rose", "fell", or empty
    within: Sequence[Bar] = ()

    @property
    def count(self) -> int:
        return cost(self.row)

    @property
    def exchange(self) -> int:
        return self.row.exchange or 0

    def figure(self, unit: str) -> str:
        return count_form(unit)(self.count)

    def signed_change(self, unit: str) -> str:
        return signed(self.change or 0, count_form(unit))


def table_lines(rows: Sequence[Operator], total: float, most: int, unit: str) -> Iterator[str]:
    """The dearest operators with their repeats, the others together, and what is unattributed."""
    return (_cost_text(name, row, total, unit) for name, row in _top(rows, most))


def report_lines(profile: Profile, most: int, unit: str) -> list[str]:
    """All that the command says of a profile: its table with the work, totals, and gains."""
    headings = [f"{'share':>6} {'count':>7}  operator", *_WORK_HEADINGS]
    rows = [
        [_cost_text(name, row, profile.total, unit), *work_cells(row)]
        for name, row in _top(profile.counted_rows(), most)
    ]
    totals = [types_line(profile), scopes_line(profile), work_line(profile, unit)]
    if has_work(profile):
        table = aligned(map(_figures_to_the_right, [headings, *rows]), widest=_WIDEST_COSTS)
    else:
        table = [costs for costs, *_ in rows]
    return [*table, *filter(None, totals), *gain_lines(profile, unit)]


def _top(rows: Sequence[Operator], most: int) -> list[tuple[str, Operator]]:
    *operators, rest = rows
    groups = sorted(folded(operators), key=lambda group: -cost(group.row))
    top = [(repeated_label(group), group.row) for group in groups[:most]]
    if others := [member for group in groups[most:] for member in group.members]:
        top.append((f"the other {len(others)}", summed("", "", others)))
    return [*top, (rest.name, rest)]


def _cost_text(name: str, row: Operator, total: float, unit: str) -> str:
    form = count_form(unit)
    exchange = f", {form(row.exchange)} of it in exchange" if row.exchange else ""
    return f"{cost(row) / (total or 1):6.1%} {form(cost(row)):>7}  {name}{exchange}"


def _figures_to_the_right(cells: Sequence[str]) -> list[str]:
    return [cells[0], *map(str.rjust, cells[1:], _WORK_WIDTHS)]


def types_line(profile: Profile) -> str:
    return f"by type: {_shares(by_type(profile.counted_rows()[:-1]), profile.total)}"


def scopes_line(profile: Profile) -> str:
    """Layers that are too many for the line are added up. Empty with no scopes."""
    rows = [row for row in profile.counted_rows() if row.is_operator]
    shown = _main_scopes(rows, profile.total)
    if max(Counter(unnumbered(row.name) for row in shown).values(), default=0) > _IN_A_LINE:
        together = [row._replace(name=unnumbered(row.name)) for row in rows]
        shown = _main_scopes(together, profile.total)
    return f"by scope: {_shares(shown, profile.total)}" if shown else ""


def _main_scopes(rows: Sequence[Operator], total: float) -> list[Operator]:
    """A scope that holds most of the cost gives way to those within it."""
    scopes = [row for row in by_scope(rows) if row.name != NO_SCOPE]
    parents = {row.scope for row in scopes}
    large = {row.name for row in scopes if cost(row) > total / 2 and row.name in parents}
    return [row for row in scopes if row.scope in ("", *large) and row.name not in large]


def _shares(rows: Iterable[Operator], total: float) -> str:
    dearest = dearest_first(rows)[:_IN_A_LINE]
    return ", ".join(f"{label(row)} {cost(row) / (total or 1):.0%}" for row in dearest)


def heading(result: Result) -> str:
    profile = result.profiles[-1]
    parameter = result.subject.parameter
    at = "" if profile.point is None else f" at {parameter}={format_point(profile.point)}"
    return f"{result.subject.label}{at}: {total_words(profile, result.origin.unit)}"


def total_words(profile: Profile, unit: str) -> str:
    step = f", in a step of {profile.step}" if (profile.step or 1) > 1 else ""
    return f"{with_unit(profile.total, unit)} per batch{step}"


def summaries(results: Sequence[Result]) -> list[list[str]]:
    """For the end of a run, blocks of lines: why a profile is missing, and the top of each."""
    errors = ((short_test(r.test), r.profile_error) for r in results if r.profile_error)
    blocks = [[f"{test} has no profile: {error}"] for test, error in dict.fromkeys(errors)]
    for result in profiled(results):
        profile, origin = result.profiles[-1], result.origin
        table = table_lines(profile.counted_rows(), profile.total, _IN_A_SUMMARY, origin.unit)
        stages = placement_lines(placement_in(result), origin.unit, on_host=origin.on_host)
        title = f"profile of {short_test(result.test)}, {heading(result)}"
        blocks.append([title, *table, *stages])
    return blocks


def bars(result: Result) -> Sequence[Bar]:
    """The top level of the chart."""
    profile, baseline = result.profiles[-1], result.gate and result.gate.profile
    unchanged = [Pair(row, row) for row in profile.rows()]
    pairs = against_baseline(baseline, profile) if baseline else unchanged
    pairs = [pair for pair in pairs if is_counted(pair.latest)]
    rises = [abs(cost(new) - cost(old)) for old, new in pairs]
    least = max(_VISIBLE_CHANGE * max(rises), result.profiles[-1].total / 1000)

    def bar(name: str, detail: str, members: Sequence[Pair], within: Sequence[Bar] = ()) -> Bar:
        row = summed(name, "", [pair.new for pair in members if pair.new])
        change = sum(map(rise, members))
        tone = "rose" if change > least else "fell" if change < -least else ""
        edits = {pair.change for pair in members}
        edit = edits.pop() if len(edits) == 1 else ""
        return Bar(name, detail, edit, row, change if baseline else None, tone, within)

    def level(members: Iterable[Pair], depth: int) -> list[Bar]:
        groups: dict[str, list[Pair]] = defaultdict(list)
        for pair in members:
            path = pair.latest.name.split("/", _DEEPEST)
            groups[path[depth] if depth < len(path) else _OWN].append(pair)
        found = sorted(
            ((group, of_group(name, group, depth)) for name, group in groups.items()),
            key=lambda each: (not each[1].tone, -each[1].count),  # what changed is never folded
        )
        shown = [each for _, each in found]
        if len(shown) <= _IN_A_SCOPE + 1:
            return shown
        others = [pair for group, _ in found[_IN_A_SCOPE:] for pair in group]
        more = bar(f"the other {len(shown) - _IN_A_SCOPE}", "", others, shown[_IN_A_SCOPE:])
        return [*shown[:_IN_A_SCOPE], more]

    def of_group(name: str, group: list[Pair], depth: int) -> Bar:
        if all(len(pair.latest.name.split("/", _DEEPEST)) <= depth + 1 for pair in group):
            operator = group[0].latest
            kind = "" if operator.type in name else operator.type
            return bar(name, " · ".join(filter(None, [kind, operator.shapes])), group)
        within = level(group, depth + 1)
        if len(within) > 1:
            return bar(name, "", group, within)
        return bar(f"{name}/{within[0].name}", within[0].detail, group, within[0].within)

    *operators, rest = sorted(pairs, key=lambda pair: pair.latest.name == UNATTRIBUTED)
    return [*level(operators, 0), bar(UNATTRIBUTED, "", [rest])]
