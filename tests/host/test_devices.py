import pytest

import cyclecheck.host as popart
from tests.host.sessions import BOTH_COUNTERS, exp_session, ones, run

manager = popart.DeviceManager()
ON_DEMAND = popart.DeviceConnectionType.OnDemand


def step(session):
    session.run(popart.PyStepIO({"x": ones(2)}, session.initAnchorArrays()))


@pytest.mark.parametrize("ipus", [1, 2, 64])
def test_a_device_is_never_busy(ipus):
    first, second = manager.acquireAvailableDevice(ipus), manager.acquireAvailableDevice(ipus, 4)
    assert (first.isAttached, first.numIpus, first.tilesPerIPU) == (True, ipus, 1472)
    assert (second.isAttached, second.tilesPerIpu) == (True, 4)
    [listed] = manager.enumerateDevices(numIpus=ipus)
    assert not listed.isAttached
    assert manager.acquireDeviceById(listed.id).numIpus == ipus


def test_too_many_ipus_are_absent_and_three_are_an_error():
    assert manager.enumerateDevices(numIpus=128) == []
    assert manager.tryAcquireAvailableDevice(128) is None
    with pytest.raises(popart.popart_exception, match="Failed to acquire device with 128 IPUs"):
        manager.acquireAvailableDevice(128)
    with pytest.raises(popart.popart_exception, match="must be a power of two"):
        manager.tryAcquireAvailableDevice(3)


def test_the_first_parameter_of_enumerate_is_not_the_count():
    with pytest.raises(TypeError):
        manager.enumerateDevices(2)


def test_nothing_claims_to_be_an_ipu():
    assert manager.acquireAvailableDevice().ipuVersion == "host"
    assert "cyclecheck.host" in popart.versionString()


def test_on_demand_attaches_at_load_and_with_detaches():
    with manager.acquireAvailableDevice(connectionType=ON_DEMAND) as device:
        session = exp_session(device=device)
        session.prepareDevice(loadEngine=False)
        assert not device.isAttached
        session.loadEngineAndConnectStreams()
        assert device.isAttached
    assert not device.isAttached


def test_a_detached_device_runs_nothing_until_it_is_attached_again():
    device = manager.acquireAvailableDevice()
    session = exp_session(device=device, **BOTH_COUNTERS)
    run(session, {"x": ones(2)})
    device.detach()
    with pytest.raises(popart.popart_runtime_error, match="before detaching"):
        session.getCycleCount()
    with pytest.raises(popart.poplar_runtime_error, match="not attached"):
        step(session)
    device.attach()
    session.loadEngineAndConnectStreams()
    step(session)
    assert session.getCycleCount() > 0


def test_sessions_take_turns_and_only_the_loaded_one_has_counts():
    device = manager.acquireAvailableDevice()
    first, second = (exp_session(device=device, **BOTH_COUNTERS) for _ in range(2))
    run(first, {"x": ones(2)})
    run(second, {"x": ones(2)})
    first.weightsFromHost()
    for session in (first, second):
        with pytest.raises(popart.popart_runtime_error, match="loading another session"):
            session.getCycleCount()
    step(first)
    assert first.getCycleCount() > 0


def test_a_session_must_be_prepared():
    with pytest.raises(popart.popart_runtime_error, match=r"prepare\(\) must be called before"):
        step(exp_session())
    with pytest.raises(popart.popart_runtime_error, match="forget to call prepareDevice"):
        exp_session().loadEngineAndConnectStreams()


def test_an_offline_device_compiles_and_does_nothing_else():
    device = manager.createOfflineIPUDevice({"numIPUs": 1, "ipuVersion": "ipu2"})
    session = exp_session(device=device)
    session.prepareDevice(loadEngine=False)
    for call in (session.prepareDevice, lambda: step(session), device.attach, device.detach):
        with pytest.raises(popart.popart_exception, match=r"[Oo]ffline"):
            call()


def test_an_unknown_device_option_is_refused():
    with pytest.raises(popart.popart_exception, match="Invalid option `numIpus'"):
        manager.createIpuModelDevice({"numIpus": 2})
