"""Profiles for a person: lines for a terminal, and the tree behind the run page's chart."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Iterable, Iterator, Sequence

from cyclecheck.report.words.stages import placement_lines
from cyclecheck.report.words.wording import short_test, with_unit
from cyclecheck.results.inventory import Operator, Pair, label, paired
from cyclecheck.results.profile import (
    NO_SCOPE,
    UNATTRIBUTED,
    Profile,
    by_scope,
    by_type,
    cost,
    dearest_first,
    is_counted,
    signed,
)
from cyclecheck.results.result import Result, profiled
from cyclecheck.results.stages import placement_in
from cyclecheck.scaling.wording import count_form, format_point

_IN_A_LINE, _IN_A_SUMMARY, _IN_A_SCOPE, _DEEPEST = 5, 3, 25, 12
_VISIBLE_CHANGE = 0.05  # of the largest among the operators


@dataclass(frozen=True)
class Bar:
    """An operator, or a scope with all that lies within it."""

    name: str
    detail: str
    edit: str  # "new", "removed" or "reshaped", if that holds for all within it
    count: int
    exchange: int
    change: int | None  # None with no baseline
    tone: str  # "rose", "fell", or empty
    within: Sequence[Bar] = ()

    def figure(self, unit: str) -> str:
        return count_form(unit)(self.count)

    def signed_change(self, unit: str) -> str:
        return signed(self.change or 0, count_form(unit))


def table_lines(rows: Sequence[Operator], total: float, most: int, unit: str) -> Iterator[str]:
    """The dearest operators, the others together, and what is unattributed."""
    *operators, rest = dearest_first(rows)
    shown, others = operators[:most], operators[most:]
    if others:
        shown.append(Operator(f"the other {len(others)}", "", "", sum(map(cost, others))))
    form = count_form(unit)
    for row in (*shown, rest):
        exchange = f", {form(row.exchange)} of it in exchange" if row.exchange else ""
        share = cost(row) / (total or 1)
        yield f"{share:6.1%} {form(cost(row)):>7}  {label(row)}{exchange}"


def types_line(profile: Profile) -> str:
    return f"by type: {_shares(by_type(profile.counted_rows()[:-1]), profile.total)}"


def scopes_line(profile: Profile) -> str:
    """A scope that holds most of the cost gives way to those within it. Empty with no scopes."""
    scopes = [row for row in by_scope(profile.counted_rows()[:-1]) if row.name != NO_SCOPE]
    large = {row.name for row in scopes if cost(row) > profile.total / 2} & {
        r.scope for r in scopes
    }
    shown = [row for row in scopes if row.scope in ("", *large) and row.name not in large]
    return f"by scope: {_shares(shown, profile.total)}" if shown else ""


def _shares(rows: Iterable[Operator], total: float) -> str:
    dearest = dearest_first(rows)[:_IN_A_LINE]
    return ", ".join(f"{label(row)} {cost(row) / (total or 1):.0%}" for row in dearest)


def heading(result: Result) -> str:
    profile = result.profiles[-1]
    parameter = result.subject.parameter
    at = "" if profile.point is None else f" at {parameter}={format_point(profile.point)}"
    return f"{result.subject.label}{at}: {with_unit(profile.total, result.origin.unit)} per batch"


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
    rows, baseline = result.profiles[-1].rows(), result.gate and result.gate.profile
    pairs = paired(baseline.rows(), rows) if baseline else [Pair(row, row) for row in rows]
    pairs = [pair for pair in pairs if is_counted(pair.latest)]
    rises = [abs(cost(new) - cost(old)) for old, new in pairs]
    least = max(_VISIBLE_CHANGE * max(rises), result.profiles[-1].total / 1000)

    def bar(name: str, detail: str, members: Sequence[Pair], within: Sequence[Bar] = ()) -> Bar:
        count = sum(cost(pair.new) for pair in members)
        change = count - sum(cost(pair.old) for pair in members)
        exchange = sum(pair.new.exchange or 0 for pair in members if pair.new)
        tone = "rose" if change > least else "fell" if change < -least else ""
        edits = {pair.change for pair in members}
        edit = edits.pop() if len(edits) == 1 else ""
        return Bar(name, detail, edit, count, exchange, change if baseline else None, tone, within)

    def level(members: Iterable[Pair], depth: int) -> list[Bar]:
        groups: dict[str, list[Pair]] = defaultdict(list)
        for pair in members:
            groups[pair.latest.name.split("/", _DEEPEST)[: depth + 1][-1]].append(pair)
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
