"""What PopART refuses, in its words: some when a session is built, the rest when it is prepared."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable

import onnx

from cyclecheck.host.api.devices import DeviceInfo
from cyclecheck.host.api.options import SessionOptions
from cyclecheck.host.dataflow import DataFlow
from cyclecheck.host.engine import protos
from cyclecheck.host.enums import (
    AnchorReturnTypeId,
    ExchangeStrategy,
    Instrumentation,
    SyntheticDataMode,
    VirtualGraphMode,
)
from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.sdk_only import needs_sdk
from cyclecheck.host.tensorinfo import TensorInfo

_MIN_IO_TILES = 32


@dataclass(frozen=True)
class Placement:
    """Where the model asks for an operator to run."""

    operator: str
    ipu: int | None
    stage: int | None
    callees: dict[str, list[Placement]]
    """For a Call, the operators of its subgraph, under the subgraph's name."""


def read_placements(graph: onnx.GraphProto, options: SessionOptions) -> list[Placement]:
    """Of the operators that PopART must place: those that it can fold away need no annotation."""
    constants = {weight.name for weight in graph.initializer if options.constantWeights}
    placements = []
    for node in graph.node:
        ipu = protos.integer_attribute(node, protos.VIRTUAL_GRAPH)
        stage = protos.integer_attribute(node, protos.PIPELINE_STAGE)
        if protos.reads(node) <= constants:
            constants.update(node.output)
            if ipu is None or node.op_type == "Constant":
                continue
        called = protos.subgraphs(node) if node.op_type == "Call" else []
        callees = {callee.name: read_placements(callee, options) for callee in called}
        placements.append(Placement(node.name or "+".join(node.output), ipu, stage, callees))
    return placements


def input_settings(model: onnx.ModelProto, key: str) -> dict[str, int]:
    """One of the `InputSettings`, for each input that the model's metadata gives it for."""
    entries = ((*entry.key.partition("/"), entry.value) for entry in model.metadata_props)
    return {name: int(value) for prefix, _, name, value in entries if prefix == key}


def replica_count(options: SessionOptions) -> int:
    return options.replicatedGraphCount if options.enableReplicatedGraphs else 1


def ipus_per_replica(options: SessionOptions, device: DeviceInfo) -> int:
    replicas = replica_count(options)
    if replicas < 1 or device.numIpus % replicas:
        raise popart_exception(
            "For replicated graphs, the number of IPUs must be divisible by the replication factor."
        )
    return device.numIpus // replicas


def counter_ids(options: SessionOptions, device: DeviceInfo) -> list[str]:
    """Pipelining and explicit main loops leave out the inner counters, without a word."""
    wanted = options.hardwareInstrumentations if options.instrumentWithHardwareCycleCounter else ()
    ids = [""] if Instrumentation.Outer in wanted else []
    if Instrumentation.Inner in wanted and not (
        options.enablePipelining or options.enableExplicitMainLoops
    ):
        ids += [f"inner_ipu_{ipu}" for ipu in range(ipus_per_replica(options, device))]
    return ids


def check_options(options: SessionOptions) -> None:
    if options.enableDistributedReplicatedGraphs:
        raise needs_sdk("Distributed replication")
    if options.enableGradientAccumulation:
        raise popart_exception("Gradient Accumulation only available when training.")
    if options.accumulationFactor > 1:
        raise popart_exception(
            "enableGradientAccumulation is false, but accumulationFactor > 1. "
            "Either enable gradient accumulation, or set the accumulation factor to 1"
        )
    if options.enableExplicitMainLoops and not options.useHostCopyOps:
        raise popart_exception("enableExplicitMainLoops requires useHostCopyOps.")
    phased = options.virtualGraphMode is VirtualGraphMode.ExecutionPhases
    if options.executionPhaseSettings.phases > 1 and not phased:
        raise popart_exception("> 1 execution phases requires VirtualGraphMode::ExecutionPhases")


def check_overlap(model: onnx.ModelProto, flow: DataFlow, options: SessionOptions) -> None:
    strategies = {flow.art(name).exchangeStrategy().value for name in flow.anchors()}
    strategies.update(input_settings(model, protos.EXCHANGE_STRATEGY).values())
    if ExchangeStrategy.OverlapStep in strategies:
        raise popart_exception("ExchangeStrategy::OverlapStep is not yet supported.")
    able = options.enableExplicitMainLoops and options.virtualGraphMode is not VirtualGraphMode.Off
    if strategies - {ExchangeStrategy.JustInTime} and not able:
        raise popart_exception(
            "ExchangeStrategy::OverlapInnerLoop, ExchangeStrategy::OverlapLoops require "
            "SessionOptions::useHostCopyOps, SessionOptions::enableExplicitMainLoops, "
            "VirtualGraphMode::(Manual, Auto, ExecutionPhases) to be enabled."
        )


def check_reductions(graph: onnx.GraphProto) -> None:
    types = protos.declarations(graph)
    for node in (n for n in graph.node if n.op_type.startswith("Reduce") and protos.is_built(n)):
        rank = len(types[node.input[0]].type.tensor_type.shape.dim)
        for axis in (axis for a in node.attribute if a.name == "axes" for axis in a.ints):
            if rank and not -rank <= axis < rank:
                limits = f"[{-rank}, {rank - 1}]"
                raise popart_exception(f"Axis {axis} is out of acceptable range {limits}")


def check_data(streams: Iterable[TensorInfo], flow: DataFlow, options: SessionOptions) -> None:
    if options.syntheticDataMode is not SyntheticDataMode.Off:
        if wide := {info.data_type() for info in streams} & {"INT64", "UINT64", "DOUBLE"}:
            raise popart_exception(f"Can't convert float to DataType {min(wide)}")
    elif options.enablePipelining and not options.useHostCopyOps:
        kinds = {flow.art(name).id() for name in flow.anchors()}
        if AnchorReturnTypeId.EveryN in kinds:
            raise popart_exception("AnchorReturnType::EVERYN is not valid for pipelined models")


def check_virtual_graphs(placements: list[Placement], options: SessionOptions, ipus: int) -> None:
    mode = options.virtualGraphMode
    unplaced = [placement.operator for placement in placements if placement.ipu is None]
    if mode is VirtualGraphMode.Off or not unplaced:
        return
    if len(unplaced) < len(placements):
        raise popart_exception(
            "Either all Ops must have their virtual graph ids set, or none must. "
            f"Ops with no virtual graph id: {', '.join(unplaced)}"
        )
    if mode is VirtualGraphMode.Manual:
        raise popart_exception(
            "SessionOptions flag virtualGraphMode is VirtualGraphMode::Manual, but no Ops have "
            "been annotated with virtual graph information. This is an inconsistent combination. "
        )
    if mode is VirtualGraphMode.Auto and len(placements) < ipus:
        raise popart_exception(
            f"[AutoVirtualGraph] Couldn't find enough splits for {ipus} IPUs. "
            f"The model has only {len(placements)} operators."
        )


def check_pipeline(
    placements: list[Placement], options: SessionOptions, ipus: int, batches: int
) -> None:
    if not options.enablePipelining:
        return
    _check_callees(placements)
    mode, implicit = options.virtualGraphMode, not options.enableExplicitMainLoops
    if implicit and (mode is VirtualGraphMode.Off or ipus == 1):
        raise popart_exception(
            f"Pipelining requires more than 1 IPU (currently {ipus}) and the 'virtualGraphMode' "
            "session option to not be VirtualGraphMode::Off "
            f"(currently VirtualGraphMode::{mode.name})."
        )
    stages = _count_stages(placements) or ipus
    if implicit and batches < stages:
        raise popart_exception(
            "For pipelining, depth (batchesPerStep) must equal at least the number of pipeline "
            f"stages ({stages})"
        )


def _check_callees(placements: list[Placement]) -> None:
    for call in placements:
        for name, members in call.callees.items():
            _check_callees(members)
            for member in members:
                where = f'Op Op({member.operator}) in subgraph "{name}"'
                if member.ipu is None:
                    raise popart_exception(
                        f"{where} does not have a virtual graph id. When pipelining, subgraph ops "
                        "must have a virtual graph id set."
                    )
                if member.ipu != call.ipu:
                    raise popart_exception(
                        f"The virtual graph id ({member.ipu}) for {where} does not match the "
                        f"virtual graph id ({call.ipu}) of the calling op. When pipelining, "
                        "subgraph ops must have a virtual graph id matching the calling op."
                    )


def _count_stages(placements: list[Placement]) -> int:
    """With no stages given, each virtual graph is one."""
    unstaged = [placement.operator for placement in placements if placement.stage is None]
    if len(unstaged) == len(placements):
        return len({placement.ipu for placement in placements} - {None})
    if unstaged:
        raise popart_exception(
            "Only some ops have had their pipeline stage set. Ops missing the pipeline stage:\n  "
            + "\n  ".join(unstaged)
        )
    stages = {placement.stage for placement in placements}
    for stage in stages:
        members = [placement for placement in placements if placement.stage == stage]
        if len({member.ipu for member in members}) > 1:
            raise popart_exception(
                f"Ops {[member.operator for member in members]} have the same pipeline stage "
                f"{stage}, but different virtual graph ids. All ops with the same pipeline stage "
                "must also have the same virtual graph id"
            )
    return len(stages)


def check_fit(placements: list[Placement], options: SessionOptions, device: DeviceInfo) -> None:
    """What PopART finds only when it lays the graph out on the device."""
    replicas, ipus = options.replicatedGraphCount, ipus_per_replica(options, device)
    if replicas > 1 and not options.enableReplicatedGraphs:
        raise popart_exception(
            "enableReplicatedGraphs is false, but replicatedGraphCount > 1. "
            "Either enable replication, or set the replicated graph count to 1"
        )
    if options.virtualGraphMode is VirtualGraphMode.Off:
        # PopART compares the IPUs of one replica here, and never looks at the IO tiles.
        if ipus not in (1, replicas):
            raise popart_exception(
                f"If virtual graphs are disabled, the replicated graph count ({replicas}) needs "
                f"to be equal to the number of IPUs ({ipus})"
            )
        return
    _check_io_tiles(options.numIOTiles, device.tilesPerIPU)
    for placement in placements:
        if placement.ipu is not None and not 0 <= placement.ipu < ipus:
            raise popart_exception(
                f"{placement.operator} has been assigned to an invalid virtual graph "
                f"{placement.ipu}. numIPUs = {ipus}."
            )


def _check_io_tiles(io_tiles: int, tiles: int) -> None:
    if io_tiles <= 0:
        return
    if io_tiles < _MIN_IO_TILES or io_tiles % 2:
        raise popart_exception(
            f"{io_tiles} is an invalid number of IO tiles. "
            f"Number of IO tiles must be an even number and >= {_MIN_IO_TILES}."
        )
    if io_tiles >= tiles:
        raise popart_exception(
            f"Tiles per IPU {tiles} should exceed number of IO tiles {io_tiles}."
        )
