"""What tile memory takes on trust, because pva and Poplar's compiler are closed.

A failure here says that cyclecheck is wrong about memory on this SDK: see docs/ipu.md.
"""

import pytest

from cyclecheck import Config, Session, TorchModel, workloads
from cyclecheck.devices.ipu import OfflineIpu
from cyclecheck.errors import DoesNotFit

pytestmark = [pytest.mark.requires_ipu, pytest.mark.ipu_only(reason="it is a fact about Poplar")]

SYNTHETIC = Config(batches_per_step=20, synthetic_data="zeros")
TILE_BYTES = {"ipu1": 256 * 1024, "ipu2": 624 * 1024, "ipu21": 624 * 1024}


@pytest.fixture
def measure(cycle_device, tmp_path):
    """Sessions of their own, with a report or without, whatever this run's flags and cache."""

    def measure(workload=workloads.matmul, *, report=True, cache="cache", **keywords):
        device = cycle_device.with_memory() if report else "ipu"
        keywords.update(device=device, cache_dir=tmp_path / cache)
        with Session(workload, SYNTHETIC, **keywords) as session:
            session.run()
        return session

    return measure


def origin(session):
    return session.results()[0].origin


def test_a_graph_profile_changes_no_count(measure):
    without = measure(report=False, cache="other", size=1024).read()
    assert measure(size=1024).read() == pytest.approx(without, rel=0.001)


def test_compiling_again_gives_the_same_memory(measure):
    assert measure().memory().peak == measure(cache="other").memory().peak


def test_a_report_lists_the_tiles_of_each_ipu_and_their_capacity(measure):
    session = measure(workloads.encoder, ipus=2)
    memory, device = session.memory(), origin(session).fingerprint
    assert list(memory.tiles.groupby("ipu").size()) == [device["tiles"]] * 2
    assert memory.capacity == TILE_BYTES[device["architecture"]]


def test_what_runs_is_within_capacity_with_its_gaps(measure):
    measure(size=2048).assert_fits()


def test_what_does_not_fit_leaves_a_report_with_a_tile_over_capacity(measure):
    with pytest.raises(DoesNotFit) as caught:
        measure(size=1024, tiles_per_ipu=4)
    assert caught.value.footprint.headroom < 0


def test_the_variables_of_a_tile_have_names(measure):
    names = {variable.name for variable in measure(size=2048).memory().largest}
    assert names - {"unnamed"}


def test_a_cached_executable_runs_without_its_report(measure):
    compiled, cached = measure(), measure()
    assert cached.results()[0].compile_seconds == (None,)
    assert cached.read() == pytest.approx(compiled.read(), rel=0.001)


def test_an_offline_device_gives_the_memory_of_hardware(measure, tmp_path):
    real = measure(size=1024)
    offline = OfflineIpu(origin(real).fingerprint["architecture"], gateway_mode=False).with_memory()
    with Session(workloads.matmul, SYNTHETIC, device=offline, size=1024, cache_dir=tmp_path) as s:
        assert s.memory().peak == pytest.approx(real.memory().peak, rel=0.005)


def test_poptorch_takes_next_to_no_memory_for_its_counter(measure):
    pytest.importorskip("poptorch")
    torch = pytest.importorskip("torch")
    model = TorchModel(torch.nn.Linear(1024, 1024), torch.ones(1024, 1024))
    uncounted = measure(model, report=False, cache="other").memory()  # so it is compiled offline
    assert uncounted.peak == pytest.approx(measure(model).memory().peak, rel=0.005)
