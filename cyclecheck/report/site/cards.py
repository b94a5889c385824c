"""Each item of the news in words. The page, the Markdown and the terminal all show these."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Mapping, Sequence

from cyclecheck.history.news import NewsItem
from cyclecheck.history.reader import PastRun, Timeline
from cyclecheck.history.steps import Step
from cyclecheck.history.table import format_labels
from cyclecheck.history.trends import differences
from cyclecheck.report.words import findings, memory
from cyclecheck.report.words.findings import Account
from cyclecheck.report.words.titles import Title
from cyclecheck.report.words.wording import Table, commit, format_change, likewise, short_test
from cyclecheck.results.identity import short_key
from cyclecheck.runs.folder import TestReport

_MESSAGE_LINES = 6
_DIGESTS = ("commit", "graph digest")
_ADVICE = {
    "unasserted": "no one asserted this verdict: call .require() on it",
    "dropped": "check that it still does its work: a broken workload is often a cheap one",
    "edited": "its graph changed, and this clock is too noisy to tell what that costs",
    "new": "no earlier run has this series with the same labels, fingerprint and points",
}


@dataclass(frozen=True)
class Card:
    item: NewsItem
    title: str
    lead: str = ""  # what happened, where that is not a change of cost
    account: Account = field(default_factory=Account)
    when: str = ""  # the change came
    steps: Table = field(default_factory=Table)  # if it came in several
    details: Sequence[str] = ()

    @property
    def sentence(self) -> str:
        """What follows the size, as in "on 2027-01-11, at commit 1a2b3c: 1.47M to 2.19M cycles"."""
        return ": ".join(filter(None, [self.when, self.account.figures]))


def card_of(item: NewsItem, titles: Mapping[Timeline, Title]) -> Card:
    if item.timeline:
        return _of_series(item, item.timeline, str(titles[item.timeline]))
    if item.run is None:
        return Card(item, "a run was passed over", item.reason)
    if item.test:
        return _of_test(item, item.test, item.run, titles)
    if item.missing:
        return Card(item, short_test(item.missing.name), _missing(item.missing.key))
    return Card(item, f"run {item.run.name}", item.reason or _of_run(item.kind, item.run))


def when(step: Step) -> str:
    """Such as "on 2027-01-11, at commit 1a2b3c4d5e6f"."""
    run = step.after.run
    if step.before is None:
        return f"since {_date(run)} or earlier, as the oldest run that is kept has it too"
    earlier = step.before.run
    if step.is_gradual:
        commits = " to ".join(dict.fromkeys(filter(None, map(commit, (earlier.info, run.info)))))
        how = "in small steps" if step.finding else "at some time"
        span = f"{how} from {_date(earlier)} to {_date(run)}"
        return f"{span}, over commits {commits}" if commits else span
    if not run.info.commit:
        return f"on {_date(run)}"
    if commit(earlier.info) == commit(run.info) and not run.info.dirty:
        return f"on {_date(run)}, with no new commit"
    return f"on {_date(run)}, at commit {commit(run.info)}"


def what_differed(step: Step) -> list[str]:
    def shown(name: str, value: object) -> str:
        return "none" if value is None else str(value)[: 12 if name in _DIGESTS else None]

    if step.before is None:
        return []
    found = differences(step.before, step.after)
    lines = [f"{name}: {shown(name, old)} → {shown(name, new)}" for name, old, new in found]
    return lines or ["same commit, versions, graph, engine options and machine"]


def _of_series(item: NewsItem, timeline: Timeline, title: str) -> Card:
    if item.kind == "missing":
        last_seen = f"last measured on {_date(timeline.last_run)}"
        is_gated = item.run and any(m.key == timeline.latest.key for m in item.run.info.missing)
        lead = f"{last_seen}; {_missing(timeline.latest.key)}" if is_gated else last_seen
        return Card(item, title, lead)
    account = _account(item)
    if item.companions:
        too = likewise([each.latest for each in item.companions])
        account = replace(account, figures="; ".join(filter(None, [account.figures, too])))
    lead = _headroom(timeline) if item.kind == "tight" else _ADVICE.get(item.kind, "")
    card = Card(item, title, lead, account)
    if len(item.steps) == 1:
        card = replace(card, when=when(item.steps[0]), details=what_differed(item.steps[0]))
    elif item.steps:
        rows = list(map(_step_row, item.steps))
        details = [f"{_date(s.after.run)}, {line}" for s in item.steps for line in what_differed(s)]
        steps = Table(("step", "when", "what"), rows)
        said = f"in {len(rows)} steps" if item.gate else when(item.steps[-1])
        card = replace(card, when=said, steps=steps, details=details)
    result = timeline.latest
    if item.onset is None or result.lead is None:
        return card
    is_dated = any(step.after is item.onset.after for step in item.steps)
    claim = ", ".join([result.headline(result.lead), *([] if is_dated else [when(item.onset)])])
    details = [*result.lead.evidence, *(card.details or what_differed(item.onset))]
    return replace(card, lead="; ".join(filter(None, [claim, card.lead])), details=details)


def _headroom(timeline: Timeline) -> str:
    """What is left, and what was left at first."""
    fullest, first = timeline.latest.fullest, timeline.entries[0]
    if not (fullest and fullest.capacity):
        return ""
    now = memory.fullest_tile(fullest) + memory.at_fullest(timeline.latest)
    if max(first.counts) >= fullest.peak:
        return now
    then = memory.share_free(1 - max(first.counts) / fullest.capacity)
    return f"{now}, down from {then} on {_date(first.run)}"


def _account(item: NewsItem) -> Account:
    if item.gate is None:
        account = findings.of_finding(item.finding) if item.finding else Account()
        # Noise is all that its size would show.
        return replace(account, size="", figures="") if item.kind == "edited" else account
    account = findings.of_gate(item.gate)
    if item.finding is None and item.size is not None:  # an earlier release stored its sentences
        details = [account.figures, *account.reasons, *account.details]
        return Account(format_change(item.size), details=details)
    return account


def _step_row(step: Step) -> tuple[str, str, str]:
    if step.finding is None:
        return "", when(step), ""
    account = findings.of_finding(step.finding)
    return account.size, when(step), findings.main_cause(step.finding) or account.figures


def _of_test(
    item: NewsItem, report: TestReport, run: PastRun, titles: Mapping[Timeline, Title]
) -> Card:
    name = " · ".join(filter(None, [short_test(report.test), format_labels(run.info.labels)]))
    # A command has no test to give a message.
    lines = report.message.splitlines() or [
        ": ".join(filter(None, [titles[each].variant, result.headline(result.lead)]))
        for each, result in ((each, each.latest) for each in run.timelines)
        if result.test == report.test and result.outcome != "pass" and result.claims
    ]
    first, *others = lines[:_MESSAGE_LINES] or [""]
    return Card(item, name or f"run {run.name}", first, details=others)


def _of_run(kind: str, run: PastRun) -> str:
    if kind == "running":
        return "it is still being written"
    if kind == "unfinished":
        return f"it did not finish; --cycle-resume={run.name} measures what it left out"
    return (
        f"it is dated {run.info.start:%Y-%m-%d %H:%M}, out of step with the runs around it, and "
        "keeps its place in their order. Check that machine's clock."
    )


def _missing(key: str) -> str:
    return (
        f"it has a baseline, so if it is gone on purpose, accept the run with -k {short_key(key)}"
    )


def _date(run: PastRun) -> str:
    return f"{run.started:%Y-%m-%d}"
