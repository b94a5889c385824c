"""The HTML templates in which users' text stays text."""

from __future__ import annotations

from pathlib import Path

import jinja2

from cyclecheck.report.words import findings, memory, wording

_MARKER = "links.css"


def html_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(wording=wording, findings=findings, memory=memory, marker=_MARKER)
    return environment


def leave_marker(folder: Path) -> None:
    """Without it, a page takes itself for one that was sent alone, and drops its links."""
    (folder / _MARKER).write_text("/* Shows a page that the files it links to are here. */\n")
