"""Adds to a gate what lies behind its finding."""

from __future__ import annotations

from dataclasses import replace

from cyclecheck.gate.entry import BaselineEntry
from cyclecheck.results.cause import Cause, Graph, cause_of
from cyclecheck.results.finding import Finding, Gate
from cyclecheck.results.inventory import paired, unpack
from cyclecheck.results.profile import against_baseline


def explained(gate: Gate, old: BaselineEntry, new: BaselineEntry) -> Gate:
    """`gate` is the judgement of `new` against `old`."""
    if gate.finding is None:
        return gate
    finding = replace(gate.finding, cause=cause_between(old, new, gate.finding))
    profile = old.profile if new.profile and _listed_alike(old, new) else None
    tiles = old.tiles if old.fullest_point == new.fullest_point else None
    return replace(gate, finding=finding, profile=profile, tiles=tiles)


def cause_between(old: BaselineEntry, new: BaselineEntry, finding: Finding) -> Cause | None:
    """None where we never see the graph, as of another program."""
    if not (new.inventory or new.graph_digest or old.inventory):
        return None
    if not _listed_alike(old, new):
        return Cause("other point")
    if old.winner and new.winner and old.winner != new.winner:
        return Cause("other winner", winners=(old.winner, new.winner))
    cause = _among_operators(old, new, finding)
    if old.weights and new.weights and old.weights != new.weights:
        pairs = paired(unpack(old.weights), unpack(new.weights))
        return replace(cause, weights=cause_of(pairs, cause.graph, costs=True).parts)
    return cause


def _among_operators(old: BaselineEntry, new: BaselineEntry, finding: Finding) -> Cause:
    graph, last = _graph(old, new), finding.shifts[-1]
    moved = last.outcome != "ok" or last in finding.gains
    if moved and old.profile and new.profile:
        return cause_of(against_baseline(old.profile, new.profile), graph, costs=True)
    if graph == "identical":
        return Cause(graph)
    if old.inventory and new.inventory:
        return cause_of(paired(unpack(old.inventory), unpack(new.inventory)), graph, costs=False)
    return Cause("not listed")


def _listed_alike(old: BaselineEntry, new: BaselineEntry) -> bool:
    """Operators are listed at a sweep's last point. The batches of a step change none of them."""
    return old.points[-1] == new.points[-1] or new.parameter == "batches_per_step"


def _graph(old: BaselineEntry, new: BaselineEntry) -> Graph:
    """How they differ, if their operators turn out not to."""
    if old.graph_digest and new.graph_digest:
        return "identical" if old.graph_digest == new.graph_digest else "other weights"
    # Only a PyTorch module has an inventory and no digest.
    return "same operators" if new.graph_digest else "same submodules"
