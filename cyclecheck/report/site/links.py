"""Where the site's links lead, from its top folder. A link is empty where there is no file."""

from __future__ import annotations

from html import escape
from typing import Sequence

from cyclecheck.history.reader import PastRun, Timeline
from cyclecheck.report.run.page import anchor
from cyclecheck.report.words.wording import commit
from cyclecheck.scaling.wording import TIME_UNITS, TIMER_UNIT

PAGE = "index.html"
_MOST_LARGE_DOTS = 30


class Links:
    """A year of 200 series has 150,000 dots, so what they say of a run is worked out once."""

    def __init__(self, runs: Sequence[PastRun]) -> None:
        self._pages = {run: self.file(run, PAGE) for run in runs}
        self._by_name = {run.name: run for run in runs}
        self._captions = {run: escape(_caption(run)) for run in runs}

    @staticmethod
    def file(run: PastRun, name: str) -> str:
        return f"{run.name}/{name}" if (run.folder / name).exists() else ""

    def page(self, target: Timeline | PastRun | None, test: str | None = None) -> str:
        if isinstance(target, Timeline):
            return f"series/{target.name}.html"
        page = self._pages[target] if target else ""
        return page and page + ("" if test is None else f"#{anchor(test)}")

    def run_named(self, name: str | None, test: str) -> str:
        return self.page(self._by_name.get(name or ""), test)

    def dots(
        self, timeline: Timeline, values: Sequence[float], places: Sequence[tuple[float, int]]
    ) -> str:
        """SVG for a series page: each dot links to its test in its run. A template is too slow."""
        place, unit = anchor(timeline.latest.test), timeline.latest.origin.unit
        size = 'r="4" stroke-width="8"' if len(values) <= _MOST_LARGE_DOTS else 'r="2.5"'
        dots = []
        for entry, value, (x, y) in zip(timeline.entries, values, places):
            page, alarm = self._pages[entry.run], entry.alarm
            href = page and f' href="../{page}#{place}"'
            style, said = (' class="alarm"', f" · {alarm}") if alarm else ("", "")
            dots.append(
                f"<a{href}{style}><title>{_exact(value, unit)} · {self._captions[entry.run]}{said}"
                f'</title><circle cx="{x}%" cy="{y}" {size}/></a>'
            )
        return "".join(dots)


def _exact(value: float, unit: str) -> str:
    """With enough digits to tell one night from the next."""
    if unit == TIMER_UNIT:
        name, size = next((each for each in TIME_UNITS if abs(value) >= each[1]), TIME_UNITS[-1])
        return f"{value / size:.5g} {name}"
    return f"{round(value):,}" if abs(value) >= 10_000 else f"{round(value, 9) + 0.0:,.5g}"


def _caption(run: PastRun) -> str:
    at = f" · commit {commit(run.info)}" if run.info.commit else ""
    return f"{run.info.start:%Y-%m-%d %H:%M} UTC{at}"
