"""A graph's profile on the host: each operator is run alone, on the values that it really gets."""

from __future__ import annotations

from collections import defaultdict
from typing import Hashable, Iterable, Mapping, Sequence

import numpy as np
import onnx

from cyclecheck.clocks import Clock
from cyclecheck.errors import InputError
from cyclecheck.host import TensorInfo, popart_exception
from cyclecheck.host.engine import protos
from cyclecheck.host.engine.runtime import reporting_errors
from cyclecheck.host.tensorinfo import Array, to_onnx
from cyclecheck.profilers.graph_work import operators_with_work, values_of
from cyclecheck.profilers.pieces import IN, OUT, Piece, counter
from cyclecheck.profilers.probe import Counts
from cyclecheck.weights import pieces as with_weights
from cyclecheck.workloads.graph import Graph
from cyclecheck.workloads.host_batch import host_batch
from cyclecheck.workloads.inventory import without_constants, working_nodes

_GIVEN = "cyclecheck/given"


class GraphProbe:
    def __init__(self, graph: Graph, clock: Clock) -> None:
        model = host_batch(graph)
        if not (working := without_constants(model.graph.node)):
            raise InputError("The graph returns only constants, so it has no operator to profile.")
        values = values_of(model, graph.batch)
        self._operators = operators_with_work(graph, values=values)
        cut = _Cutter(model, values)
        groups = _groups(working_nodes(graph), working)
        # One that reads a sequence, text or a type that numpy lacks stays unattributed.
        parts = {at: cut.piece(nodes) for at, nodes in groups.items() if cut.can_feed(nodes)}
        pieces = [cut.piece(working), *parts.values()]
        empties = {cut.overhead(piece): cut.empty(piece) for piece in pieces}
        places = {overhead: len(pieces) + at for at, overhead in enumerate(empties)}
        self._empty_of = [places[cut.overhead(piece)] for piece in pieces]
        self._columns = [0, *(1 + at for at in parts)]
        read = {name: values[name] for piece in pieces for name in piece.reads.values()}
        self._rounds: list[list[int]] = []
        with reporting_errors(popart_exception):
            self._count = counter(clock, [*pieces, *empties.values()], read)

    def sample(self) -> None:
        with reporting_errors(popart_exception):
            self._rounds.append(self._count())

    def finish(self) -> Counts:
        counted = np.array(self._rounds)
        rounds, overheads = np.zeros((2, len(counted), 1 + len(self._operators)))
        rounds[:, self._columns] = counted[:, : len(self._columns)]
        overheads[:, self._columns] = counted[:, self._empty_of]
        return Counts(self._operators, rounds.tolist(), overheads.tolist())


def _groups(
    operators: Sequence[onnx.NodeProto], nodes: Sequence[onnx.NodeProto]
) -> dict[int, list[onnx.NodeProto]]:
    """The nodes of each operator. One that the host has added belongs to the one that it feeds."""
    owners = {name: at for at, node in enumerate(operators) for name in node.output if name}
    groups: dict[int, list[onnx.NodeProto]] = defaultdict(list)
    for node in reversed(nodes):
        owner = next(owners[name] for name in node.output if name in owners)
        groups[owner].insert(0, node)
        for name in protos.reads(node):
            owners.setdefault(name, owner)
    return groups


def _needs(nodes: Sequence[onnx.NodeProto]) -> list[str]:
    made = {name for node in nodes for name in node.output}
    return sorted(set().union(*map(protos.reads, nodes)) - made)


class _Cutter:
    """Makes models of a few nodes.

    None returns what its nodes compute. They then work in ONNX Runtime's own memory, as they do
    within a graph, where a Reshape copies nothing.
    """

    def __init__(self, model: onnx.ModelProto, values: Mapping[str, Array]) -> None:
        self._model, self._values = model, values
        self._weights = {weight.name: weight for weight in model.graph.initializer}
        self._constants = {n.output[0]: n for n in model.graph.node if n.op_type == "Constant"}
        self._last_readers = {name: n for n in model.graph.node for name in protos.reads(n)}

    def can_feed(self, nodes: Sequence[onnx.NodeProto]) -> bool:
        known = self._values, self._weights, self._constants
        return all(any(name in each for each in known) for name in _needs(nodes))

    def piece(self, nodes: Sequence[onnx.NodeProto]) -> Piece:
        needed = _needs(nodes)
        reads = [name for name in needed if name in self._values]
        constants = [self._constants[name] for name in needed if name in self._constants]
        weights = [self._weights[name] for name in needed if name in self._weights]
        return self._wrapped([*constants, *nodes], weights, reads, self._spent(nodes))

    def empty(self, piece: Piece) -> Piece:
        """All that a piece does but run its nodes."""
        return self._wrapped([], [], list(piece.reads.values()), piece.copied)

    def overhead(self, piece: Piece) -> Hashable:
        """Equal for pieces that cost the same when empty."""
        return len(piece.reads), piece.copied and self._values[piece.copied].nbytes

    def _spent(self, nodes: Sequence[onnx.NodeProto]) -> str | None:
        """The input that a lone node may overwrite, as an activation does within a graph."""
        names = [name for node in nodes for name in (*node.input, *node.output)]
        if len(names) != 2 or not self._values.keys() >= set(names):
            return None
        given, made = (self._values[name].shape for name in names)
        last = self._last_readers[names[0]] == nodes[0]
        return names[0] if last and given == made != () else None

    def _wrapped(
        self,
        nodes: Iterable[onnx.NodeProto],
        weights: Iterable[onnx.TensorProto],
        reads: Sequence[str],
        copied: str | None,
    ) -> Piece:
        flag = TensorInfo("BOOL", [])
        inputs = {_GIVEN if name == copied else name: name for name in reads}
        declared = [to_onnx(n, TensorInfo(self._values[value])) for n, value in inputs.items()]
        copies = [onnx.helper.make_node("Concat", [_GIVEN], [copied], axis=0)] if copied else []
        graph = onnx.helper.make_graph(
            [*copies, *nodes, onnx.helper.make_node("Identity", [IN], [OUT])],
            "piece",
            [to_onnx(IN, flag), *declared],
            [to_onnx(OUT, flag)],
            list(weights),
        )
        model = self._model
        piece = onnx.ModelProto(
            ir_version=model.ir_version,
            opset_import=model.opset_import,
            functions=model.functions,
            graph=graph,
        )
        return Piece(with_weights(piece.SerializeToString()), inputs, copied)
