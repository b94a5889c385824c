"""What `last` stands for. Among the runs with the same labels, in their order:

1. The first result of a series is its baseline.
2. A later one replaces it only if it passes the gate, whether or not its run was gated.
3. The gate also holds it to the last clear gain or acceptance, so that small rises add up.
4. A test that failed for a reason of its own changes nothing.
5. An acceptance replaces the baseline at once, or ends a series that is gone.

A gated run keeps a memo of the baseline that it began with, and the next one starts from there.
"""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Collection, Hashable, Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.gate.entry import BaselineEntry, dump_entry, entries_of, load_entry
from cyclecheck.gate.file import merge_entries, read_entries, read_gone
from cyclecheck.gate.rule import judge
from cyclecheck.results.format import FORMAT, parse, read_stored
from cyclecheck.results.result import Gate
from cyclecheck.runs.folder import NIGHT, Run, list_runs, read_info, read_run, reading
from cyclecheck.runs.writer import write_whole

MEMO, ACCEPTED = "last.json", "accepted.json"
RECENT_RUNS = 20  # of a long stretch with no memo, the most that are read


class SeriesBaseline(NamedTuple):
    """The baseline of one series."""

    last: BaselineEntry
    anchor: BaselineEntry  # the first, the last accepted or the last clear gain

    def gate(self, new: BaselineEntry) -> Gate:
        gate = judge(self.last, new)
        if gate.outcome == "regressed" or self.anchor == self.last:
            return gate
        whole = judge(self.anchor, new)
        if whole.outcome in ("ok", gate.outcome):
            return gate
        crept = f"it crept up: the step from run {self.last.run} is too small to count alone"
        return replace(whole, evidence=(*whole.evidence, crept))

    def after(self, new: BaselineEntry) -> SeriesBaseline:
        if self.gate(new).outcome != "ok":
            return self
        gained = judge(new, replace(self.anchor, threshold=new.threshold)).outcome == "regressed"
        return SeriesBaseline(new, new if gained else self.anchor)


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
            pairs = [list(map(dump_entry, each)) for each in self.series.values()]
            with suppress(OSError):  # a history without memos is only slower
                write_whole(folder / MEMO, json.dumps({"format": FORMAT, "tracks": pairs}))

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
            pairs = parse(read_stored(memo))["tracks"]
            kept = [SeriesBaseline(*map(load_entry, pair)) for pair in pairs]
        self.series = {each.last.slot: each for each in kept}

    def _take_results(self, folder: Path) -> None:
        run = read_run(folder)
        entries, broken = entries_of(run), run.broken_tests
        for result, entry in zip(run.results, entries):
            known, slot = self.series.get(entry.slot), entry.slot
            # A stored rise is no first result, even if what it rose from has been deleted.
            rose = result.gate and result.gate.outcome in ("regressed", "inconclusive")
            if result.test not in broken and (known or not rose):
                self.series[slot] = known.after(entry) if known else SeriesBaseline(entry, entry)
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
            self.series[entry.slot] = SeriesBaseline(entry, entry)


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
