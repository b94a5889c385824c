"""What to call a series, so that no two on a page read alike."""

from __future__ import annotations

from collections import Counter
from typing import Any, Iterable, Mapping, NamedTuple, Sequence

from cyclecheck.history.reader import Timeline
from cyclecheck.history.table import format_labels
from cyclecheck.report.words.wording import short_test
from cyclecheck.results.differences import LABELS
from cyclecheck.results.family import families_of
from cyclecheck.results.result import Result
from cyclecheck.results.settings import (
    ITEMS_PER_BATCH,
    setting_cells,
    setting_columns,
    short_name,
)
from cyclecheck.scaling.wording import format_point, format_some

_LONGEST_VALUE = 40


class Title(NamedTuple):
    name: str
    variant: str  # what tells it from its namesakes, if it has any
    labels: str  # of its runs

    @property
    def unlabelled(self) -> str:
        return str(self._replace(labels=""))

    def __str__(self) -> str:
        return " · ".join(filter(None, self))


def titles_of(timelines: Iterable[Timeline]) -> dict[Timeline, Title]:
    namesakes: dict[Title, list[Timeline]] = {}
    for timeline in timelines:
        title = Title(_name(timeline.latest), "", format_labels(timeline.labels))
        namesakes.setdefault(title, []).append(timeline)
    return {
        timeline: title._replace(variant=variant)
        for title, group in namesakes.items()
        for timeline, variant in zip(group, _variants(group) if group[1:] else [""])
    }


def variant_labels(results: Iterable[Result]) -> dict[str, str]:
    """By key, the settings of each series that its test's id and its name do not single out."""
    labels = {}
    for family in families_of(results):
        namesakes = Counter((m.result.test, m.result.subject.label) for m in family.members)
        for member in family.members:
            if namesakes[member.result.test, member.result.subject.label] > 1:
                labels[member.result.key] = label(member.settings)
    return labels


def label(settings: Mapping[str, Any]) -> str:
    """Such as "replicas=2, io_tiles=32"."""
    return ", ".join(
        format_value(value) if column in LABELS else _setting(column, value)
        for column, value in settings.items()
    )


def bracketed(settings: Mapping[str, Any]) -> str:
    """A label whose commas do not run into those of a sentence."""
    return f"({label(settings)})" if len(settings) > 1 else label(settings)


def format_value(value: object) -> str:
    text = "unset" if value is None else str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"


def _name(result: Result) -> str:
    test, own = short_test(result.test), result.subject.label
    name = "" if own == test or (own in test and not result.subject.name) else own
    return " · ".join(filter(None, [test, name, result.counter * (result.counter != "outer")]))


def _variants(timelines: Sequence[Timeline]) -> list[str]:
    """A fact is told of those that would read alike without it, and that differ in it."""
    results = [timeline.latest for timeline in timelines]
    columns = [column for column in setting_columns(results) if column != ITEMS_PER_BATCH]
    hardware = sorted({name for result in results for name in result.origin.fingerprint})
    told: list[tuple[str, ...]] = [()] * len(timelines)
    for facts in zip(*(_facts(timeline, columns, hardware) for timeline in timelines)):
        kinds = Counter(so_far for so_far, _ in set(zip(told, facts)))
        told = [
            (*so_far, fact) if kinds[so_far] > 1 else so_far for so_far, fact in zip(told, facts)
        ]
    return [", ".join(filter(None, each)) for each in told]


def _facts(timeline: Timeline, columns: Sequence[str], hardware: Sequence[str]) -> list[str]:
    """All that can set a timeline apart, the most telling first. Empty where one does not apply."""
    result = timeline.latest
    subject, origin = result.subject, result.origin

    def known(pairs: Iterable[tuple[str, object]]) -> list[str]:
        return ["" if value is None else _setting(name, value) for name, value in pairs]

    return [
        result.test.partition("::")[0],
        f"over {subject.parameter}" if subject.parameter else "",
        *known(zip(columns, setting_cells(result, columns))),
        f"vs {subject.against.beside(subject)}" if subject.against else "",
        subject.workload,
        subject.framework or "",
        str(origin),
        f"points {format_some(list(map(format_point, result.points)))}",
        *known((name, origin.fingerprint.get(name)) for name in hardware),
        timeline.name.rpartition("-")[2],
    ]


def _setting(column: str, value: object) -> str:
    return f"{short_name(column)}={format_value(value)}"
