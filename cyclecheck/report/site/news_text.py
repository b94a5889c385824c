"""The news as Markdown, and as lines for a terminal."""

from __future__ import annotations

import html
import re
from itertools import groupby
from pathlib import Path
from typing import Iterator, Sequence

from cyclecheck.errors import InputError
from cyclecheck.report.site.news import News, NewsItem, describe_job
from cyclecheck.report.terminal.text import closing_rows
from cyclecheck.report.words.wording import printable
from cyclecheck.results.result import Result

_STEP_SUMMARY_BYTES = 2**20  # GitHub drops a step's whole summary if it is any larger
_CUT = b"\nCut short to fit. The rest is in index.html.\n"
_MOST_IN_MARKDOWN, _MOST_IN_TERMINAL, _LONGEST_LINE = 50, 10, 300
# An underscore within a word is not markup, and test names are full of them.
_MARKUP = re.compile(
    r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|^\d+[.)](?!\S)"
)


def markdown(news: News) -> str:
    lines = [f"## cyclecheck: {news.headline}", ""]
    for job in news.jobs:
        lines += [f"Run {escaped(job.run.name)} · {escaped(describe_job(job))}", ""]
    for kind, findings, more in _by_kind(news, _MOST_IN_MARKDOWN):
        lines += [f"### {kind.replace('-', ' ').capitalize()}", ""]
        for finding in findings:
            size = f"**{finding.figure}** " if finding.figure else ""
            lines.append(f"- {size}{escaped(finding.title)}")
            lines += [f"  - {escaped(line)}" for line in finding.lines if line.strip()]
        lines += [f"- and {more} more, in index.html", ""] if more else [""]
    for notice in news.notices:
        lines += [f"> {escaped(notice)}", ""]
    return "\n".join(lines)


def gate_markdown(results: Sequence[Result]) -> str:
    """A gated run's closing table, failures first. Empty if nothing was gated."""
    if not any(result.gate and result.gate.baseline for result in results):
        return ""
    header, *rows = (f"| {' | '.join(map(escaped, row))} |" for row in closing_rows(results))
    shown, more = rows[::-1][:_MOST_IN_MARKDOWN], len(rows[_MOST_IN_MARKDOWN:])
    rule, rest = "|" + "---|" * (header.count(" | ") + 1), [f"\nand {more} more"] * bool(more)
    return "\n".join(["### Against the baseline", "", header, rule, *shown, *rest, ""])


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


def terminal_lines(news: News) -> Iterator[str]:
    yield f"last night: {news.headline}"
    for kind, findings, more in _by_kind(news, _MOST_IN_TERMINAL):
        for finding in findings:
            reason = f": {finding.lines[0]}" if kind in ("unreadable", "misdated") else ""
            yield f"  {kind:12} {finding.figure:>8}  {finding.title}{reason}"
        if more:
            yield f"  {kind:12} {'':8}  and {more} more"
    yield from news.notices


def _by_kind(news: News, most: int) -> Iterator[tuple[str, list[NewsItem], int]]:
    """The first few findings of each kind, and how many more there are."""
    for kind, group in groupby(news.findings, lambda finding: finding.kind):
        findings = list(group)
        yield kind, findings[:most], len(findings[most:])


def escaped(text: str) -> str:
    """One line that Markdown shows as it is."""
    text = printable(text.strip())
    if len(text) > _LONGEST_LINE:
        text = text[: _LONGEST_LINE - 1] + "…"
    escaped = _MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", text)
    return html.escape(escaped, quote=False)
