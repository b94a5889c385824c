"""The answer of a search, as the terminal, the page and a failure's message give it."""

from __future__ import annotations

import math
from typing import Iterator, Sequence

from cyclecheck.memory import format_bytes
from cyclecheck.report.words.titles import format_value
from cyclecheck.report.words.wording import (
    Table,
    format_change,
    format_many,
    format_seconds,
    listed,
    printable,
    short_test,
    with_unit,
)
from cyclecheck.results.result import Result
from cyclecheck.results.tuning import Excess, Step, Stop, Trial, TuningRecord
from cyclecheck.scaling.wording import (
    TIME_UNITS,
    TIMER_UNIT,
    count_form,
    format_count,
    format_share,
    with_interval,
)
from cyclecheck.search import MOST_TRIALS, Place

_MOST_TIES, _LONGEST_REASON = 3, 300


def answer(tuning: TuningRecord) -> list[str]:
    """The winner or the nearest miss, and then a sentence for each thing to know about it."""
    lead = _victory(tuning, tuning.best) if tuning.best else _defeat(tuning)
    lines = *lead, *_doubts(tuning), *_refusals(tuning), *_effort(tuning)
    return list(map(printable, lines))


def title(result: Result) -> str:
    """Of the search that a series carries."""
    names = dict.fromkeys([short_test(result.test), result.subject.name])
    return f"Best settings for {', '.join(filter(None, names)) or result.subject.workload}"


def summaries(results: Sequence[Result]) -> list[list[str]]:
    """For the terminal, a block for each winner. A search with none has failed, and said why."""
    return [
        [title(result), *(f"  {line}" for line in answer(result.tuning))]
        for result in results
        if result.tuning and result.tuning.best
    ]


def setting(tuning: TuningRecord, place: Place) -> str:
    """Such as "batch=16, proportion=0.3". Names that were not searched would pass for advice."""
    values = tuning.values(place)
    pairs = [f"{name}={format_value(values[name])}" for name in tuning.varied]
    return ", ".join(pairs) or "The only setting"


def format_limit(seconds: float) -> str:
    """As it was asked for: 5 ms, and not 5.00 ms."""
    unit, size = next((each for each in TIME_UNITS if seconds >= each[1] / 1e9), TIME_UNITS[-1])
    return f"{seconds * 1e9 / size:g} {unit}"


def _victory(tuning: TuningRecord, best: Trial) -> Iterator[str]:
    rank = "cheapest" if _other_models(tuning) else "best"
    standing = f"ties for {rank}" if tuning.ties else f"is {rank}"
    if not tuning.varied:
        standing = "was measured"
    figures = [f"{with_unit(best.count_per_item or 0, tuning.unit)} per item"]
    if best.throughput:
        figures.append(f"{format_count(best.throughput)} items a second")
    if best.seconds:
        figures.append(f"{format_seconds(best.seconds)} a step")
    if best.memory:
        figures.append(_memory(tuning, best.memory))
    yield f"{setting(tuning, best.place)} {standing}{_where(tuning)}: {', '.join(figures)}."
    if tuning.ties:
        named = [setting(tuning, place) for place in tuning.ties]
        named = [f"({name})" for name in named] if len(tuning.varied) > 1 else named
        yield f"Measuring could not tell it from {listed(named, _MOST_TIES)}."
    for stop in tuning.stops():
        yield from _stop(tuning, stop)


def _stop(tuning: TuningRecord, stop: Stop) -> Iterator[str]:
    """What blocks the way, if anything does. Otherwise, what the values beside it cost."""
    own = f"{stop.name}={format_value(stop.value)}"
    sides = {"largest": stop.up, "smallest": stop.down}
    is_blocked, costs = False, []
    for extreme, step in sides.items():
        if step is None or step.trial is None or step.trial.status == "invalid":
            continue
        if step.trial.status != "measured":
            is_blocked = True
            fate = f"{format_value(step.value)} {_fate(tuning, step, step.trial)}"
            others = "With the rest unchanged, " if len(tuning.varied) > 1 else ""
            if step.is_last:
                yield f"{others}{own} is the {extreme} {_within(tuning, step.trial)}; {fate}."
            else:
                yield f"{others}{stop.name}={fate}."
        elif step.trial.place not in tuning.ties:
            costs.append(f"{format_value(step.value)} costs {_extra(tuning.dearer_by(step.trial))}")
    if is_blocked:
        return
    ends = [extreme for extreme, step in sides.items() if step is None]
    beside = f"{listed(costs[::-1])} per item"
    if ends and costs:
        yield f"{own} is the {ends[0]} value given; {beside}."
    elif costs:
        yield f"Beside {own}, {beside}."


def _extra(share: float) -> str:
    """A reading can be the lower one, if only the winner was measured again."""
    return f"{format_share(abs(share))} {'less' if share < 0 else 'more'}" if share else "the same"


def _within(tuning: TuningRecord, failure: Trial) -> str:
    limits = tuning.limits
    if failure.status == "over limit" and failure.is_too_large and limits.memory:
        return f"under {format_bytes(limits.memory)}"
    return f"under {format_limit(limits.seconds)}" if limits.seconds else "that runs"


def _fate(tuning: TuningRecord, step: Step, trial: Trial) -> str:
    """A setting that was ruled out has no figure of its own, so it gives that of the failure."""
    if step.is_ruled_out:
        return f"is ruled out, since {setting(tuning, trial.place)} {_failure(tuning, trial)}"
    return _failure(tuning, trial)


def _failure(tuning: TuningRecord, trial: Trial) -> str:
    if trial.status == "over limit" and trial.seconds and not trial.is_too_large:
        return f"takes {format_seconds(trial.seconds)}"
    if trial.status == "over limit" and trial.memory:
        return f"needs {_memory(tuning, trial.memory)}"
    return "does not fit" if trial.status == "does not fit" else f"is {trial.status}"


def _defeat(tuning: TuningRecord) -> Iterator[str]:
    is_settled = len(tuning.trials) + len(tuning.ruled_out) == _searchable(tuning)
    subject = "No setting" if is_settled else "No setting that was tried"
    if miss := tuning.nearest_miss:
        broken = listed([_excess(tuning, each) for each in tuning.excesses(miss)])
        goal = "meets the limits" if tuning.ran or tuning.limits.memory else "fits"
        yield f"{subject} {goal}{_where(tuning)}."
        yield f"The nearest miss is {setting(tuning, miss.place)}, which {broken}."
    else:
        yield f"{subject} runs{_where(tuning)}."


def _excess(tuning: TuningRecord, excess: Excess) -> str:
    share = excess.share
    over = f"{format_share(share)} over" if share < 1 else f"{format_count(1 + share)} times"
    if excess.limit == "latency":
        limit = format_limit(excess.allowed)
        return f"takes {format_seconds(excess.figure)}, {over} the limit of {limit}"
    bound = "limit" if excess.limit == "memory" else "capacity"
    needs = _memory(tuning, excess.figure)
    return f"needs {needs}, {over} the {bound} of {format_bytes(excess.allowed)}"


def _doubts(tuning: TuningRecord) -> Iterator[str]:
    """What could make the answer wrong."""
    spans = [
        f"{setting(tuning, trial.place)} takes {' to '.join(map(format_seconds, ends))}"
        for trial in tuning.borderline()
        if (ends := trial.seconds_interval)
    ]
    if spans:
        named = listed(spans, _MOST_TIES)
        doubt = "the CPU's drift" if tuning.on_host else "noise"
        yield f"The limit is within {doubt}, so another run may answer differently: {named}."
    if names := " or ".join(_other_models(tuning)):
        yield f"If {names} changes what the model computes, cheaper need not be better."
    if names and any(trial.counts_batches for trial in tuning.trials):
        yield (
            "Each batch counts as one item. To count its rows, call the argument that sets them "
            "batch_size, or set items_per_batch."
        )


def _other_models(tuning: TuningRecord) -> list[str]:
    return [name for name in tuning.varied if name in tuning.other_models]


def _refusals(tuning: TuningRecord) -> Iterator[str]:
    """An invalid setting may be a mistake. One that does not fit is told of if nothing else is."""
    statuses = ["invalid"] if tuning.best or tuning.nearest_miss else ["does not fit", "invalid"]
    for status in statuses:
        if refused := [trial for trial in tuning.trials if trial.status == status]:
            first = refused[0]
            line = f"{setting(tuning, first.place)} {_failure(tuning, first)}"
            if refused[1:]:
                line += f", like {format_many(len(refused) - 1, 'other')}"
            yield f"{line}: {_reason(first)}" if first.reason else f"{line}."


def _reason(trial: Trial) -> str:
    """On one line. A compiler's can run to pages, which tuning.csv keeps."""
    reason = " ".join(trial.reason.split())
    return reason if len(reason) <= _LONGEST_REASON else f"{reason[: _LONGEST_REASON - 3]}..."


def _effort(tuning: TuningRecord) -> Iterator[str]:
    tried = len(tuning.trials)
    line = f"Tried {tried:,} of {format_many(tuning.size, 'setting')}"
    if tried == MOST_TRIALS < _searchable(tuning):
        line += ", the most that a search tries"
    if tuning.ruled_out:
        line += f"; failures ruled out {len(tuning.ruled_out):,} more"
    yield f"{line}."
    if tuning.unsearched:
        yield f"Not searched, having no effect on the host: {listed(tuning.unsearched)}."


def _searchable(tuning: TuningRecord) -> int:
    return math.prod(len(tuning.space[name]) for name in tuning.varied)


def _where(tuning: TuningRecord) -> str:
    return " on the host" if tuning.on_host else ""


def _memory(tuning: TuningRecord, size: float) -> str:
    return f"{format_bytes(size)} {'of host memory' if tuning.on_host else 'on the fullest tile'}"


def _in_order(tuning: TuningRecord) -> list[Trial]:
    """The best first, then the misses from the nearest, and last those with no figure."""

    def distance(trial: Trial) -> float:
        return max((excess.share for excess in tuning.excesses(trial)), default=math.inf)

    failed = [trial for trial in tuning.trials if trial.status != "measured"]
    return [*tuning.ranked(), *sorted(failed, key=distance)]


def table(tuning: TuningRecord) -> Table:
    """A row for each trial. A column that would be empty is left out."""
    rows = [_row(tuning, trial) for trial in _in_order(tuning)]
    header = [title for title in rows[0] if any(row[title] for row in rows)]
    return Table(header, [[row[title] for title in header] for row in rows])


def _row(tuning: TuningRecord, trial: Trial) -> dict[str, str]:
    count = trial.count_per_item
    is_behind = trial.status == "measured" and trial.place not in tuning.leaders
    reason = "" if trial.memory else _reason(trial)  # which would only repeat the figure
    return {
        "setting": setting(tuning, trial.place),
        "status": ": ".join(filter(None, [standing(tuning, trial), reason])),
        f"{'time' if tuning.unit == TIMER_UNIT else tuning.unit} per item": (
            with_interval(count, trial.interval, count_form(tuning.unit)) if count else ""
        ),
        "against the best": format_change(tuning.dearer_by(trial)) if is_behind else "",
        "items a second": format_count(trial.throughput) if trial.throughput else "",
        "latency of a step": format_seconds(trial.seconds) if trial.seconds else "",
        "host memory" if tuning.on_host else "fullest tile": (
            format_bytes(trial.memory) if trial.memory else ""
        ),
    }


def standing(tuning: TuningRecord, trial: Trial) -> str:
    if trial.place in tuning.leaders:
        return "tie" if tuning.ties else "best"
    return trial.status
