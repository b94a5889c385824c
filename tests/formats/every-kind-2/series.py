"""The runs beside this file came from it, with NIGHT set to 1, 2 and 3: never edit it."""

import os

import pytest

from cyclecheck import Config, check_scaling, workloads

EDITED = os.environ.get("NIGHT") != "1"
SLOWDOWN = float(os.environ.get("DOUBLE_SLOWDOWN", "1"))
POINTS = [100, 200, 300]


def blocks(builder, count):
    x = builder.addInputTensor("FLOAT", [128, 128])
    for index in range(count):
        with builder.nameScope(f"block{index}"):
            x = builder.aiOnnx.relu([builder.aiOnnx.matmul([x, x])])
    return x


def growing(builder):
    return blocks(builder, 3 if EDITED else 2)


def test_linear(cycle_sweep):
    config = Config(counters={"outer", "inner"}, items_per_batch=8)
    sweep = cycle_sweep(blocks, config, count=1, batches_per_step=POINTS)
    sweep.assert_linear()
    sweep.assert_scaling("constant", counter="inner_ipu_0")


def test_control(cycle_sweep):
    sweep = cycle_sweep(workloads.matmul, batches_per_step=10, size=[64, 128, 256])
    sweep.assert_not_linear()


def test_replicas(cycle_sweep):
    cycle_sweep(blocks, count=1, batches_per_step=10, replicas=[1, 2, 4]).assert_efficiency(0.9)


def test_comparison(cycle_session):
    small = cycle_session(blocks, count=1, batches_per_step=10, name="small")
    small.run()
    small.assert_cheaper_than(cycle_session(blocks, count=2, batches_per_step=10))


@pytest.mark.parametrize("count", [1, 2], ids=["blocks: 1", "blocks: 2"])
def test_count(cycle_session, count):
    cycle_session(blocks, count=count, batches_per_step=10).run()


def test_recorded(cycle_record):
    verdict = check_scaling(lambda n: SLOWDOWN * (700 + 30 * n), POINTS)
    cycle_record(verdict, name="mine", parameter="rows", unit="cycles").require()


@pytest.mark.xfail(reason="it is linear", strict=True)
def test_expected_failure(cycle_sweep):
    cycle_sweep(blocks, count=1, batches_per_step=POINTS).assert_scaling("constant")


def test_regression_that_stands(cycle_sweep):
    cycle_sweep(growing, batches_per_step=POINTS).assert_linear()


def test_regression_accepted(cycle_session):
    cycle_session(growing, batches_per_step=10).run()


def test_points_changed(cycle_sweep):
    points = [100, 200, 400] if EDITED else POINTS
    cycle_sweep(blocks, count=1, batches_per_step=points).assert_linear()


def test_series_gone(cycle_session):
    cycle_session(blocks, count=1, batches_per_step=10, name="kept").run()
    if not EDITED:
        cycle_session(blocks, count=2, batches_per_step=10, name="dropped").run()
