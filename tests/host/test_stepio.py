import numpy as np
import pytest

import cyclecheck.host as popart
from tests.host.sessions import build, exp_session, ones, replicated, run


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        ({"x": ones(6)}, None, "input elements for Tensor x. Expected 12, but received 6"),
        (None, {"Exp:0": ones(6)}, "output elements for Tensor Exp:0. Expected 12"),
        ({}, None, "No tensor x provided in PyStepIO's inputs"),
        (None, {}, "No tensor Exp:0 provided in PyStepIO's outputs"),
        ({"x": np.ones(12)}, None, "User provided : DOUBLE and expected : FLOAT"),
        (None, {"Exp:0": np.ones(12, np.int8)}, "User provided : INT8 and expected : FLOAT"),
        ({"x": ones(12), "Exp:0": ones(12)}, None, "not registered as one of the inputs"),
        (None, {"Exp:0": np.frombuffer(bytes(48), np.float32)}, "read-only"),
    ],
)
def test_refused_arrays(inputs, outputs, message):
    session = exp_session(3, ipus=2, **replicated(2))
    session.prepareDevice()
    inputs = {"x": ones(12)} if inputs is None else inputs
    outputs = session.initAnchorArrays() if outputs is None else outputs
    with pytest.raises(popart.popart_runtime_error, match=message):
        session.run(popart.PyStepIO(inputs, outputs))


def test_a_short_anchor_is_never_written_past_its_end():
    session = exp_session(3)
    run(session, {"x": ones(6)})
    stepio = popart.PyStepIO({"x": ones(6)}, {"Exp:0": ones(2)})
    stepio.enableRuntimeAsserts(False)
    with pytest.raises(popart.popart_runtime_error, match="Expected 6, but received 2"):
        session.run(stepio)


def test_with_synthetic_data_what_is_supplied_is_still_counted():
    session = exp_session(3, syntheticDataMode=popart.SyntheticDataMode.Zeros)
    with pytest.raises(popart.popart_runtime_error, match="Expected 6, but received 2"):
        run(session, {"x": ones(2)})


def test_without_asserts_a_short_input_is_read_round_and_round():
    session = exp_session(3)
    session.prepareDevice()
    anchors = session.initAnchorArrays()
    stepio = popart.PyStepIO({"x": np.array([0, -np.inf], np.float32)}, anchors)
    stepio.enableRuntimeAsserts(False)
    session.run(stepio)
    np.testing.assert_allclose(anchors["Exp:0"], [[1, 0]] * 3, atol=1e-6)


def test_arrays_must_be_contiguous():
    with pytest.raises(popart.popart_exception, match="input array for tensor 'x'"):
        popart.PyStepIO({"x": ones(2, 3).T}, {})
    with pytest.raises(popart.popart_exception, match="output array for tensor 'y'"):
        popart.PyStepIO({}, {"y": ones(4)[::2]})


def test_int64_is_narrowed_and_each_run_reads_the_array_afresh():
    builder = popart.Builder()
    x = builder.addInputTensor("INT32", [2])
    y = builder.aiOnnx.neg([x])
    session = build(builder, [y])
    session.prepareDevice()
    data, anchors = np.array([1, 2], np.int64), session.initAnchorArrays()
    stepio = popart.PyStepIO({x: data}, anchors)
    session.run(stepio)
    data += 10
    session.run(stepio)
    assert anchors[y].tolist() == [-11, -12]
