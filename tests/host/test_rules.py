"""The host refuses what PopART refuses, at the same point."""

import pytest

import cyclecheck.host as popart
from tests.host.sessions import build, exp_graph, exp_session, ones, replicated, run

AUTO = {"virtualGraphMode": popart.VirtualGraphMode.Auto}
MANUAL = {"virtualGraphMode": popart.VirtualGraphMode.Manual}
PIPELINED = {**MANUAL, "enablePipelining": True}
EXPLICIT = {"useHostCopyOps": True, "enableExplicitMainLoops": True}
OVERLAP = (popart.TileSet.IO, popart.ExchangeStrategy.OverlapInnerLoop)


def refused(message):
    return pytest.raises(popart.popart_exception, match=message)


def chain(*placements, batches=4, **options):
    """A session of one `sin` for each `(ipu, stage)`."""
    builder = popart.Builder()
    y = builder.addInputTensor("FLOAT", [], "x")
    for ipu, stage in placements:
        y = builder.aiOnnx.sin([y])
        if ipu is not None:
            builder.virtualGraph(y, ipu)
        if stage is not None:
            builder.pipelineStage(y, stage)
    return build(builder, [y], batches, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({**replicated(3), "ipus": 4}, "must be divisible by the replication factor"),
        (replicated(2), "must be divisible by the replication factor"),
        ({"accumulationFactor": 2}, "enableGradientAccumulation is false"),
        ({"enableGradientAccumulation": True}, "only available when training"),
        ({"enableExplicitMainLoops": True}, "requires useHostCopyOps"),
        (MANUAL, "no Ops have been annotated"),
        ({**AUTO, "ipus": 2}, "find enough splits for 2 IPUs"),
        ({**AUTO, "enablePipelining": True}, "Pipelining requires more than 1 IPU"),
        ({"enablePipelining": True, "ipus": 2}, "currently VirtualGraphMode::Off"),
    ],
)
def test_refused_when_built(options, message):
    with refused(message):
        exp_session(4, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicatedGraphCount": 2, "ipus": 2}, "enableReplicatedGraphs is false"),
        ({"ipus": 2}, "If virtual graphs are disabled"),
        ({**AUTO, "numIOTiles": 30}, "^30 is an invalid number of IO tiles"),
        ({**AUTO, "numIOTiles": 33}, "^33 is an invalid number of IO tiles"),
        ({**AUTO, "numIOTiles": 1472}, "should exceed number of IO tiles"),
    ],
)
def test_refused_when_prepared(options, message):
    session = exp_session(**options)
    with refused(message):
        session.prepareDevice()


@pytest.mark.parametrize("options", [{"numIOTiles": 3}, {**AUTO, "numIOTiles": 32}])
def test_io_tiles_pass_if_valid_or_without_virtual_graphs(options):
    exp_session(**options).prepareDevice()


@pytest.mark.parametrize(
    ("placements", "options", "message"),
    [
        ([(0, None), (None, None)], MANUAL, "^Either all Ops must"),
        ([(0, None), (2, None)], MANUAL, "invalid virtual graph 2. numIPUs = 2"),
        ([(0, 0), (1, None)], PIPELINED, "Only some ops have had their pipeline stage set"),
        ([(0, 0), (1, 0)], PIPELINED, "same pipeline stage 0, but different virtual graph ids"),
        ([(0, 0), (1, 1), (0, 2)], {**PIPELINED, "batches": 2}, r"pipeline stages \(3\)"),
        ([(0, None), (1, None)], {**PIPELINED, "batches": 1}, r"pipeline stages \(2\)"),
    ],
)
def test_refused_placements(placements, options, message):
    with refused(message):
        chain(*placements, ipus=2, **options).prepareDevice()


def test_a_pipeline_as_deep_as_its_step_runs():
    run(chain((0, 0), (1, 1), batches=2, ipus=2, **PIPELINED), {"x": ones(2)})


def test_annotations_are_ignored_without_virtual_graphs():
    chain((5, None), (None, 1)).prepareDevice()


def test_a_constant_needs_no_annotation():
    builder, y = exp_graph()
    y2 = builder.reshape_const(builder.aiOnnx, [y], [1, 2])
    builder.virtualGraph(y, 0)
    builder.virtualGraph(y2, 0)
    build(builder, [y2], **MANUAL).prepareDevice()


@pytest.mark.parametrize("where", ["input", "anchor"])
def test_overlap_needs_explicit_loops_and_virtual_graphs(where):
    builder = popart.Builder()
    settings = popart.InputSettings(*OVERLAP if where == "input" else ())
    y = builder.aiOnnx.exp([builder.addInputTensor(popart.TensorInfo("FLOAT", []), settings, "x")])
    anchors = {y: popart.AnchorReturnType("All", *OVERLAP if where == "anchor" else ())}
    for options in (AUTO, EXPLICIT):
        with refused("OverlapLoops require"):
            build(builder, anchors, 3, **options)
    run(build(builder, anchors, 3, numIOTiles=32, **AUTO, **EXPLICIT), {"x": ones(3)})


def test_overlapping_whole_steps_is_refused():
    builder, y = exp_graph()
    art = popart.AnchorReturnType("All", popart.TileSet.IO, popart.ExchangeStrategy.OverlapStep)
    with refused("not yet supported"):
        build(builder, {y: art}, **AUTO, **EXPLICIT)


def test_synthetic_data_cannot_run_with_host_copy_ops():
    session = exp_session(useHostCopyOps=True, syntheticDataMode=popart.SyntheticDataMode.Zeros)
    with pytest.raises(popart.poplar_runtime_error, match="never connects"):
        run(session, {})


@pytest.mark.parametrize(
    ("anchors", "message"),
    [([], "must specify an anchor"), (["y"], "`y' not in Ir Tensors"), (["x"], "were pruned")],
)
def test_refused_anchors(anchors, message):
    with refused(message):
        build(exp_graph()[0], anchors)


def test_no_patterns_needs_the_runtime_asserts_off():
    builder, y = exp_graph()
    arguments = builder.getModelProto(), popart.DataFlow(1, [y]), popart.DeviceInfo()
    patterns = popart.Patterns(popart.PatternsLevel.NoPatterns)
    with refused("must be enabled"):
        popart.InferenceSession(*arguments, patterns=patterns)
    popart.InferenceSession(*arguments, patterns=patterns.enableRuntimeAsserts(False))
    popart.InferenceSession(*arguments, patterns=popart.Patterns(popart.PatternsLevel.Minimal))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: popart.AnchorReturnType("Some"), "Invalid anchor return type ID supplied: Some"),
        (lambda: popart.AnchorReturnType("EveryN"), "Must specify return period"),
        (lambda: popart.AnchorReturnType("EveryN", 0), "greater than zero"),
        (lambda: popart.AnchorReturnType("All", 2), "should not be supplied"),
        (lambda: popart.DataFlow(0, []), "greater than zero"),
        (lambda: popart.DataFlow(2, ["y"], popart.AnchorReturnType("EveryN", 3)), "must be <="),
        (lambda: popart.DataFlow(4, ["y"], popart.AnchorReturnType("EveryN", 3)), "a factor"),
        (lambda: popart.Patterns(["Inplace"]), "Unknown pattern Inplace"),
    ],
)
def test_refused_values(make, message):
    with refused(message):
        make()


@pytest.mark.parametrize(
    "use",
    [
        lambda: popart.TrainingSession(optimizer=popart.ConstSGD(0.1)),
        lambda: popart.Adam({}).learningRates(),
        lambda: popart.Builder().aiGraphcore.ctcloss(["x"]),
        lambda: popart.reservedAccl1Prefix(),
        lambda: popart.reservedSpecificLearningRatePrefix(),
        lambda: exp_session().getReport(),
        lambda: popart.TensorInfo("FLOAT8_143", [1]),
    ],
)
def test_the_rest_of_popart_needs_the_sdk(use):
    with pytest.raises(popart.NeedsPoplarSdk, match="needs the Poplar SDK") as error:
        use()
    assert not isinstance(error.value, popart.popart_exception)


def test_a_misspelt_name_is_not_blamed_on_the_sdk():
    assert not hasattr(popart, "reservedGradeintPrefix")


@pytest.mark.parametrize("axis", [-3, 2])
def test_an_axis_to_reduce_must_exist(axis):
    builder, y = exp_graph([2, 3])
    y = builder.aiOnnx.reducemax([y], axes=[0, axis])
    with refused(rf"Axis {axis} is out of acceptable range \[-2, 1\]"):
        build(builder, [y])


def test_synthetic_data_has_no_64_bit_types():
    builder = popart.Builder()
    y = builder.aiOnnx.abs([builder.addInputTensor("INT64", [2])])
    with refused("Can't convert float to DataType INT64"):
        build(builder, [y], syntheticDataMode=popart.SyntheticDataMode.Zeros)


def test_a_pipeline_cannot_return_every_nth_batch():
    builder, y = exp_graph()
    anchors = {builder.aiOnnx.sin([y]): popart.AnchorReturnType("EveryN", 2)}
    with refused("EVERYN is not valid for pipelined models"):
        build(builder, anchors, 4, ipus=2, enablePipelining=True, **AUTO)
