"""Which plots of a run are drawn. Each takes a third of a second, and 75 kB of the page."""

from __future__ import annotations

import base64
from typing import Container, NamedTuple, Sequence

from cyclecheck.report.words.family_text import FamilySummary
from cyclecheck.results.result import OUTCOMES, Result
from cyclecheck.runs.folder import Run

MOST_PLOTS = 64  # of sweeps
_MOST_OF_A_LARGE_RUN, _MOST_FAMILIES = 32, 12
_MOST_TILE_PLOTS, _MOST_TUNINGS = 16, 12


class Pictures(NamedTuple):
    halves: dict[str, list[str]]  # by the path of each plot, in base64
    notice: str  # of those that were left out


def draw(run: Run, families: Sequence[FamilySummary]) -> Pictures:
    inner = {r.key for each in families for member in each.family.members for r in member.inner}
    sweeps = [
        result for result in run.results if result.fit and _has_a_shape_to_show(result, inner)
    ]
    tiled = on_tiles(run.results)[:_MOST_TILE_PLOTS]
    searches = [r for r in run.results if r.tuning][:_MOST_TUNINGS]
    families = [each for each in families if each.ranking.has_a_figure]
    notice = ""
    if len(sweeps) > MOST_PLOTS:
        notice = (
            f"This run has {len(sweeps):,} sweeps. Past {MOST_PLOTS}, only those that need "
            f"attention are drawn, up to {_MOST_OF_A_LARGE_RUN}, and {_MOST_FAMILIES} families."
        )
        sweeps = sorted(filter(_needs_attention, sweeps), key=_urgency)[:_MOST_OF_A_LARGE_RUN]
        families = families[:_MOST_FAMILIES]
    if not (sweeps or families or tiled or searches):
        return Pictures({}, notice)
    # Not at the top: matplotlib is slow to load.
    from cyclecheck.report.charts.family_plot import save_family_plot
    from cyclecheck.report.charts.plots import save_sweep_plot
    from cyclecheck.report.charts.tile_plot import save_tile_plot
    from cyclecheck.report.charts.tuning_plot import save_tuning_plot

    (run.folder / "plots").mkdir(exist_ok=True)
    drawn = {}
    for summary in families:
        path = summary.family.plot_path
        drawn[path] = save_family_plot(summary, run.folder / path)
    for result in sweeps:
        drawn[result.plot_path] = save_sweep_plot(result, run.folder / result.plot_path)
    for result in tiled:
        drawn[result.tile_plot_path] = save_tile_plot(result, run.folder / result.tile_plot_path)
    for result in searches:
        path = result.tuning_plot_path
        drawn[path] = save_tuning_plot(result, run.folder / path)
    halves = {path: [base64.b64encode(png).decode() for png in drawn[path]] for path in drawn}
    return Pictures(halves, notice)


def on_tiles(results: Sequence[Result]) -> list[Result]:
    """The memory series of IPUs: those that need attention, and then the fullest."""
    headrooms = [
        (not _needs_attention(result), result.fullest.headroom, index)
        for index, result in enumerate(results)
        if result.fullest and result.fullest.tile_table and result.kind != "comparison"
    ]
    return [results[index] for *_, index in sorted(headrooms)]


def _has_a_shape_to_show(result: Result, inner: Container[str]) -> bool:
    """An inner counter that merely came along is in its family's plot, and memory in its table."""
    if any(claim.fit for claim in result.claims):
        return True
    if result.is_memory and result.subject.parameter == "batches_per_step":
        return False  # it is all but level
    return result.regressed or not (result.came_along or result.key in inner)


def _needs_attention(result: Result) -> bool:
    return result.outcome in ("fail", "inconclusive") or result.gate_is("regressed", "inconclusive")


def _urgency(result: Result) -> tuple[int, float]:
    """A test whose claim did not hold has named its plot, so those come first."""
    change = result.gate.change if result.gate else None
    return min(OUTCOMES.index(result.outcome), OUTCOMES.index("pass")), -(change or 0)
