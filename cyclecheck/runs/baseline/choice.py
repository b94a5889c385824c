"""Baseline: what a run is gated against. It is `last`, a named run or a baseline file."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Iterable, Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.runs.baseline.file import read_marks
from cyclecheck.runs.baseline.gate import GATE_OUTCOMES, no_baseline
from cyclecheck.runs.baseline.last import Replay, Track, marks_of
from cyclecheck.runs.baseline.mark import Mark, mark_of
from cyclecheck.runs.folder import NIGHT, RunInfo, find_run, list_runs, read_info, read_run
from cyclecheck.runs.result import Gate, Result


class MissingBaseline(InputError):
    """The run or file that was named does not exist."""


class Comparison(NamedTuple):
    gates: Sequence[tuple[Mark, Gate]]
    unmatched: Sequence[str]
    warnings: Sequence[str]

    @property
    def outcome(self) -> str:
        """With no series in common nothing was shown, and that is not `ok`."""
        found = {gate.outcome for _, gate in self.gates} - {"no-baseline"}
        return min(found, key=GATE_OUTCOMES.index, default="inconclusive")


class Baseline:
    """The marks to compare with. Its warnings name the damaged runs that were passed over."""

    def __init__(
        self,
        tracks: Iterable[Track],
        expected: Sequence[Mark],
        labels: Mapping[str, str],
        replay: Replay | None = None,
    ) -> None:
        self.warnings = replay.warnings if replay else []
        self._replay = replay
        self._expected, self._labels = {mark.key: mark for mark in expected}, labels
        self._tracks: dict[str, list[Track]] = defaultdict(list)
        for track in tracks:
            self._tracks[track.last.key].append(track)

    @classmethod
    def fixed(cls, marks: Sequence[Mark], labels: Mapping[str, str]) -> Baseline:
        own = [mark for mark in marks if mark.labels == labels]
        return cls((Track(mark, mark) for mark in marks), own or marks, labels)

    @classmethod
    def replayed(cls, replay: Replay, labels: Mapping[str, str]) -> Baseline:
        return cls(replay.tracks.values(), replay.latest, labels, replay)

    def note_in(self, folder: Path) -> None:
        """Let the run being written carry `last` forward, even if every older run is deleted."""
        if self._replay and all(run.name < folder.name for run in self._replay.runs):
            self._replay.leave_memo(folder)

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

    def expects(self, node: str, device: str | None) -> bool:
        """Whether this test, or one in this file or class, has a baseline, however old."""
        own = (track.last for tracks in self._tracks.values() for track in tracks)
        marks = [*self._expected.values(), *(m for m in own if m.labels == self._labels)]
        return any(
            mark.name.startswith((f"{node}: ", f"{node}::", f"{node}/"))
            and (device is None or mark.device in (device, "external"))
            for mark in marks
        )

    def unmatched(self, results: Iterable[Result | Mark]) -> list[str]:
        """A line for each series that these lack. Of `last`, those that the run before had."""
        present = {result.key for result in results}
        names = sorted(mark.name for key, mark in self._expected.items() if key not in present)
        return [f"in the baseline, but not measured: {name}" for name in names]


def open_baseline(
    name: str, parent: Path, labels: Mapping[str, str], exclude: Path | None = None
) -> Baseline:
    """`name` is "last", a run or a baseline file. `exclude` is the run being written."""
    if name != "last":
        return Baseline.fixed(_named_marks(name, parent), labels)
    runs = [run for run in list_runs(parent) if not (exclude and run.name == exclude.name)]
    return Baseline.replayed(Replay(runs, labels, memos=True), labels)


def compare(
    before: str, after: str, parent: Path, labels: Mapping[str, str] | None = None
) -> Comparison:
    """`last` is the newest run as `after`, and what the gate held when that began as `before`."""
    marks = _named_marks(str(newest_run(parent, labels)) if after == "last" else after, parent)
    if not marks:
        raise InputError(f"{after} holds no series, so there is nothing to compare.")
    labels = marks[0].labels
    if before == "last":
        earlier = [run for run in list_runs(parent) if run.name < max(m.run for m in marks)]
        baseline = Baseline.replayed(Replay(earlier, labels, memos=False), labels)
    else:
        baseline = open_baseline(before, parent, labels)
    gates = [(mark, baseline.gate_mark(mark)) for mark in marks]
    return Comparison(gates, baseline.unmatched(marks), baseline.warnings)


def newest_run(parent: Path, labels: Mapping[str, str] | None) -> Path:
    """With these labels. With none given, last night must have had only one set of them."""
    found: list[tuple[Path, RunInfo]] = []
    for folder in reversed(list_runs(parent)):
        try:
            info = read_info(folder)
        except InputError:
            if not found:
                raise  # it may be the one that is meant
            continue
        if found and (labels or found[0][1].start - info.start > NIGHT):
            break
        if not labels or info.labels == labels:
            found.append((folder, info))
    if not found:
        which = " with those labels" if labels else ""
        raise InputError(f"{parent} holds no run{which}. Say where the runs are with --cycle-dir.")
    for folder, info in found:
        if info.labels != found[0][1].labels:
            raise InputError(
                f"`last` could be {found[0][0].name} or {folder.name}, which has the labels "
                f"{info.labels}. Name the run, or choose with --cycle-label."
            )
    return found[0][0]


def _named_marks(name: str, parent: Path) -> list[Mark]:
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
