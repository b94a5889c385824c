"""The encoder's memory grows as its weights and its activations do."""

from functools import partial

import pytest

from cyclecheck import workloads

pytestmark = pytest.mark.requires_ipu


def test_each_layer_adds_as_much_memory(cycle_sweep):
    """Wide enough for the weights to outweigh the code, on every tile of an IPU."""
    encoder = partial(workloads.encoder, tokens=32, width=256)
    cycle_sweep(encoder, layers=[2, 4, 6]).assert_linear(tolerance=0.3, counter="memory")


def test_attention_outgrows_a_line(cycle_sweep):
    """The scores have an element for each pair of tokens."""
    encoder = partial(workloads.encoder, layers=1, heads=4)
    cycle_sweep(encoder, tokens=[64, 512, 1024]).assert_not_linear(counter="memory")


@pytest.mark.ipu_only(reason="the host has no tiles")
def test_the_encoder_leaves_room_to_grow(cycle_session):
    cycle_session(workloads.encoder, tokens=512, layers=6).assert_fits(headroom=0.2)
