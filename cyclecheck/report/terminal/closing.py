"""What is printed after a run's tests: one screen of it, or with -v all."""

from __future__ import annotations

import textwrap
from typing import Iterable, NamedTuple, Sequence

from cyclecheck.report.words import family_text, profile, tuning, wording
from cyclecheck.report.words.outcomes import outcome_table
from cyclecheck.results.family import Absentee
from cyclecheck.results.result import Result
from cyclecheck.results.text import aligned, printable

WIDTH = 120
HEIGHT = 36  # with the title, the path of the page and pytest's own last line, under 40

_FAMILY_LINES, _PROFILE_LINES, _NOTICE_LINES = 12, 12, 10
_TUNING_LINES = 12
_LEAST_TABLE_LINES = 3
_SPARED = ("samples", "bend")  # the columns that give way first
_LONGEST = {"test": 56, "claim": 32}
_SHORTEST = {"test": 24, "claim": 16, "measured": 24}
_COLOURS = {"fail": "red", "inconclusive": "yellow"}


class Line(NamedTuple):
    text: str
    colour: str = ""


def closing_lines(
    results: Sequence[Result],
    notices: Sequence[str],
    problems: Sequence[str],
    absentees: Sequence[Absentee] = (),
    *,
    verbose: bool,
) -> list[Line]:
    """Failures and problems come last, where the eye ends up. Problems are never left out."""
    families, profiles = family_text.summaries(results, absentees), profile.summaries(results)
    table, caveats = outcome_table(results), list(wording.caveats(results))
    searches = tuning.summaries(results)
    if verbose:
        blocks = [*searches, *map(family_text.lines_of, families), *profiles]
        above = [Line(printable(line)) for block in blocks for line in block]
        below = [*_lines(caveats, ""), *_lines(notices, "yellow"), *_lines(problems, "red")]
        return [*above, *_table_lines(table), *below]
    telling = [_wrapped(family_text.lines_of(each, 4, WIDTH)) for each in families if each.leads]
    telling += (_wrapped([family_text.headline(each)]) for each in families if each.gives_a_rate)
    above = _some(list(map(_wrapped, searches)), _TUNING_LINES, "")
    above += [*_some(telling, _FAMILY_LINES, ""), *_some(profiles, _PROFILE_LINES, "")]
    below = [
        *_lines(caveats, ""),
        *_some([[notice] for notice in notices], _NOTICE_LINES, "yellow"),
        *_lines(problems, "red"),
    ]
    most = max(HEIGHT - len(below) - _LEAST_TABLE_LINES, 1)
    if len(above) > most:
        above = [*above[: most - 1], Line("and more, which -v and the report show")]
    room = max(HEIGHT - len(above) - len(below) - 1, 2)
    shown = table.rows if len(table.rows) <= room else table.rows[: room - 1]
    left_out = [Line(_more(len(table.rows) - len(shown)))] if shown is not table.rows else []
    return [*above, *_table_lines(_narrowed(wording.Table(table.header, shown))), *left_out, *below]


def _table_lines(table: wording.Table) -> list[Line]:
    if not table.rows:
        return []
    order = list(dict.fromkeys(row[0] for row in table.rows))[::-1]
    rows = [table.header, *sorted(table.rows, key=lambda row: order.index(row[0]))]
    return [Line(text, _COLOURS.get(row[0], "")) for row, text in zip(rows, aligned(rows))]


def _narrowed(table: wording.Table) -> wording.Table:
    """To fit the width: without the least of its columns, and with the longest cells cut."""
    columns = {
        title: [printable(row[at]) for row in table.rows] for at, title in enumerate(table.header)
    }
    widths = {title: max(map(len, [title, *cells])) for title, cells in columns.items()}
    widths.update({title: min(widths[title], most) for title, most in _LONGEST.items()})

    def excess() -> int:
        return sum(widths.values()) + 2 * (len(widths) - 1) - WIDTH

    for title in _SPARED:
        if excess() > 0:
            del widths[title]

    def cells_cut(title: str) -> int:
        return sum(len(cell) >= widths[title] for cell in columns[title])

    while excess() > 0:
        wide = [title for title in _SHORTEST if widths[title] > _SHORTEST[title]] or list(widths)
        widths[min(wide, key=cells_cut)] -= 1
    cut = [
        [(_id_cut if title == "test" else _cut)(cell, width) for cell in columns[title]]
        for title, width in widths.items()
    ]
    return wording.Table(tuple(widths), list(zip(*cut)))


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def _id_cut(test: str, width: int) -> str:
    """In the middle, as its end tells its cases apart."""
    head = (width - 3) * 2 // 5
    return test if len(test) <= width else f"{test[:head]}...{test[head + 3 - width :]}"


def _some(blocks: Sequence[Sequence[str]], room: int, colour: str) -> list[Line]:
    """The first of these blocks of lines, and as many more as fit."""
    lines: list[Line] = []
    for number, block in enumerate(blocks):
        if lines and len(lines) + len(block) >= room:
            return [*lines, Line(_more(len(blocks) - number), colour)]
        lines += _lines(block, colour)
    return lines


def _wrapped(lines: Iterable[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return [part for line in lines for part in wrapper.wrap(printable(line))]


def _lines(texts: Iterable[str], colour: str) -> list[Line]:
    return [Line(printable(text), colour) for text in texts]


def _more(number: int) -> str:
    return f"and {number} more, which -v and the report show"
