"""A small transformer encoder scales as its arithmetic says."""

from functools import partial

import pytest

from cyclecheck import Config, workloads

pytestmark = pytest.mark.requires_ipu


@pytest.fixture
def tolerance(on_ipu):
    """On a CPU, two sessions of one encoder can count 20% apart for as long as they live."""
    return 0.15 if on_ipu else 0.3


@pytest.mark.parametrize("layers", [1, 3, 6], ids="layers={}".format)
def test_encoder_batches(cycle_sweep, layers, tolerance, on_ipu):
    """The cost of starting a step is shared among its batches."""
    config = Config(synthetic_data="normal", items_per_batch=32)  # tokens
    encoder = partial(workloads.encoder, tokens=32, layers=layers)
    sweep = cycle_sweep(encoder, config, batches_per_step=[1, 4, 16])
    sweep.assert_linear(tolerance)
    sweep.assert_memory_at_most("312 KiB" if on_ipu else "2 MiB")  # on an IPU, half of a tile


@pytest.mark.parametrize("heads", [1, 4], ids="heads={}".format)
def test_encoder_attention(cycle_sweep, heads, tolerance):
    """Each token passes through the dense layers once, and attends to every other."""
    # On 64 tiles, since a whole IPU would be idle enough to hide the growth.
    config = Config(synthetic_data="normal", tiles_per_ipu=64)
    encoder = partial(workloads.encoder, layers=1, heads=heads)
    sweep = cycle_sweep(encoder, config, tokens=[16, 64, 192, 512])
    sweep.assert_scaling("linear+quadratic", tolerance)


@pytest.mark.ipu_only(reason="the host counts one replica")
def test_encoder_replicas(cycle_sweep):
    """With no host streams to share, each replica does a full share of the work."""
    config = Config(batches_per_step=100, synthetic_data="normal", items_per_batch=32)
    encoder = partial(workloads.encoder, tokens=32)
    cycle_sweep(encoder, config, replicas=[1, 2, 4]).assert_efficiency(0.9)
