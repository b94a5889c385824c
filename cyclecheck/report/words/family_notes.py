"""What a family's table and figure rest on."""

from __future__ import annotations

from typing import Iterator

from cyclecheck.report.words.family_sentence import MOST_NAMED, named, unfelt
from cyclecheck.report.words.titles import bracketed
from cyclecheck.report.words.wording import format_many, item_word, listed
from cyclecheck.results.coincidence import Coincidence, coincidence
from cyclecheck.results.differences import Role
from cyclecheck.results.ranking import MOST_DRAWN, Ranking
from cyclecheck.scaling.wording import format_point


def notes(ranking: Ranking) -> Iterator[str]:
    family = ranking.family
    xs = {choice.point.x for choice in ranking.compared}
    if len(xs) == 1 and (x := xs.pop()) is not None:
        yield f"Compared at {family.parameter}={format_point(x)}."
    yield from _items(ranking)
    if ranking.is_timed:
        yield "Latency is of a whole step."
    if len(family.replicas) > 1 and family.efficiencies:
        yield "Replica efficiency is throughput per replica, against that on the fewest."
    if ranking.columns(Role.UNFELT):
        yield from _repeats(ranking)
    yield _counts(ranking)


def figure_notes(ranking: Ranking) -> Iterator[str]:
    family = ranking.family
    if ranking.columns(Role.UNFELT):
        yield f"The figure leaves out {named(ranking.columns(Role.UNFELT))}."
    if len(ranking.drawn) == MOST_DRAWN < len(family.members):
        yield f"The first {MOST_DRAWN} of {len(family.members)} are drawn."
    if not family.parameter:
        return
    counts = coincidence(ranking.drawn, family.felt_columns, lambda point: point.count)
    costs = coincidence(ranking.drawn, family.felt_columns, family.cost)
    if counts and counts == costs:
        yield f"In both halves, {_coincide(counts)}."
        return
    if counts:
        yield f"Per step, {_coincide(counts)}."
    if costs:
        yield f"Per {item_word(family)}, {_coincide(costs)}."


def _items(ranking: Ranking) -> Iterator[str]:
    family = ranking.family
    sizes = {choice.point.items_per_batch for choice in ranking.choices}
    if family.counts_items:
        if len(sizes) == 1:  # or else the table has a column
            yield f"A batch holds {format_many(sizes.pop(), 'item')}."
    elif any(member.result.subject.items_per_batch for member in family.members):
        yield "Only some set items_per_batch, so all are compared by the batch."
    elif ranking.columns(Role.MODEL):
        yield "If batches differ in size, set items_per_batch."


def _repeats(ranking: Ranking) -> Iterator[str]:
    repeats = f"Rows that differ only in {named(ranking.columns(Role.UNFELT))} are repeats"
    if ranking.effects:
        yield f"{repeats}: {unfelt(ranking)}. Ratios are between the closest of them."
    else:  # the sentence has said why
        yield f"{repeats}."


def _counts(ranking: Ranking) -> str:
    origin = ranking.family.first.origin
    rates = {choice.point.result.origin.machine.get("clock_mhz") for choice in ranking.choices}
    mhz = " and ".join(f"{rate:g}" for rate in sorted(filter(None, rates)))
    timed = f", timed at {mhz} MHz" if mhz and ranking.is_timed else ""
    host = " (not IPU cycles)" if origin.on_host else ""
    return f"Counts: {origin}{host}{timed}."


def _coincide(found: Coincidence) -> str:
    if found.columns:
        return f"lines that differ only in {named(found.columns)} coincide"
    first, *others = found.groups
    names = listed(list(map(bracketed, first)), MOST_NAMED)
    more = f", as do {sum(map(len, others))} others" if others else ""
    return f"the lines of {names} coincide{more}"
