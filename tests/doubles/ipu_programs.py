"""The programs of PopART's ops, named as its source names them. Their cycles are made up.

A program's path is its op's name, the op's id (willow/src/op.cpp), what the op's Opx calls it
(popx/op/), and what PopLibs adds to that. Each function names the file that makes its op.
The ops that PopART adds are small, and the counters leave them out.
"""

from typing import NamedTuple, Sequence

FIRST_ID = 100
COMPUTE, EXCHANGE, GLOBAL = "OnTileExecute", "DoExchange", "GlobalExchange"
CONVOLUTIONS = ("Conv", "ConvTranspose", "conv1d", "conv2d")


class Op(NamedTuple):
    name: str
    programs: list  # each is what follows the op's id, its type, and its cycles
    code: object = None  # of a node's op; outlined, equal code has the first one's name

    @property
    def cycles(self):
        return sum(cycles for *_, cycles in self.programs)


def of_node(name, kind, code, cycles):
    """It exchanges for a quarter of its time. The ops of its gradient share its settings."""
    work = "convolution/Conv_3x3" if kind in CONVOLUTIONS else "work"
    return Op(name, [(work, EXCHANGE, cycles // 4), (work, COMPUTE, cycles - cycles // 4)], code)


def bias(name, *, training):
    """onnxpasses/nodepatterns/conv.cpp, which copies no name. The gradient is a ReduceSum."""
    ops = [Op(name, [("Op/Add", COMPUTE, 30)])]
    if training:
        ops.append(Op(name, [("add/Reduce", COMPUTE, 20)]))
    return ops


def gradient_sum(tensor):
    """transforms/autodiff/gradgrowersumop.cpp"""
    return Op(f"GradSum_Gradient___{tensor}", [("sum/Op/Add", COMPUTE, 15)])


def update(*, accumulates, replicated):
    """Of one weight. patterns/*decompose.cpp add suffixes to the optimizer's empty name."""
    ops = [Op("_var_update", [("scaledSubtract/AddTo", COMPUTE, 48)])]
    if replicated:
        ops.insert(0, Op("_reduce", [("replicatedAllReduce", GLOBAL, 64)]))
    if accumulates:
        ops.append(Op("_accumupdate", [("AccumulatorScale/Zero", COMPUTE, 8)]))
    return ops


def copy(*, pipelined):
    """transforms/interipucopy.cpp. In a pipeline, IpuCopyOpx gives its copy no name either."""
    work = "" if pipelined else "ipuCopy"
    return Op("", [(work, EXCHANGE, 5), (work, GLOBAL, 35)])


def stash():
    """transforms/pipeline.cpp. Both ops step an index, and the second copies what it restores."""
    index = [("Op/Add", COMPUTE, 1), ("Op/Remainder", COMPUTE, 1)]
    restore = [("grow_restore_dynamic_slice/dynamicSlice_d0", COMPUTE, 10), ("", EXCHANGE, 6)]
    return [Op("", [("stash/dynamicUpdateU_d0", COMPUTE, 10), *index]), Op("", restore + index)]


def crossings(count, *, pipelined, training):
    """For so many tensors that go to another IPU, and whose gradients come back."""
    ops = [copy(pipelined=pipelined)] * (2 if training else 1)
    if pipelined and training:
        ops += stash()
    return ops * count


class Schedule(NamedTuple):
    """The ops of each batch, and those that follow each run of accumulated batches."""

    batch: Sequence
    update: Sequence = ()
    accumulation: int = 1

    def steps(self, iterations, *, outlined):
        """Of a whole run: each program's name, its type, and its cycles on each IPU."""
        firsts, named = {}, []
        for op_id, op in enumerate([*self.batch, *self.update], FIRST_ID):
            path = op.name, str(op_id)
            if outlined and op.code:
                path = firsts.setdefault(op.code, path)
            named.append(
                [
                    ["/".join(filter(None, [*path, work])), kind, [0, cycles]]
                    for work, kind, cycles in op.programs
                ]
            )
        batch = [["host-exchange", "StreamCopyMid", [7]]]
        batch += [step for steps in named[: len(self.batch)] for step in steps]
        update = [step for steps in named[len(self.batch) :] for step in steps]
        return (batch * self.accumulation + update) * iterations


def scheduled(ops, weights, accumulation, replicas):
    """With the optimizer's ops for so many weights."""
    accumulates = accumulation > 1
    if accumulates:
        ops = ops + [Op("_accumulate", [("constAdd/AddTo", COMPUTE, 12)])] * weights
    updates = update(accumulates=accumulates, replicated=replicas > 1) * weights
    return Schedule(ops, updates, accumulation)
