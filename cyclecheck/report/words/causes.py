"""The scopes and operators behind a change, in words."""

from __future__ import annotations

from cyclecheck.memory import format_bytes
from cyclecheck.report.words.titles import bracketed
from cyclecheck.report.words.wording import Table, format_many
from cyclecheck.results.cause import Cause, Part
from cyclecheck.results.inventory import Operator, label
from cyclecheck.results.profile import signed
from cyclecheck.scaling.wording import count_form

_SLIGHT = 0.02  # of the largest part's change

_GRAPHS = {
    "identical": "the graph is the same",
    "same operators": "the graph has the same operators and shapes",
    "other weights": "operators and shapes are the same, but a weight, attribute or name is not",
    "same submodules": (
        "the submodules and shapes are the same, but their settings and the code of forward "
        "are not compared"
    ),
    "not listed": (
        "no operators were compared: the graph is too large for an inventory, or the baseline "
        "has none"
    ),
    "other point": "no operators were compared, as the two sweeps end at different points",
}


def table(cause: Cause, unit: str) -> Table:
    """A row for each part, and one for the rest if that moved too."""
    if cause.weights:
        return _with_weights(cause)
    if cause.other_rise is None:
        return Table(("where", "what"), [(name(part), remark(part)) for part in cause.parts])
    form = count_form(unit)
    rows = [(signed(part.rise or 0, form), name(part), remark(part)) for part in cause.parts]
    if _rest_moved(cause):
        edits = f"{format_many(cause.other_edits, 'operator')} changed" if cause.other_edits else ""
        rows.append((signed(cause.other_rise, form), "the rest", edits))
    return Table(("per batch", "where", "what"), rows)


def conclusion(cause: Cause) -> str:
    """What the table leaves unsaid."""
    if cause.winners:
        then, now = map(bracketed, cause.winners)
        return f"the winner was {then}, and is now {now}"
    said = []
    if cause.other_edits and not _rest_moved(cause):
        noun = "more operator" if cause.parts else "operator"
        said.append(f"{format_many(cause.other_edits, noun)} changed")
    if cause.parts and cause.other_rise is not None and not _rest_moved(cause):
        if not _rest_is_slight(cause):
            said.append("the rest is within noise")
        elif not cause.other_edits:
            said.append("the rest is unchanged")
    if cause.graph != "edited" and not cause.weights:
        said.append(_GRAPHS[cause.graph])
    return "; ".join(said)


def name(part: Part) -> str:
    own = label(Operator(part.name, part.type, ""))
    return own if part.repeats == 1 else f"{own} x{part.repeats}"


def remark(part: Part, noun: str = "operator") -> str:
    """Such as "new, 35 operators" or "2 new and 1 reshaped of 35 operators"."""
    if part.operators == 1 or part.type:
        shapes = " to ".join(f"({each})" for each in part.shapes)
        return " ".join([*part.edits, shapes]).strip()
    operators = format_many(part.operators, noun)
    if part.operators in part.edits.values():
        return ", ".join([*part.edits, operators])
    edits = " and ".join(f"{number} {edit}" for edit, number in part.edits.items())
    return f"{edits} of {operators}" if edits else operators


def _with_weights(cause: Cause) -> Table:
    """A scope that is listed for its weights is not listed again for its operators."""
    rows = [
        (signed(part.rise or 0, format_bytes), name(part), remark(part, "weight"))
        for part in cause.weights
    ]
    listed = {part.name for part in cause.weights}
    rows += [("", name(part), remark(part)) for part in cause.parts if part.name not in listed]
    return Table(("weights", "where", "what"), rows)


def _rest_moved(cause: Cause) -> bool:
    return not (cause.rest_is_noise or _rest_is_slight(cause))


def _rest_is_slight(cause: Cause) -> bool:
    largest = max((abs(part.rise or 0) for part in cause.parts), default=0)
    return abs(cause.other_rise or 0) <= _SLIGHT * largest
