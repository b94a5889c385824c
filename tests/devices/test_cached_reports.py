"""A profiled sweep on an IPU whose clock reads idle: compiled once, and then from the cache."""

import pytest

from tests.torch_extra import need_torch

POPART = """
    def sweeps():
        yield workloads.matmul, {"batches_per_step": [1, 2, 3]}
        yield workloads.sin_chain, {"depth": [1, 2, 3]}
"""
POPTORCH = """
    import torch
    from cyclecheck import TorchModel

    def relu(rows=2):
        return TorchModel(torch.nn.ReLU(), torch.ones(rows, 1472))

    def sweeps():
        yield relu, {"batches_per_step": [1, 2, 3]}
        yield relu, {"rows": [4, 8, 12]}
"""
TWICE = """
    @pytest.mark.parametrize("night", [1, 2])
    @pytest.mark.parametrize(("workload", "points"), list(sweeps()))
    def test_profiled(cycle_sweep, workload, points, night):
        cycle_sweep(workload, Config(profile_dir="profiles", cache_dir="cache"), **points).judge()
"""


@pytest.mark.parametrize("sweeps", [POPART, POPTORCH], ids=["popart", "poptorch"])
def test_each_point_gets_its_own_report_back_and_asks_for_the_rate_once(ipu_project, sweeps):
    if sweeps == POPTORCH:
        need_torch()
    ipu_project.env["DOUBLE_CLOCK"] = "20MHz"
    ipu_project.write_tests(sweeps + TWICE)
    ipu_project.pytest().assert_outcomes(passed=4)

    assert len(ipu_project.events("compile")) == 6
    assert len(list(ipu_project.path.glob("profiles/*/profile.pop"))) == 6
    assert len(ipu_project.events("inventory")) == 12
    results = ipu_project.runs()[0].results
    assert [result.origin.machine.get("clock_mhz") for result in results] == [None] * 4
