"""Text and tables that Markdown shows as they are."""

from __future__ import annotations

import html
import re
from typing import Sequence

from cyclecheck.results.text import printable

_LONGEST_LINE = 300
# An underscore within a word is not markup, and test names are full of them.
_MARKUP = re.compile(
    r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|^\d+[.)](?!\S)"
)


def escaped(text: str) -> str:
    """On one line."""
    text = printable(text.strip())
    if len(text) > _LONGEST_LINE:
        text = text[: _LONGEST_LINE - 1] + "…"
    escaped = _MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", text)
    return html.escape(escaped, quote=False)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], figures: int = 0) -> list[str]:
    """The last `figures` columns are set to the right."""
    first, *others = (f"| {' | '.join(map(escaped, row))} |" for row in (header, *rows))
    return [first, "|" + "---|" * (len(header) - figures) + "---:|" * figures, *others]
