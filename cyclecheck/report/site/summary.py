"""The news as Markdown, and as lines for a terminal."""

from __future__ import annotations

from itertools import groupby
from pathlib import Path
from typing import Iterator, Sequence

from cyclecheck.errors import InputError
from cyclecheck.report.site.cards import Card
from cyclecheck.report.site.overview import Overview, describe_job
from cyclecheck.report.words.markdown import escaped, table
from cyclecheck.report.words.outcomes import outcome_table
from cyclecheck.results.result import Result

_STEP_SUMMARY_BYTES = 2**20  # GitHub drops a step's whole summary if it is any larger
_CUT = b"\nCut short to fit. The rest is in index.html.\n"
_MOST_IN_MARKDOWN, _MOST_IN_TERMINAL = 50, 10


def markdown(overview: Overview) -> str:
    lines = [f"## cyclecheck: {overview.headline}", ""]
    for job in overview.jobs:
        lines += [f"Run {escaped(job.run.name)} · {escaped(describe_job(job))}", ""]
    for kind, cards, more in _by_kind(overview, _MOST_IN_MARKDOWN):
        lines += [f"### {kind.replace('-', ' ').capitalize()}", ""]
        lines += [line for card in cards for line in _card_lines(card)]
        lines += [f"- and {more} more, in index.html", ""] if more else [""]
    for notice in overview.notices:
        lines += [f"> {escaped(notice)}", ""]
    return "\n".join(lines)


def gate_markdown(results: Sequence[Result]) -> str:
    """A gated run's closing table. Empty if nothing was gated."""
    if not any(result.gate and result.gate.baseline for result in results):
        return ""
    header, rows = outcome_table(results)
    lines = ["### Against the baseline", "", *table(header, rows[:_MOST_IN_MARKDOWN]), ""]
    if more := len(rows[_MOST_IN_MARKDOWN:]):
        lines += [f"and {more} more", ""]
    return "\n".join(lines)


def append_step_summary(path: Path, text: str) -> None:
    data = f"\n{text}".encode()
    try:
        with path.open("ab") as file:
            room = _STEP_SUMMARY_BYTES - path.stat().st_size
            if len(data) > room:
                whole_lines = data[: max(room - len(_CUT), 0)].rpartition(b"\n")[0]
                data = whole_lines and whole_lines + _CUT
            file.write(data)
    except OSError as error:
        raise InputError(
            f"Cannot append to {path}: {error.strerror}. Mend or unset GITHUB_STEP_SUMMARY."
        ) from None


def terminal_lines(overview: Overview) -> Iterator[str]:
    yield f"last night: {overview.headline}"
    for kind, cards, more in _by_kind(overview, _MOST_IN_TERMINAL):
        for card in cards:
            is_of_a_run = not (card.item.timeline or card.item.test or card.item.missing)
            said = f"{card.title}: {card.lead}" if is_of_a_run or kind == "tight" else card.title
            dated = f"{said}, {card.when}" if card.when else said
            yield f"  {kind:12} {card.account.size:>8}  {dated}"
        if more:
            yield f"  {kind:12} {'':8}  and {more} more"
    yield from overview.notices


def _card_lines(card: Card) -> Iterator[str]:
    account = card.account
    yield f"- {escaped(card.title)}"
    if card.lead:
        yield f"  - {escaped(card.lead)}"
    if account.size or card.sentence:
        size = f"**{account.size}** " if account.size else ""
        yield f"  - {size}{escaped(card.sentence)}".rstrip()
    rows = (" · ".join(filter(None, row)) for row in card.steps.rows or account.causes.rows)
    others = card.details if card.item.test else account.reasons
    yield from (f"  - {escaped(line)}" for line in (*rows, *others) if line.strip())


def _by_kind(overview: Overview, most: int) -> Iterator[tuple[str, list[Card], int]]:
    """The first few cards of each kind, and how many more there are."""
    for kind, group in groupby(overview.cards, lambda card: card.item.kind):
        cards = list(group)
        yield kind, cards[:most], len(cards[most:])
