"""What lies behind a change: the operators that account for it, and how the graph differs."""

from __future__ import annotations

from dataclasses import replace

from cyclecheck.gate.entry import BaselineEntry
from cyclecheck.results.inventory import graph_changes
from cyclecheck.results.profile import change_lines
from cyclecheck.results.result import Gate

_SAME_MODULE = (
    "the same submodules, and shapes of weights and inputs; "
    "their settings and the code of forward are not compared"
)


def explained(gate: Gate, old: BaselineEntry, new: BaselineEntry) -> Gate:
    lines = causes(old, new, moved=gate.outcome != "ok")
    if gate.outcome == "regressed" and new.inventory and not (old.profile and new.profile):
        lines.append("with --cycle-profile here and in the baseline, this would name operators")
    return replace(gate, causes=tuple(lines), profile=new.profile and old.profile)


def causes(old: BaselineEntry, new: BaselineEntry, *, moved: bool = True) -> list[str]:
    """Lines for a person. There are none if neither side knows its graph."""
    if not (old.inventory or new.inventory):
        return []
    costs = change_lines(old.profile, new.profile) if moved and old.profile and new.profile else []
    digests = old.graph_digest, new.graph_digest
    if not any(digests):  # only a PyTorch module has an inventory and no digest
        return [*costs, *graph_changes(old.inventory, new.inventory, digests, _SAME_MODULE)]
    return [*costs, *graph_changes(old.inventory, new.inventory, digests)]
