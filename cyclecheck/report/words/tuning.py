"""The answer of a search, as the terminal, the page and a failure's message give it."""

from __future__ import annotations

from cyclecheck.report.words.titles import label
from cyclecheck.results.tuning import TuningRecord


def answer(tuning: TuningRecord) -> list[str]:
    """The winner or the nearest miss, and then a sentence for each thing to know about it."""
    tried = f"Tried {len(tuning.trials)} settings."
    if tuning.winner is None:
        return ["No setting meets the limits.", tried]
    return [f"{label(tuning.values(tuning.winner))} is best.", tried]
