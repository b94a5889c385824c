"""The history as one table, with a row for each series in each run."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Iterator, Mapping, Sequence

from cyclecheck.history.reader import Timeline, read_history
from cyclecheck.history.trends import Trend, trends_of
from cyclecheck.results.settings import setting_cells, table_columns
from cyclecheck.runs.tables import estimate_cells, estimate_columns
from cyclecheck.scaling.wording import format_point

if TYPE_CHECKING:
    import pandas as pd

_Trends = Mapping[Timeline, Sequence[Trend]]

_ESTIMATES = ("slope", "overhead", "count", "against", "microseconds", "gib_per_second")
_FIGURES = estimate_columns(_ESTIMATES)
_COLUMNS = (
    *("run", "started", "finished", "commit", "timeline", "series", "test", "name", "labels"),
    *("kind", "parameter", "counter", "points", "shape", "unit", "device"),
    *(*_FIGURES, "outcome", "gate", "changed", "compile_seconds"),
)


def load_history(folder: str | os.PathLike[str] = "reports") -> pd.DataFrame:
    """Every run in `folder`, oldest first. One that cannot be read is named in a warning."""
    import pandas as pd  # slow to load, and the report does without it

    history = read_history(Path(folder))
    for reason in history.unreadable.values():
        warnings.warn(f"passed over: {reason}", stacklevel=2)
    columns, rows = history_table({timeline: trends_of(timeline) for timeline in history.timelines})
    table = pd.DataFrame(list(rows), columns=columns).astype(
        dict.fromkeys([*_FIGURES, "compile_seconds"], float)
    )
    table["started"] = pd.to_datetime(table["started"], utc=True)
    places = {name: place for place, name in enumerate(history.order)}
    return table.sort_values("run", key=lambda r: r.map(places), kind="stable", ignore_index=True)


def history_table(trends: _Trends) -> tuple[list[str], Iterator[Sequence[object]]]:
    """Its header and its rows."""
    settings = table_columns([timeline.latest for timeline in trends])
    return [*_COLUMNS, *settings], _rows(trends, settings)


def _rows(trends: _Trends, settings: Sequence[str]) -> Iterator[Sequence[object]]:
    for timeline, its_trends in trends.items():
        fixed, set_to = _fixed_cells(timeline), setting_cells(timeline.latest, settings)
        moved = dict.fromkeys((c.index, t.metric) for t in its_trends for c in t.changes)
        changed: dict[int, str] = {}
        for index, metric in moved:
            changed[index] = f"{changed.get(index, '')} {metric}".strip()
        for index, entry in enumerate(timeline.entries):
            run = entry.run
            when = run.name, run.info.started, run.info.finished, run.info.commit
            figures = estimate_cells(map(entry.estimates.get, _ESTIMATES))
            verdicts = entry.outcome, entry.gate, changed.get(index)
            yield (*when, *fixed, *figures, *verdicts, entry.compile_seconds, *set_to)


def trend_table(
    timeline: Timeline, trends: Sequence[Trend]
) -> tuple[list[str], Iterator[Sequence[object]]]:
    """The header and the rows of what one series' page plots."""
    names = [t.metric if t.x is None else f"{t.metric}_at_{format_point(t.x)}" for t in trends]
    unit, figures = timeline.latest.origin.unit, zip(*(trend.values for trend in trends))
    rows = (
        (
            e.run.name,
            e.run.info.started,
            e.run.info.commit,
            *values,
            unit,
            e.outcome,
            e.gate,
            e.compile_seconds,
        )
        for e, values in zip(timeline.entries, figures)
    )
    return ["run", "started", "commit", *names, "unit", "outcome", "gate", "compile_seconds"], rows


def format_labels(labels: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(labels.items()))


def _fixed_cells(timeline: Timeline) -> Sequence[object]:
    result, fit = timeline.latest, timeline.latest.fit
    return (
        *(timeline.name, result.slug, result.test, result.subject.label),
        format_labels(timeline.labels),
        *(result.kind, result.subject.parameter, result.counter),
        *(fit and " ".join(map(format_point, fit.points)), fit and fit.shape),
        *(result.origin.unit, result.origin.device),
    )
