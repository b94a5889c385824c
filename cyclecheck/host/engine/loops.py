"""Putting the loop over batches inside the graph.

A tensor that is returned for every batch is stacked. Any other anchor is carried from one batch to
the next, and so takes the same memory however long the step. What is carried never feeds the user's
graph: every batch sees the data it was given, and no drift to denormals can change its cost.
"""

from __future__ import annotations

import onnx
from onnx.helper import make_graph, make_node

from cyclecheck.host.engine.step import Step
from cyclecheck.host.tensorinfo import TensorInfo, to_onnx

TRIPS = "cyclecheck/trips"


def fed(name: str) -> str:
    """The loop's input for one of the batch's streams."""
    return f"cyclecheck/fed/{name}"


def initial(name: str) -> str:
    """The loop's input for the value that a carried anchor starts from."""
    return f"cyclecheck/initial/{name}"


def returned(name: str) -> str:
    """The loop's output for an anchor."""
    return f"cyclecheck/returned/{name}"


def carried(step: Step) -> list[str]:
    """The anchors that a Scan carries. A Loop carries them all."""
    return [name for name, anchor in step.anchors.items() if anchor.period > 1]


def scan(step: Step) -> onnx.ModelProto:
    """For streamed data: a Scan that takes each batch from the arrays it is fed."""
    states = carried(step)
    stacked = [name for name in step.anchors if name not in states]
    # A Scan takes its length from what it scans, so it needs something.
    streams = {name: s.info for name, s in step.inputs.items()} or {TRIPS: TensorInfo("BOOL", [])}
    body = _body(step, states, stacked)
    body.input.extend(to_onnx(name, info) for name, info in streams.items())
    inputs = [to_onnx(initial(name), step.anchors[name].info) for name in states]
    inputs += [to_onnx(fed(name), info, "batches") for name, info in streams.items()]
    outputs = [to_onnx(returned(name), step.anchors[name].info) for name in states]
    outputs += [to_onnx(returned(name), step.anchors[name].info, "batches") for name in stacked]
    node = make_node(
        "Scan", _names(inputs), _names(outputs), body=body, num_scan_inputs=len(streams)
    )
    return _model(step, node, inputs, outputs)


def loop(step: Step) -> onnx.ModelProto:
    """For synthetic data: a Loop that reads the same inputs in every batch."""
    count, flag = TensorInfo("INT64", []), TensorInfo("BOOL", [])
    body = _body(step, list(step.anchors), [])
    body.input.insert(0, to_onnx("cyclecheck/index", count))
    body.input.insert(1, to_onnx("cyclecheck/go", flag))
    body.output.insert(0, to_onnx("cyclecheck/go", flag))
    starts = [to_onnx(initial(name), anchor.info) for name, anchor in step.anchors.items()]
    outputs = [to_onnx(returned(name), anchor.info) for name, anchor in step.anchors.items()]
    node = make_node("Loop", [TRIPS, "", *_names(starts)], _names(outputs), body=body)
    inputs = [to_onnx(TRIPS, count), *starts, *step.batch.model.graph.input]
    return _model(step, node, inputs, outputs)


def _body(step: Step, states: list[str], stacked: list[str]) -> onnx.GraphProto:
    batch = step.batch.model.graph
    body = onnx.GraphProto(name="batch", node=batch.node, initializer=batch.initializer)
    computed = {name for node in batch.node if node.op_type != "Constant" for name in node.output}
    for name in [*states, *stacked]:
        anchor = step.anchors[name]
        before, after = f"cyclecheck/before/{name}", f"cyclecheck/after/{name}"
        if name in states:
            body.input.append(to_onnx(before, anchor.info))
        if name in states and anchor.summed:
            body.node.append(make_node("Add", [before, name], [after]))
        elif name not in computed:
            body.node.append(make_node("Identity", [name], [after]))
        else:
            after = name
        body.output.append(to_onnx(after, anchor.info))
    return body


def _model(
    step: Step,
    node: onnx.NodeProto,
    inputs: list[onnx.ValueInfoProto],
    outputs: list[onnx.ValueInfoProto],
) -> onnx.ModelProto:
    batch = step.batch.model
    return onnx.ModelProto(
        ir_version=batch.ir_version,
        opset_import=batch.opset_import,
        functions=batch.functions,
        graph=make_graph([node], "step", inputs, outputs),
    )


def _names(values: list[onnx.ValueInfoProto]) -> list[str]:
    return [value.name for value in values]
