"""Filling and draining a pipeline is overhead; each batch in between costs the same."""

import pytest

from cyclecheck import Config

pytestmark = pytest.mark.requires_ipu


@pytest.mark.parametrize("stages", [2, 4], ids="stages={}".format)
def test_a_full_pipeline_is_linear(cycle_sweep, sin_chain, stages):
    config = Config(pipelining=True)
    sweep = cycle_sweep(sin_chain, config, stages=stages, batches_per_step=[20, 80, 140])
    sweep.assert_linear()
