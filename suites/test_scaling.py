"""Cycles grow linearly with batches per step."""

import pytest

from cyclecheck import Config, workloads

pytestmark = pytest.mark.requires_ipu

# The set-up of PopART's own cycle_count_test.py, whose 15% is meant for a device of 4 tiles.
POPARTS_OWN = Config(synthetic_data="zeros", patterns="none", tiles_per_ipu=4)


def test_sin_chain_is_linear(cycle_sweep, sin_chain):
    sweep = cycle_sweep(sin_chain, POPARTS_OWN, batches_per_step=[100, 200, 300])
    sweep.assert_linear(tolerance=0.15)


def test_two_compilations_agree(cycle_session, sin_chain):
    session = cycle_session(sin_chain, POPARTS_OWN, batches_per_step=100)
    session.assert_repeatable(tolerance=0.15)


@pytest.mark.parametrize("workload", [workloads.matmul, workloads.convolution])
def test_linear_on_synthetic_data(cycle_sweep, workload, synthetic_tolerance):
    sweep = cycle_sweep(workload, Config(synthetic_data="normal"), batches_per_step=[10, 20, 30])
    sweep.assert_linear(synthetic_tolerance)


@pytest.mark.parametrize("workload", [workloads.matmul, workloads.convolution])
def test_linear_on_streamed_data(cycle_sweep, workload):
    cycle_sweep(workload, batches_per_step=[10, 20, 30]).assert_linear()
