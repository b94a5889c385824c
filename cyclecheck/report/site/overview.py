"""The news as a whole, in words: its headline, its cards and its notices."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Iterator, Mapping, Sequence

from cyclecheck.history.latest_runs import Job
from cyclecheck.history.news import News
from cyclecheck.history.reader import Timeline
from cyclecheck.history.table import format_labels
from cyclecheck.report.site.cards import Card, card_of
from cyclecheck.report.words import memory, wording
from cyclecheck.report.words.titles import Title
from cyclecheck.results.quantity import drift_of

_EXACT_CLOCK = "--cycle-clock=instructions counts exactly, and sees a rise of 0.1%."
_AFTER_A_COUNT = {
    "unasserted": "failed unasserted",
    "tight": "with under 5% of a tile free",
    "dropped": "fell by over half",
    "changed": "changed level",
    "edited": "with a changed graph",
    "running": "still running",
    "no-baseline": "with no baseline",
}


@dataclass(frozen=True)
class Overview:
    jobs: Sequence[Job]
    tally: Sequence[str]  # the parts of the headline
    cards: Sequence[Card]
    notices: Sequence[str]

    @property
    def headline(self) -> str:
        return ", ".join(self.tally)


def overview_of(news: News, titles: Mapping[Timeline, Title]) -> Overview:
    cards = [card_of(item, titles) for item in news.items]
    return Overview(news.jobs, _tally(news), cards, list(_notices(news, titles)))


def counted(number: int, kind: str) -> str:
    return f"{number} {_AFTER_A_COUNT.get(kind, kind)}"


def describe_job(job: Job) -> str:
    """Such as "sdk=3.3 · IPU, ipu-cycles · 12 passed · 40 series · commit 1a2b3c4d5e6f"."""
    run, tally = job.run, Counter(report.outcome for report in job.tests)
    parts = (
        format_labels(run.info.labels),
        wording.devices(timeline.latest for timeline in run.timelines),
        ", ".join(f"{number} {outcome}" for outcome, number in sorted(tally.items())),
        f"{len(run.timelines)} series",
        run.info.commit and f"commit {wording.commit(run.info)}",
    )
    return " · ".join(filter(None, parts))


def _tally(news: News) -> list[str]:
    if kinds := Counter(item.kind for item in news.items):
        return [counted(number, kind) for kind, number in kinds.items()]
    if not news.measured:
        return ["Nothing was measured"]
    if not news.noisy:
        return ["No change found"]
    some = f"in {_share(news)} " if len(news.noisy) < len(news.measured) else ""
    return ["No change found", f"but {some}a rise under {_least_seen(news)} could be missed"]


def _notices(news: News, titles: Mapping[Timeline, Title]) -> Iterator[str]:
    results = [timeline.latest for job in news.jobs for timeline in job.run.timelines]
    yield from wording.host_caveat(results)
    yield from memory.absences_among(results)
    if news.noisy:
        lead = "All these counts are noisy."
        if len(news.noisy) < len(news.measured):
            names = wording.listed([str(titles[each]) for each in news.noisy], 2)
            lead = f"Noisy counts in {_share(news)}: {names}."
        where = "In the noisiest, it" if len(set(news.noisy.values())) > 1 else "It"
        origins = [timeline.latest.origin for timeline in news.noisy]
        on_cpu = any(drift_of(each.device, each.unit).follows_cpu_speed for each in origins)
        cure = f" {_EXACT_CLOCK}" if on_cpu else ""
        rise = f"a rise of {_least_seen(news)}"
        yield f"{lead} {where} takes {rise} to be caught 9 times in 10.{cure}"
    for card in (card_of(item, titles) for item in news.earlier):
        yield f"Of an earlier night, {card.title}: {card.lead}"


def _share(news: News) -> str:
    return f"{len(news.noisy)} of {len(news.measured)} series"


def _least_seen(news: News) -> str:
    return wording.format_rise(max(news.noisy.values()))
