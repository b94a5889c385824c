"""What `last` stands for. Among the runs with the same labels, in their order:

1. The first result of a series is its baseline.
2. A later one replaces it only if it passes the gate, whether or not its run was gated.
3. The gate also holds it to the last clear gain or acceptance, so that small rises add up.
4. A test that failed for a reason of its own changes nothing.
5. An acceptance replaces the baseline at once, or ends a series that is gone.

These hold for each point of a sweep, so a point keeps its baseline when others come and go.
A gated run keeps a memo of the baseline that it began with, and the next one starts from there.
"""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone
from itertools import zip_longest
from pathlib import Path
from typing import Any, Collection, Hashable, Mapping, Sequence

from cyclecheck.errors import InputError
from cyclecheck.gate.entry import BaselineEntry, dump_entry, entries_of, load_entry
from cyclecheck.gate.file import merge_entries, read_entries, read_gone
from cyclecheck.gate.series import SeriesBaseline
from cyclecheck.results.format import FORMAT, parse, read_stored
from cyclecheck.runs.folder import NIGHT, Run, list_runs, read_info, read_run, reading
from cyclecheck.runs.writer import write_whole

MEMO, ACCEPTED = "last.json", "accepted.json"
RECENT_RUNS = 20  # of a long stretch with no memo, the most that are read


class Last:
    """The baseline that `runs`, oldest first, leave for one set of labels."""

    def __init__(self, runs: Sequence[Path], labels: Mapping[str, str]) -> None:
        self.series: dict[Hashable, SeriesBaseline] = {}
        self.latest: list[BaselineEntry] = []  # of the newest pytest run that measured anything
        self.warnings: list[str] = []
        self._settled = True
        for folder in self._since_memo(runs, labels):
            for take in (self._take_results, self._take_acceptance):
                try:
                    take(folder)
                except InputError as error:
                    self.warnings.append(f"passed over: {error}")

    def leave_memo(self, folder: Path) -> None:
        """Not while an earlier run may yet add results, which the memo would shut out."""
        if self._settled:
            tracks = [track for each in self.series.values() for track in _tracks(each)]
            memo = {"format": FORMAT, "tracks": tracks, "ordered": True}
            with suppress(OSError):  # a history without memos is only slower
                write_whole(folder / MEMO, json.dumps(memo))

    def _since_memo(self, runs: Sequence[Path], labels: Mapping[str, str]) -> list[Path]:
        """Take up the newest memo, and return the runs from its own onward."""
        pending: list[Path] = []
        damaged: list[str] = []  # memos, which do no harm if an earlier one can be read
        for folder in reversed(runs):
            has_memo = (folder / MEMO).exists()
            wanted = has_memo or (folder / ACCEPTED).exists() or len(pending) < RECENT_RUNS
            try:
                if not (wanted and read_info(folder).labels == labels):
                    continue
            except InputError as error:
                self.warnings.append(f"passed over: {error}")
                continue
            pending.insert(0, folder)
            if has_memo:
                try:
                    self._take_memo(folder / MEMO)
                    return pending
                except InputError as error:
                    damaged.append(f"passed over: {error}")
        self.warnings += damaged
        return pending

    def _take_memo(self, memo: Path) -> None:
        with reading(memo):
            stored = parse(read_stored(memo))
            tracks = [(load_entry(track[0]), load_entry(track[1])) for track in stored["tracks"]]
        if not stored.get("ordered"):  # up to 0b1b135, each list of points had a track to itself
            tracks.sort(key=lambda track: track[0].run)
        for last, anchor in tracks:
            series = self.series.get(last.slot, SeriesBaseline())
            self.series[last.slot] = series.holding(last, anchor)

    def _take_results(self, folder: Path) -> None:
        run = read_run(folder)
        entries, broken = entries_of(run), run.broken_tests
        for result, entry in zip(run.results, entries):
            series = self.series.get(entry.slot, SeriesBaseline()).measured_as(entry)
            # A stored rise is no first result, even if what it rose from has been deleted.
            rose = result.gate_is("regressed", "inconclusive")
            if result.test not in broken and (not rose or series.judge(entry)):
                series = series.after(entry)
            if series.lasts:
                self.series[entry.slot] = series
        if entries and run.info.by_pytest:
            self.latest = entries
        if not run.info.finished and abs(datetime.now(timezone.utc) - run.info.start) < NIGHT:
            self._settled = False

    def _take_acceptance(self, folder: Path) -> None:
        if not (folder / ACCEPTED).exists():
            return
        gone = read_gone(folder / ACCEPTED)
        kept = self.series.items()
        self.series = {slot: s for slot, s in kept if (s.last.key, s.last.device) not in gone}
        for entry in read_entries(folder / ACCEPTED):
            self.series[entry.slot] = self.series.get(entry.slot, SeriesBaseline()).accepting(entry)


def _tracks(series: SeriesBaseline) -> list[list[dict[str, Any]]]:
    """As a memo keeps it: pairs of a last and an anchor, each of which overrides those before."""
    selections = tuple(sorted(series.selections)) or None
    return [
        [
            dump_entry(replace(last or series.lasts[-1], selections=selections)),
            dump_entry(anchor or series.anchors[-1]),
        ]
        for last, anchor in zip_longest(series.lasts, series.anchors)
    ][::-1]


def accepted_in(folder: Path) -> set[str]:
    """The keys of the series that were accepted while this run was the newest."""
    if not (folder / ACCEPTED).exists():
        return set()
    return {entry.key for entry in read_entries(folder / ACCEPTED)}


def accept_as_last(
    run: Run, entries: Sequence[BaselineEntry], gone: Collection[tuple[str, str]]
) -> None:
    """Noted in the newest run with the same labels, so that it is the last thing read."""
    for folder in reversed(list_runs(run.folder.resolve().parent)):
        try:
            same_history = read_info(folder).labels == run.info.labels
        except InputError:
            continue
        if same_history:
            return merge_entries(folder / ACCEPTED, entries, gone)
    raise InputError(
        f"{run.folder} is in no history. Give it back its first name, or pass --to FILE."
    )
