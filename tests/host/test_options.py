import pytest

import cyclecheck.host as popart
from tests.host.sessions import exp_graph, ones, run


def test_an_unknown_option_can_be_neither_read_nor_set():
    options = popart.SessionOptions()
    for settings in (options, options.executionPhaseSettings):
        assert not hasattr(settings, "numIoTiles")
        with pytest.raises(AttributeError, match="numIoTiles"):
            settings.numIoTiles = 32


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("numIOTiles", 32.0),
        ("enablePipelining", "yes"),
        ("syntheticDataMode", 1),
        ("syntheticDataMode", popart.VirtualGraphMode.Manual),
        ("hardwareInstrumentations", [popart.Instrumentation.Inner]),
        ("engineOptions", {"debug.instrument": True}),
        ("customCodelets", "one.cpp"),
    ],
)
def test_a_value_of_the_wrong_type_is_refused(name, value):
    with pytest.raises(TypeError, match=name):
        setattr(popart.SessionOptions(), name, value)


def test_only_assignment_changes_a_container():
    options = popart.SessionOptions()
    options.hardwareInstrumentations.add(popart.Instrumentation.Inner)
    options.bufferingDepthMap["x"] = 2
    options.engineOptions["kept"] = "1"
    options.engineOptions.update(lost="1")
    options.engineOptions.pop("kept")
    assert options.hardwareInstrumentations == {popart.Instrumentation.Outer}
    assert options.bufferingDepthMap == {}
    assert options.engineOptions == {"kept": "1"}


def test_nested_settings_are_live_and_never_shared():
    options, settings = popart.SessionOptions(), popart.TensorLocationSettings()
    options.weightTensorLocationSettings = settings
    options.weightTensorLocationSettings.location.storage = popart.TensorStorage.OffChip
    off_chip = popart.TensorLocationSettings(popart.TensorStorage.OffChip)
    assert options.weightTensorLocationSettings == off_chip != settings
    assert popart.SessionOptions().weightTensorLocationSettings == settings


def test_a_deprecated_name_reaches_the_same_option():
    options = popart.SessionOptions()
    options.defaultPrefetchBufferingDepth = 3
    assert options.defaultBufferingDepth == 3


def test_a_cache_folder_in_the_environment_switches_caching_on(monkeypatch):
    monkeypatch.delenv("POPXL_CACHE_DIR", raising=False)
    monkeypatch.setenv("POPART_CACHE_DIR", "cache")
    options = popart.SessionOptions()
    assert (options.enableEngineCaching, options.cachePath) == (True, "cache")


def test_a_session_copies_its_options_and_its_data_flow():
    builder, y = exp_graph()
    options, flow = popart.SessionOptions(), popart.DataFlow(2, [y])
    device = popart.DeviceManager().createCpuDevice()
    session = popart.InferenceSession(builder.getModelProto(), flow, device, userOptions=options)
    options.replicatedGraphCount = 2
    flow.setBatchesPerStep(5)
    assert run(session, {"x": ones(4)})[y].shape == (2, 2)
    assert session.dataFlow.batchesPerStep() == 2


def test_patterns_are_switched_by_level_name_or_attribute():
    patterns = popart.Patterns(popart.PatternsLevel.Minimal)
    assert (patterns.MatMulOp, patterns.InPlace) == (True, False)
    patterns.InPlace = True
    assert patterns.enablePattern("MatMulOp", False).isPatternEnabled("InPlace")
    assert not patterns.MatMulOp
    assert not popart.Patterns().isPatternEnabled("TiedGather")
    assert repr(popart.Patterns(["PadSum"])) == "PadSum"
