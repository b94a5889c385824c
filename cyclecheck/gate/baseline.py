"""Baseline: what a run is gated against. It is `last`, a named run or a baseline file."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Container, Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.gate.causes import explained
from cyclecheck.gate.entry import BaselineEntry, entries_of, entry_of
from cyclecheck.gate.file import read_entries
from cyclecheck.gate.last import Last
from cyclecheck.gate.rule import no_baseline
from cyclecheck.gate.series import SeriesBaseline
from cyclecheck.results.finding import GATE_OUTCOMES, Gate, Mismatch
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import (
    NIGHT,
    MissingSeries,
    RunInfo,
    find_run,
    list_runs,
    read_info,
    read_run,
)


class MissingBaseline(InputError):
    """The run or file that was named does not exist."""


class Comparison(NamedTuple):
    gates: Sequence[tuple[BaselineEntry, Gate]]
    unmatched: Sequence[BaselineEntry]  # of the baseline, which the other side lacks
    warnings: Sequence[str]

    @property
    def outcome(self) -> str:
        """With no series in common nothing was shown, and that is not `ok`."""
        found = {gate.outcome for _, gate in self.gates} - {"no-baseline"}
        return min(found, key=GATE_OUTCOMES.index, default="inconclusive")

    @property
    def overall(self) -> float | None:
        """The geometric mean of the changes. Memory would dilute those of the cycles."""
        changes = [(e, gate.change) for e, gate in self.gates if gate.change is not None]
        of_cycles = [(entry, change) for entry, change in changes if not entry.memory]
        ratios = [1 + change for _, change in of_cycles or changes]
        return geometric_mean(ratios) - 1 if ratios else None


class Baseline:
    """The entries to compare with. Its warnings name the damaged runs that were passed over."""

    def __init__(self, kept: Last | Sequence[BaselineEntry], labels: Mapping[str, str]) -> None:
        self._labels, self._last = labels, kept if isinstance(kept, Last) else None
        if isinstance(kept, Last):
            series = own = list(kept.series.values())
            self.warnings = kept.warnings
            expected = [entry for entry in kept.latest if entry.slot in kept.series]
        else:
            series = [SeriesBaseline().holding(entry, entry) for entry in kept]
            own = [each for each in series if each.last.labels == labels] or series
            self.warnings, expected = [], [each.last for each in own]
        self._expected = {entry.key: entry for entry in expected}
        self._by_key: dict[str, list[SeriesBaseline]] = defaultdict(list)
        self._by_test: dict[str, list[SeriesBaseline]] = defaultdict(list)
        for each in series:
            self._by_key[each.last.key].append(each)
        for each in own:
            self._by_test[each.last.test].append(each)

    def note_in(self, folder: Path) -> None:
        """Let a new run carry `last` forward, even if every older run is deleted."""
        if self._last:
            self._last.leave_memo(folder)

    def gate(self, result: Result) -> Gate:
        return self.gate_entry(entry_of(result, labels=self._labels))

    def gate_entry(self, entry: BaselineEntry) -> Gate:
        """Labels are crossed only where that leaves no choice to make."""
        series = self._by_key.get(entry.key, [])
        comparable = [each for each in series if each.last.slot == entry.slot]
        chosen = [each for each in comparable if each.last.labels == entry.labels] or comparable
        if any(each.last.labels != chosen[0].last.labels for each in chosen):
            return Gate("no-baseline", mismatch=Mismatch("labels"))
        for each in reversed(chosen):
            if judged := each.judge(entry):
                return explained(judged.gate, judged.old, entry)
        return no_baseline(entry, (each.last for each in chosen or series))

    def has(self, key: str, device: str | None) -> bool:
        return any(device in (None, each.last.device) for each in self._by_key.get(key, ()))

    def tests(self) -> list[str]:
        """Those that have a baseline, however old."""
        return sorted(self._by_test)

    def missing(
        self,
        test: str,
        device: str | None,
        measured: Container[str],
        selection: str | None = None,
        *,
        memory: bool = False,
    ) -> list[MissingSeries]:
        """This test's series with other keys than these. With a selection, those that it took."""
        entries = (
            each.last
            for each in self._by_test.get(test, ())
            if each.last.key not in measured
            and each.last.is_expected(memory=memory)
            and (device is None or each.last.device in (device, "external"))
            and (selection is None or selection in each.selections)
        )
        return list({e.key: MissingSeries(e.key, e.device, e.name) for e in entries}.values())

    def unmatched(self, present: Container[str]) -> list[BaselineEntry]:
        """The series with other keys than these. Of `last`, those that the run before had."""
        absent = (entry for key, entry in self._expected.items() if key not in present)
        return sorted(absent, key=lambda entry: entry.name)


def open_baseline(
    name: str, parent: Path, labels: Mapping[str, str], exclude: Path | None = None
) -> Baseline:
    """`name` is "last", a run or a baseline file. `exclude` is the run being written."""
    if name != "last":
        return Baseline(_named_entries(name, parent), labels)
    runs = [run for run in list_runs(parent) if not (exclude and run.name == exclude.name)]
    return Baseline(Last(runs, labels), labels)


def compare(
    before: str, after: str, parent: Path, labels: Mapping[str, str] | None = None
) -> Comparison:
    """`last` is the newest run as `after`, and what the gate held when that began as `before`."""
    entries = _named_entries(str(newest_run(parent, labels)) if after == "last" else after, parent)
    if not entries:
        raise InputError(f"{after} holds no series, so there is nothing to compare.")
    labels = entries[0].labels
    if before == "last":
        runs, names = list_runs(parent), {entry.run for entry in entries}
        own = [at for at, run in enumerate(runs) if run.name in names]
        earlier = runs[: own[-1]] if own else [run for run in runs if run.name < max(names)]
        baseline = Baseline(Last(earlier, labels), labels)
    else:
        baseline = open_baseline(before, parent, labels)
    gates = [(entry, baseline.gate_entry(entry)) for entry in entries]
    return Comparison(gates, baseline.unmatched({each.key for each in entries}), baseline.warnings)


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
        if found and (labels or abs(found[0][1].start - info.start) > NIGHT):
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


def _named_entries(name: str, parent: Path) -> list[BaselineEntry]:
    if folder := find_run(name, parent):
        return entries_of(read_run(folder))
    if Path(name).is_file():
        return read_entries(Path(name))
    if Path(name).is_dir() or (parent / name).is_dir():
        raise InputError(f"{name} is a folder with no run.json. Name one run, or a baseline file.")
    raise MissingBaseline(
        f"{name} is neither a file nor a run in {parent}. "
        "`cyclecheck accept RUN --to FILE` makes a baseline file."
    )
