"""Stages for a person: those of a placed model, and those of a proposed cut."""

from __future__ import annotations

import textwrap
from typing import Iterator, Sequence

from cyclecheck.memory import format_bytes
from cyclecheck.report.words.wording import listed, with_unit
from cyclecheck.results.cut import Crossing, Cut
from cyclecheck.results.inventory import label
from cyclecheck.results.profile import cost
from cyclecheck.results.stages import EVEN, Load, Placement
from cyclecheck.results.text import aligned
from cyclecheck.scaling.wording import count_form, format_share

_TENSOR_LINES, _STAGES_NAMED, _WIDTH = 4, 8, 120


def placement_lines(placement: Placement | None, unit: str, *, on_host: bool) -> list[str]:
    if placement is None:
        return []
    parts = [f"{figure(load, unit)} in {stage_name(load)}" for load in placement.loads]
    if placement.unplaced:
        parts.append(f"{count_form(unit)(placement.unplaced)} in no one stage")
    counts = textwrap.wrap(f"by stage: {', '.join(parts)}", _WIDTH, subsequent_indent="  ")
    return [*counts, *pace(placement, on_host=on_host)]


def stage_name(load: Load) -> str:
    where = "" if load.ipu in (None, load.stage) else f" (IPU {load.ipu})"
    return f"stage {load.stage}{where}"


def figure(load: Load, unit: str) -> str:
    return count_form(unit)(load.cost)


def pace(placement: Placement, *, on_host: bool) -> Iterator[str]:
    """Which stages hold the pipeline up, or would. The host itself overlaps nothing."""
    if len(placement.by_ipu) == 1:
        yield "The stages share one IPU, so they run in turn."
        return
    if not placement.pipelined:
        yield "Without pipelining, the stages run in turn."
    finding = _holding_up(placement, is_real=placement.pipelined and not on_host)
    yield f"By the host's counts, {finding}" if on_host else finding[0].upper() + finding[1:]


def _holding_up(placement: Placement, *, is_real: bool) -> str:
    loads = placement.holding_up
    verb = "hold" if len(loads) > 1 else "holds"
    pipeline = "the pipeline" if placement.pipelined else "a pipeline"
    holds = f"{verb if is_real else 'would hold'} {pipeline} up"
    if not loads:
        return f"no stage {holds}: the IPUs are within {EVEN:.0%} of each other."
    numbers = listed([str(load.stage) for load in loads], _STAGES_NAMED)
    who = f"stages {numbers}" if len(loads) > 1 else f"stage {numbers}"
    if len(loads) > 1 and loads in placement.by_ipu:
        who += f", which share IPU {loads[0].ipu},"
    return f"{who} {holds}: the busiest IPU is {format_share(placement.excess)} above the mean."


def cut_lines(cut: Cut, unit: str, *, on_host: bool) -> Iterator[str]:
    whose = "the host CPU's counts. An IPU's may call for another" if on_host else "an IPU's counts"
    yield f"A proposed cut, from this profile of {whose}."
    yield from _table(cut, unit)
    yield from _balance(cut, unit)
    if len(cut.stages) > 1:
        yield "It ignores memory and the copies between IPUs. --json lists each stage's operators."


def _table(cut: Cut, unit: str) -> Iterator[str]:
    form, total = count_form(unit), cut.total or 1
    rows = [
        (
            str(number),
            f"{stage.count / total:.1%}",
            form(stage.count),
            format_bytes(stage.weight_bytes),
            label(stage.first),
        )
        for number, stage in enumerate(cut.stages)
    ]
    header, *lines = aligned([("stage", "share", "count", "weights", "begins at"), *rows])
    yield f"  {header}"
    for number, (stage, line) in enumerate(zip(cut.stages, lines)):
        yield f"  {line}"
        yield from (f"{'':11}sends {text}" for text in _sent(stage.sends, number))


def _sent(tensors: Sequence[Crossing], stage: int) -> Iterator[str]:
    named = tensors if len(tensors) <= _TENSOR_LINES else tensors[: _TENSOR_LINES - 1]
    for each in named:
        source = "" if each.source == stage else f", from stage {each.source}"
        yield f"{_size([each])}: {each.name}{source}"
    if others := tensors[len(named) :]:
        yield f"{_size(others)}: {len(others)} more tensors"


def _size(tensors: Sequence[Crossing]) -> str:
    known = [each.bytes for each in tensors if each.bytes is not None]
    if not known:
        return "an unknown size"
    size = format_bytes(sum(known))
    return size if len(known) == len(tensors) else f"at least {size}"


def _balance(cut: Cut, unit: str) -> Iterator[str]:
    counts = [stage.count for stage in cut.stages]
    dearest = max(counts)
    if len(counts) > 1 and dearest:
        excess = format_share(dearest * len(counts) / cut.total - 1)
        yield (
            f"Stage {counts.index(dearest)} would set the pace, at {with_unit(dearest, unit)} per "
            f"batch: {excess} above an equal share."
        )
    if operator := cut.too_dear:
        share = format_share(cost(operator) / cut.total)
        yield f"{label(operator)} alone is {share}, so stages cannot be equal until it is split."
    if cut.enough < len(counts):
        yield f"By these counts, --stages {cut.enough} would be as fast."
