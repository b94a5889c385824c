"""Folding repeated operators, and finding those that run far below the best rate."""

import pytest

from cyclecheck.report.words.profile import report_lines
from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import Profile, by_scope
from cyclecheck.results.rates import shortfalls
from cyclecheck.results.repeats import folded


def product(name, cost, multiply_adds=30_000, size=1000, precision="float32", shapes=""):
    work = {"multiply_adds": multiply_adds, "bytes": size, "precision": precision}
    return Operator(name, "MatMul", shapes, cost, **work)


def copy(name, cost, size):
    return Operator(name, "Add", "", cost, bytes=size)


def profile(*rows):
    return Profile.of(sum(row.cost for row in rows), rows)


def slow(*rows):
    found = shortfalls(profile(*rows))
    return [(each.slow.name, each.best.name, each.work, round(each.gain)) for each in found]


def groups(*rows):
    return [(each.name, len(each.members)) for each in folded(profile(*rows).rows()[:-1])]


def test_layers_fold_unless_their_shapes_differ():
    layers = [product(f"l.{at}/fc2", 1, shapes="2x3") for at in (0, 1, 10)]
    assert groups(*layers, product("l.2/fc2", 1, shapes="3x2")) == [("l.*/fc2", 3), ("l.2/fc2", 1)]


def test_operators_of_one_name_fold():
    assert groups(copy("Add", 1, 8), copy("Add", 1, 8), copy("Add", 1, 16)) == [
        ("Add", 2),
        ("Add#3", 1),
    ]


def test_a_layer_whose_shapes_were_inferred_folds_with_those_whose_were_not():
    layers = [product("l0", 1, shapes="2x3"), product("l1", 1, shapes="?")]
    assert groups(*(each._replace(shapes_met="2x3") for each in layers)) == [("l*", 2)]


def test_a_roll_up_sums_the_work_that_is_known():
    rows = [product("a/x", 1), copy("a/y", 1, 24), Operator("b/z", "Loop", "", 1)]
    assert [(row.multiply_adds, row.bytes) for row in by_scope(rows)] == [
        (30_000, 1024),
        (None, None),
    ]


def test_the_gain_is_what_the_best_rate_would_save():
    assert slow(product("fast", 1000), product("slow", 5000), copy("copy", 100, 1000)) == [
        ("slow", "fast", "multiply_adds", 4000)
    ]


def test_a_product_that_waits_for_its_bytes_is_judged_by_them():
    fast, stream = product("fast", 1000), copy("copy", 5000, 50_000)
    assert slow(fast, stream, product("vector", 5000, size=50_000)) == [
        ("vector", "fast", "multiply_adds", 0)
    ]
    assert slow(fast, stream, product("vector", 15_000, size=50_000)) == [
        ("vector", "copy", "bytes", 10_000)
    ]


@pytest.mark.parametrize(
    "unfair",
    [
        copy("in cache", 100, 10_000),
        product("a sliver", 10, multiply_adds=3000, size=1),
        product("quantized", 1000, multiply_adds=120_000, size=100, precision="uint8"),
    ],
)
def test_what_sets_no_rate(unfair):
    assert slow(product("fine", 1000), copy("large", 10_000, 100_000), unfair) == []


def test_one_disturbed_layer_blames_nobody():
    layers = [product(f"l{at}", cost) for at, cost in enumerate([1000, 9000, 1000])]
    assert slow(product("fast", 1000), copy("copy", 100, 1000), *layers) == []


def test_the_report_folds_and_labels_work_as_work():
    layers = [product(f"l{at}/MatMul", 4000) for at in range(2)]
    rows = [*layers, product("MatMul", 1900, multiply_adds=57_000), copy("Add", 100, 1000)]
    assert [" ".join(line.split()) for line in report_lines(profile(*rows), 2, "cycles")] == [
        "share count operator multiply-adds per count bytes per count",
        "80.0% 8.00k l*/MatMul x2 60.0k 7.50 1.953 KiB 0.25",
        "19.0% 1.90k MatMul 57.0k 30.0 1000 B 0.526",
        "1.0% 100 the other 1 1000 B 10.0",
        "0.0% 0 (unattributed)",
        "by type: MatMul 99%, Add 1%",
        "by scope: l0 40%, l1 40%",
        "work, from shapes and not counted: 117k multiply-adds (11.7 per cycle) and 3.906 KiB "
        "moved (0.4 bytes per cycle)",
        "far below the best rate in this profile, and what that rate would save:",
        "60.0% 6.00k l*/MatMul x2: 7.50 multiply-adds per cycle, against 30.0 in MatMul",
    ]


def test_layers_too_many_for_the_line_of_scopes_are_added_up():
    def scopes(layers):
        rows = [product(f"layer{n}/{part}/MatMul", 100) for n in range(layers) for part in "aab"]
        return next(line for line in report_lines(profile(*rows), 9, "ns") if "by scope" in line)

    assert scopes(2) == "by scope: layer0 50%, layer1 50%"
    assert scopes(6) == "by scope: layer*/a 67%, layer*/b 33%"
