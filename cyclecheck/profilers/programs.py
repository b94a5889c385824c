"""Whose cycles the programs in Poplar's report are: an operator's, or PopART's own.

PopART names a program `<its op's name>/<the op's id>/<what it does>`. An op has the name of the
node that it came from, as have the ops of its gradient. Those that PopART adds have no such name.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import Any, Iterable, NamedTuple, Sequence, Union

from cyclecheck.profilers.marks import innermost_mark

Owner = Union[int, str]  # an operator's index, or a kind of PopART's own work

BIASES = "(biases of convolutions)"
GRADIENT_SUMS = "(sums of gradients)"
OPTIMIZER = "(optimizer)"
REPLICAS = "(exchange between replicas)"
COPIES = "(copies between IPUs)"
STASHES = "(pipeline stashes)"
KINDS = (BIASES, GRADIENT_SUMS, OPTIMIZER, REPLICAS, COPIES, STASHES)

# These come before a mark, as some name a tensor, and PopTorch names a tensor after its scopes.
_KIND_BY_NAME = {
    r"_pipelineCopy(Op)?(:|$)": COPIES,
    r"^(GradSum_|_accumulate|_accumupdate)": GRADIENT_SUMS,
    r"^_reduce": REPLICAS,
    r"^_[a-z]": OPTIMIZER,  # each part of its step is an empty name with a suffix
}
_KIND_BY_WORK = {
    r"ipuCopy": COPIES,
    r"stash|grow_restore_dynamic_slice": STASHES,
    r"replicated(AllReduce|AllGather|ReduceScatter)": REPLICAS,
}
_ADDS_A_BIAS = r"Op/Add|add/"  # or sums its gradient
_CONVOLVES = r"convolution|multiConvolution"
_COMPUTE, _WITHIN_AN_IPU, _BETWEEN_IPUS = "OnTileExecute", "DoExchange", "GlobalExchange"


class Step(NamedTuple):
    """One execution of a program."""

    program: str
    type: str
    cycles: int


class Cycles(NamedTuple):
    compute: Counter[Owner]
    exchange: Counter[Owner]


def read_steps(pva: Any, path: str) -> list[Step]:
    """Those of the report's last run that compute or exchange. Waits and host IO are nobody's."""
    types = {
        getattr(pva.Program.Type, name): name for name in (_COMPUTE, _WITHIN_AN_IPU, _BETWEEN_IPUS)
    }
    report = pva.openReport(path)
    return [
        Step(step.program.name, types[step.program.type], max(ipu.cycles for ipu in step.ipus))
        for step in list(report.execution.runs)[-1].steps
        if step.program.type in types
    ]


def cycles_by_owner(steps: Iterable[Step]) -> Cycles:
    """An op is known by all its programs together, since some of them say nothing by themselves."""
    programs: Counter[tuple[str, str]] = Counter()
    for step in steps:
        programs[step.program, step.type] += step.cycles
    ops = defaultdict(list)
    for (program, type_), cycles in programs.items():
        name, op_id, work = _parts(program)
        ops[name, op_id].append(Step(work, type_, cycles))
    convolves = any(_does(_CONVOLVES, own) for own in ops.values())

    found = Cycles(Counter(), Counter())
    for (name, _), own in ops.items():
        owner = _owner(name, own, convolves=convolves)
        if owner is not None:
            for step in own:
                tally = found.compute if step.type == _COMPUTE else found.exchange
                tally[owner] += step.cycles
    return found


def _owner(op_name: str, steps: Sequence[Step], *, convolves: bool) -> Owner | None:
    for pattern, kind in _KIND_BY_NAME.items():
        if re.search(pattern, op_name):
            return kind
    if (index := innermost_mark(op_name)) is not None:
        return index
    for pattern, kind in _KIND_BY_WORK.items():
        if _does(pattern, steps):
            return kind
    if any(step.type == _BETWEEN_IPUS for step in steps):  # a pipeline's copy has only its id
        return COPIES
    if convolves and not op_name and _does(_ADDS_A_BIAS, steps):
        return BIASES
    return None


def _does(work: str, steps: Sequence[Step]) -> bool:
    return any(re.match(work, step.program) for step in steps)


def _parts(program: str) -> tuple[str, str, str]:
    """Its op's name, the op's id, which is 100 or more, and what it does."""
    program = re.sub(r"^cs\d+_", "", program)  # Poplar may number a compute set
    op_id = re.search(r"(?:^|/)(\d{3,})(?:/|$)", program)
    if op_id is None:
        return program, "", ""
    return program[: op_id.start()], op_id[1], program[op_id.end() :]
