"""The check can fail: it tells a workload that is not linear from those that are."""

import pytest

from cyclecheck import Config, workloads

pytestmark = pytest.mark.requires_ipu


@pytest.mark.parametrize("batches_per_step", [1, 4], ids="bps={}".format)
def test_a_quadratic_workload_is_not_linear(cycle_sweep, batches_per_step):
    # On 4 tiles, since a whole IPU would be idle enough to hide the growth.
    config = Config(batches_per_step=batches_per_step, synthetic_data="zeros", tiles_per_ipu=4)
    sweep = cycle_sweep(workloads.sin_chain, config, size=[50, 100, 200])
    sweep.assert_not_linear()
