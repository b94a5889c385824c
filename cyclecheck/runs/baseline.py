"""Baseline: what a run is gated against. It is `last`, a named run or a baseline file."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Iterable, Mapping, Sequence

from cyclecheck.errors import InputError
from cyclecheck.runs.baseline_file import read_marks
from cyclecheck.runs.baseline_last import Replay, Track, marks_of
from cyclecheck.runs.baseline_mark import Mark, mark_of
from cyclecheck.runs.folder import find_run, list_runs, read_run
from cyclecheck.runs.gate import no_baseline
from cyclecheck.runs.result import Gate, Result


class MissingBaseline(InputError):
    """The run or file that was named does not exist."""


class Baseline:
    def __init__(
        self,
        tracks: Iterable[Track],
        expected: Sequence[Mark],
        labels: Mapping[str, str],
        warnings: Sequence[str] = (),
    ) -> None:
        self.warnings = list(warnings)
        self._expected, self._labels = expected, labels
        self._tracks: dict[str, list[Track]] = defaultdict(list)
        for track in tracks:
            self._tracks[track.last.key].append(track)

    @classmethod
    def fixed(cls, marks: Sequence[Mark], labels: Mapping[str, str]) -> Baseline:
        own = [mark for mark in marks if mark.labels == labels]
        return cls((Track(mark, mark) for mark in marks), own or marks, labels)

    @classmethod
    def replayed(cls, replay: Replay, labels: Mapping[str, str]) -> Baseline:
        return cls(replay.tracks.values(), replay.latest, labels, replay.warnings)

    def gate(self, result: Result) -> Gate:
        return self.gate_mark(mark_of(result, labels=self._labels))

    def gate_mark(self, mark: Mark) -> Gate:
        """Labels are crossed only where that leaves no choice to make."""
        tracks = self._tracks.get(mark.key, [])
        comparable = [track for track in tracks if track.last.slot == mark.slot]
        if not comparable:
            return no_baseline(mark, (track.last for track in tracks))
        chosen = [track for track in comparable if track.last.labels == mark.labels] or comparable
        if any(track.last.labels != chosen[0].last.labels for track in chosen):
            reason = "the baseline has this series under several labels, and none is this run's"
            return Gate("no-baseline", (reason,))
        return chosen[-1].gate(mark)

    def unmatched(self, results: Iterable[Result | Mark]) -> list[str]:
        """The series that these lack. Of `last`, only those that the run before still had."""
        present = {result.key for result in results}
        return sorted({mark.name for mark in self._expected if mark.key not in present})


def open_baseline(
    name: str, parent: Path, labels: Mapping[str, str], exclude: Path | None = None
) -> Baseline:
    """`name` is "last", a run or a baseline file. `exclude` is the run being written."""
    if name != "last":
        return Baseline.fixed(named_marks(name, parent), labels)
    runs = list_runs(parent)
    replay = Replay([r for r in runs if not exclude or r.name != exclude.name], labels, memos=True)
    if exclude and runs and runs[-1].name == exclude.name:
        replay.leave_memo(exclude)
    return Baseline.replayed(replay, labels)


def named_marks(name: str, parent: Path) -> list[Mark]:
    if folder := find_run(name, parent):
        return marks_of(read_run(folder))
    if Path(name).is_file():
        return read_marks(Path(name))
    if Path(name).is_dir() or (parent / name).is_dir():
        raise InputError(f"{name} is a folder with no run.json. Name one run, or a baseline file.")
    raise MissingBaseline(
        f"{name} is neither a file nor a run in {parent}. "
        "`cyclecheck accept RUN --to FILE` makes a baseline file."
    )
