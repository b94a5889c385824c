"""What `last` stands for: the marks that history leaves, replayed through the gate.

Replaying, and not trusting the gates stored, keeps out a regression from a night that had no gate.
So that a run need replay only the one before it, each keeps a memo of what `last` was as it began.
"""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Iterable, Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.runs.baseline.file import dump_mark, load_mark, merge_marks, read_marks
from cyclecheck.runs.baseline.gate import judge
from cyclecheck.runs.baseline.mark import Mark, mark_of
from cyclecheck.runs.folder import RESULTS, Run, list_runs, read_info, read_run, reading
from cyclecheck.runs.line import FORMAT, check_format
from cyclecheck.runs.result import Gate
from cyclecheck.runs.writer import write_whole

MEMO, ACCEPTED = "last.json", "accepted.json"
RECENT_RUNS = 20


class Track(NamedTuple):
    """The baseline of one series."""

    last: Mark
    anchor: Mark  # the first, the last accepted or the last clear gain; small rises add up on it

    def gate(self, new: Mark) -> Gate:
        gate = judge(self.last, new)
        if gate.outcome == "regressed" or self.anchor == self.last:
            return gate
        whole = judge(self.anchor, new)
        if whole.outcome in ("ok", gate.outcome):
            return gate
        crept = f"it crept up: the step from run {self.last.run} is too small to count alone"
        return replace(whole, evidence=(*whole.evidence, crept))

    def after(self, new: Mark) -> Track:
        if self.gate(new).outcome != "ok":
            return self
        gained = judge(new, replace(self.anchor, threshold=new.threshold)).outcome == "regressed"
        return Track(new, new if gained else self.anchor)


class Replay:
    """The tracks that `runs`, oldest first, leave for one set of labels."""

    def __init__(self, runs: Sequence[Path], labels: Mapping[str, str], *, memos: bool) -> None:
        self.tracks: dict[str, Track] = {}
        self.latest: list[Mark] = []  # of the newest pytest run that measured anything
        self.warnings: list[str] = []
        self.runs, self._labels = runs, dict(labels)
        self._cited: dict[str, dict[str, Mark]] = {}
        pending = self._rewind()
        for folder in pending:
            if memos and folder == pending[-1] and len(pending) > 1:
                self.leave_memo(folder)
            self._play(folder)

    def leave_memo(self, folder: Path) -> None:
        memo = {
            "format": FORMAT,
            "after": self._sizes_before(folder),
            "tracks": [list(map(dump_mark, track)) for track in self.tracks.values()],
        }
        with suppress(OSError):  # a history that cannot be written to is only slower
            write_whole(folder / MEMO, json.dumps(memo))

    def _rewind(self) -> list[Path]:
        """Take up the newest memo that still holds, and return the runs to play from there."""
        pending: list[Path] = []
        for folder in reversed(self.runs):
            recent = len(pending) < RECENT_RUNS
            if not (recent or (folder / MEMO).exists() or (folder / ACCEPTED).exists()):
                continue
            try:
                if read_info(folder).labels != self._labels:
                    continue
            except InputError as error:
                self._pass_over(error)
                continue
            pending.append(folder)
            if self._take_memo(folder):
                break
        return pending[::-1]

    def _take_memo(self, folder: Path) -> bool:
        """It holds unless a run just before it has since been resumed, added or deleted.

        Damage does not count, nor pruning the oldest, so a baseline outlives the run that set it.
        """
        with suppress(InputError), reading(folder):
            memo = json.loads((folder / MEMO).read_bytes())
            check_format(memo)
            then = {run: size for run, size in memo["after"].items() if run >= self.runs[0].name}
            now = self._sizes_before(folder)
            cut_short = {run for run, size in now.items() if size < then.get(run, 0)}
            differing = {run for run, _ in then.items() ^ now.items()} - cut_short
            if all(_is_damaged(folder.parent / run) for run in differing):
                tracks = [Track(*map(load_mark, pair)) for pair in memo["tracks"]]
                self.tracks = {track.last.slot: track for track in tracks}
                return True
        return False

    def _sizes_before(self, folder: Path) -> dict[str, int]:
        sizes = {}
        for run in [run for run in self.runs if run.name < folder.name][-RECENT_RUNS:]:
            with suppress(OSError):
                sizes[run.name] = (run / RESULTS).stat().st_size
        return sizes

    def _play(self, folder: Path) -> None:
        try:
            run = read_run(folder)
            marks = marks_of(run)
            broken = broken_tests(run)
            for result, mark in zip(run.results, marks):
                if result.test not in broken:
                    self._advance(mark, result.gate)
            if marks and run.info.by_pytest:
                self.latest = marks
        except InputError as error:
            self._pass_over(error)
        try:
            accepted = read_marks(folder / ACCEPTED) if (folder / ACCEPTED).exists() else []
            self.tracks.update({mark.slot: Track(mark, mark) for mark in accepted})
        except InputError as error:
            self._pass_over(error)

    def _advance(self, mark: Mark, stored: Gate | None) -> None:
        slot = mark.slot
        if slot in self.tracks:
            self.tracks[slot] = self.tracks[slot].after(mark)
        elif stored and stored.outcome in ("regressed", "inconclusive"):
            # No memo reaches back to this rise, but its gate names the run that it rose from.
            if before := self._marks_in(stored.baseline or "").get(slot):
                self.tracks[slot] = Track(before, before)
        else:
            self.tracks[slot] = Track(mark, mark)

    def _marks_in(self, name: str) -> Mapping[str, Mark]:
        if name not in self._cited:
            self._cited[name] = {}
            with suppress(InputError):
                run = read_run(self.runs[0].parent / name)
                if run.info.labels == self._labels:
                    self._cited[name] = {mark.slot: mark for mark in marks_of(run)}
        return self._cited[name]

    def _pass_over(self, error: InputError) -> None:
        self.warnings.append(f"passed over: {error}")


def _is_damaged(folder: Path) -> bool:
    try:
        marks_of(read_run(folder))
    except InputError:
        return folder.exists()
    return False


def accept_as_last(run: Run, marks: Iterable[Mark]) -> None:
    """Noted in the newest run with the same labels, so that it is the last thing replayed."""
    for folder in reversed(list_runs(run.folder.resolve().parent)):
        try:
            same_history = read_info(folder).labels == run.info.labels
        except InputError:
            continue
        if same_history:
            return merge_marks(folder / ACCEPTED, marks)
    raise InputError(
        f"{run.folder} is in no history. Give it back its first name, or pass --to FILE."
    )


def marks_of(run: Run) -> list[Mark]:
    name = run.folder.resolve().name
    with reading(run.folder):
        try:
            marks = [mark_of(result, name, run.info.labels) for result in run.results]
        except ZeroDivisionError:
            raise InputError("it holds a count of zero, which no run stores.") from None
        return [load_mark(dump_mark(mark)) for mark in marks]


def broken_tests(run: Run) -> set[str]:
    """Those that failed, and not by the gate. A broken workload is often a cheap one."""
    return {r.test for r in run.tests.values() if r.outcome == "failed" and not r.excused}
