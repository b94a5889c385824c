"""Baseline: what a run is gated against. It is `last`, a named run or a baseline file."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Container, Iterable, Iterator, Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.gate.causes import explained
from cyclecheck.gate.entry import BaselineEntry, entries_of, entry_of
from cyclecheck.gate.file import read_entries
from cyclecheck.gate.last import Last, SeriesBaseline
from cyclecheck.gate.rule import GATE_OUTCOMES, no_baseline
from cyclecheck.results.result import Gate, Result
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
    unmatched: Sequence[str]
    warnings: Sequence[str]

    @property
    def outcome(self) -> str:
        """With no series in common nothing was shown, and that is not `ok`."""
        found = {gate.outcome for _, gate in self.gates} - {"no-baseline"}
        return min(found, key=GATE_OUTCOMES.index, default="inconclusive")


class Baseline:
    """The entries to compare with. Its warnings name the damaged runs that were passed over."""

    def __init__(self, kept: Last | Sequence[BaselineEntry], labels: Mapping[str, str]) -> None:
        self._labels, self._last = labels, kept if isinstance(kept, Last) else None
        if isinstance(kept, Last):
            series, self.warnings = list(kept.series.values()), kept.warnings
            own = [each.last for each in series]
            expected = [entry for entry in kept.latest if entry.slot in kept.series]
        else:
            series, self.warnings = [SeriesBaseline(entry, entry) for entry in kept], []
            own = expected = [entry for entry in kept if entry.labels == labels] or list(kept)
        self._own = sorted(own, key=lambda entry: entry.name)
        self._names = [entry.name for entry in self._own]
        self._expected = {entry.key: entry for entry in expected}
        self._series: dict[str, list[SeriesBaseline]] = defaultdict(list)
        for each in series:
            self._series[each.last.key].append(each)

    def note_in(self, folder: Path) -> None:
        """Let a new run carry `last` forward, even if every older run is deleted."""
        if self._last:
            self._last.leave_memo(folder)

    def gate(self, result: Result) -> Gate:
        return self.gate_entry(entry_of(result, labels=self._labels))

    def gate_entry(self, entry: BaselineEntry) -> Gate:
        """Labels are crossed only where that leaves no choice to make."""
        series = self._series.get(entry.key, [])
        comparable = [each for each in series if each.last.slot == entry.slot]
        if not comparable:
            return no_baseline(entry, (each.last for each in series))
        chosen = [each for each in comparable if each.last.labels == entry.labels] or comparable
        if any(each.last.labels != chosen[0].last.labels for each in chosen):
            reason = "the baseline has this series under several labels, and none is this run's"
            return Gate("no-baseline", (reason,))
        (last, anchor), gate = chosen[-1], chosen[-1].gate(entry)
        return explained(gate, last if gate.baseline == last.run else anchor, entry)

    def expects(self, node: str, device: str | None, besides: Container[str] = ()) -> bool:
        """Whether a test at or within this node has a baseline, however old, besides these keys."""
        within = self._named((f"{node}: ", f"{node}[", f"{node}::", f"{node}/"), device)
        return any(entry.key not in besides for entry in within)

    def missing(
        self, test: str, device: str | None, measured: Container[str]
    ) -> list[MissingSeries]:
        """The series of this test that have a baseline, however old, and other keys than these."""
        entries = (e for e in self._named((f"{test}: ",), device) if e.key not in measured)
        return list({e.key: MissingSeries(e.key, e.device, e.name) for e in entries}.values())

    def _named(self, prefixes: tuple[str, ...], device: str | None) -> Iterator[BaselineEntry]:
        for prefix in prefixes:
            for entry in islice(self._own, bisect_left(self._names, prefix), None):
                if not entry.name.startswith(prefix):
                    break
                if device is None or entry.device in (device, "external"):
                    yield entry

    def unmatched(self, results: Iterable[Result | BaselineEntry | MissingSeries]) -> list[str]:
        """A line for each series that these lack. Of `last`, those that the run before had."""
        present = {result.key for result in results}
        names = sorted(entry.name for key, entry in self._expected.items() if key not in present)
        return [f"in the baseline, but not measured: {name}" for name in names]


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
    return Comparison(gates, baseline.unmatched(entries), baseline.warnings)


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
