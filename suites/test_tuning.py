"""A search finds what the hardware is known to favour."""

import pytest

from cyclecheck import Config, workloads

pytestmark = pytest.mark.requires_ipu


def test_long_steps_are_best(cycle_tune):
    """Starting a step has a cost, which its batches share."""
    config = Config(synthetic_data="normal")
    space = {"batches_per_step": [1, 8, 64]}
    tuning = cycle_tune(workloads.matmul, config, space=space, size=16)
    assert tuning.best["batches_per_step"] > 1
