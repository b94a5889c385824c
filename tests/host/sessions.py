"""Small graphs and sessions, built through PopART's API."""

import numpy as np
import onnx

import cyclecheck.host as popart
from cyclecheck.host.engine import protos

BOTH_COUNTERS = {
    "instrumentWithHardwareCycleCounter": True,
    "hardwareInstrumentations": {popart.Instrumentation.Outer, popart.Instrumentation.Inner},
}


def replicated(replicas):
    return {"enableReplicatedGraphs": True, "replicatedGraphCount": replicas}


def build(builder, anchors, batches=1, *, ipus=1, device=None, **options):
    settings = popart.SessionOptions()
    for name, value in options.items():
        setattr(settings, name, value)
    device = device or popart.DeviceManager().acquireAvailableDevice(ipus)
    model = builder if isinstance(builder, bytes) else builder.getModelProto()
    return popart.InferenceSession(
        model, popart.DataFlow(batches, anchors), device, userOptions=settings
    )


def foreign(builder):
    """The same model as another tool would write it, without the Builder's mark on each node."""
    model = onnx.load_from_string(builder.getModelProto())
    for node in filter(protos.is_built, protos.walk(model.graph.node)):
        node.attribute.remove(next(a for a in node.attribute if a.name == protos.DEBUG_ID))
    return model.SerializeToString()


def run(session, inputs):
    session.prepareDevice()
    anchors = session.initAnchorArrays()
    session.run(popart.PyStepIO(inputs, anchors))
    return anchors


def exp_graph(shape=(2,)):
    builder = popart.Builder()
    x = builder.addInputTensor("FLOAT", list(shape), "x")
    return builder, builder.aiOnnx.exp([x])


def exp_session(batches=1, **options):
    builder, y = exp_graph()
    return build(builder, [y], batches, **options)


def ones(*shape):
    return np.ones(shape, np.float32)
