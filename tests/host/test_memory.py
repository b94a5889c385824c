import mmap

import pytest

import cyclecheck.host as popart
from cyclecheck.host.engine import memory
from tests.host.sessions import build, exp_graph, replicated

MEBIBYTE = [512, 512]
ZEROS = popart.SyntheticDataMode.Zeros


@pytest.fixture
def _one_gibibyte(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**30)


@pytest.mark.usefixtures("_one_gibibyte")
@pytest.mark.parametrize("method", ["prepareDevice", "initAnchorArrays"])
def test_a_step_that_cannot_fit_is_refused_with_the_sizes(method):
    builder, y = exp_graph(MEBIBYTE)
    sizes = r"768 batches needs 1\.502 GiB .*inputs 768 MiB, anchors 768 MiB.* memory for 1 GiB"
    with pytest.raises(popart.OutOfMemoryException, match=sizes):
        getattr(build(builder, [y], 768), method)()


@pytest.mark.usefixtures("_one_gibibyte")
def test_only_what_a_step_holds_counts_against_it():
    builder, y = exp_graph(MEBIBYTE)
    build(builder, {y: popart.AnchorReturnType("Final")}, 768).prepareDevice()
    build(builder, [y], 10**9, syntheticDataMode=ZEROS).prepareDevice()
    with pytest.raises(popart.OutOfMemoryException, match="one replica's copy 400 MiB"):
        build(builder, [y], 200, ipus=2, **replicated(2)).prepareDevice()


@pytest.mark.parametrize("mode", [popart.SyntheticDataMode.Off, ZEROS])
def test_a_batch_larger_than_any_machine_is_refused(mode):
    builder, y = exp_graph([2**24, 2**24])
    with pytest.raises(popart.OutOfMemoryException, match=r"one batch 2048 TiB.*Use smaller"):
        build(builder, [y], syntheticDataMode=mode).prepareDevice()


def test_synthetic_anchors_beyond_the_address_space_are_refused():
    builder, y = exp_graph(MEBIBYTE)
    with pytest.raises(popart.OutOfMemoryException, match="pass no anchor arrays"):
        build(builder, [y], 2**40, syntheticDataMode=ZEROS).initAnchorArrays()


@pytest.mark.parametrize("batches", [1, 3, 20])
def test_anchors_start_on_a_page_whatever_their_size(batches):
    builder, y = exp_graph([255, 255])
    anchor = build(builder, [y], batches).initAnchorArrays()[y]
    assert anchor.ctypes.data % mmap.PAGESIZE == 0
    assert anchor.flags.writeable
