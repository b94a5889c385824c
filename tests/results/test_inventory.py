"""Naming operators, finding them again in another version of a graph, and storing them."""

import json
import random

import pytest

from cyclecheck.errors import InputError
from cyclecheck.gate.entry import entry_of
from cyclecheck.gate.file import merge_entries, read_entries
from cyclecheck.results.format import decode, encode
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.inventory import MOST_BYTES, Operator, pack, paired, unpack
from cyclecheck.results.origin import Origin
from cyclecheck.results.profile import Profile, by_scope, growth_lines
from cyclecheck.results.result import Result


def numbered(*steps):
    """As an exporter names them."""
    return [Operator(f"n{i}", *step.split()) for i, step in enumerate(steps)]


def changes(old, new):
    return [(p.change, p.latest.name) for p in paired(old, new) if p.change]


def result_with(operators, digest="a", **parts):
    origin = Origin("ipu", "ipu", "ipu-cycles", graph_digest=digest, inventory=pack(operators))
    return Result.of_rounds(SeriesId("model"), origin, [{0: 100}] * 3, **parts)


def test_an_insertion_leaves_later_operators_unchanged_however_they_are_numbered():
    steps = ["MatMul 8x8", "Relu 8x8"] * 20
    edited = [*steps[:7], "MatMul 8x8", *steps[7:]]
    assert changes(numbered(*steps), numbered(*edited)) in ([("new", "n6")], [("new", "n7")])
    edited = [*steps[:6], "MatMul 8x4", "Relu 8x4", *steps[6:]]
    assert changes(numbered(*steps), numbered(*edited)) == [("new", "n6"), ("new", "n7")]


def test_names_decide_between_operators_that_are_alike():
    old = [Operator(name, "Conv", "8") for name in ("conv1", "conv2", "conv3")]
    assert changes(old, [old[0], old[2]]) == [("removed", "conv2")]


def test_operators_that_only_moved_are_unchanged():
    old = numbered("Sin 8", "Cos 8", "Exp 8")
    assert changes(old, old[::-1]) == []


def blocks(**widths):
    return [
        Operator(f"{scope}/{kind}", kind, shapes)
        for scope, width in widths.items()
        for kind, shapes in (("Linear", f"{width}x128"), ("ReLU", ""), ("Conv", f"128x{width}"))
    ]


def test_renumbered_scopes_are_not_blamed_for_an_insertion():
    old = blocks(n0=32, n1=64, n2=128)
    new = [Operator("n0", "LayerNorm", "128"), *blocks(n1=32, n2=64, n3=128)]
    assert changes(old, new) == [("new", "n0")]
    assert [pair.old for pair in paired(old, new)] == [None, *old]


def test_a_renamed_scope_keeps_its_operators():
    new = [*blocks(after=8), Operator("Tanh", "Tanh", "8")]
    assert changes(blocks(before=8), new) == [("new", "Tanh")]
    assert {change for change, _ in changes(blocks(before=8), blocks(after=16))} == {"reshaped"}


def test_scopes_that_changed_places_are_unchanged():
    assert changes(blocks(n0=8, n1=16), blocks(n1=16, n0=8)) == []
    old = [Operator("a/Sin", "Sin", "8"), Operator("a/Cos", "Cos", "8")]
    assert changes(old, numbered("Cos 8", "Sin 8")) == []


def test_a_scope_is_not_taken_for_the_next_when_it_grows_to_that_size():
    old, new = blocks(stem=8, body=16, head=32), blocks(stem=16, body=32, head=64)
    assert all(pair.old.name == pair.new.name for pair in paired(old, new))


def test_every_name_is_unique_and_the_users_own_are_kept():
    names = ["Add", "Add", "Add#2", "Add"]
    operators = unpack(pack(Operator(name, "Add", "") for name in names))
    assert [each.name for each in operators] == ["Add", "Add#3", "Add#2", "Add#4"]


def test_a_baseline_file_gains_one_line_for_one_operator(tmp_path):
    path, operators = tmp_path / "baseline.json", [Operator("Sin", "Sin", "8 -> 8")] * 30
    merge_entries(path, [entry_of(result_with(operators))])
    before = path.read_text().splitlines()
    entry = entry_of(result_with([Operator("Cos", "Cos", "8 -> 8"), *operators]))
    merge_entries(path, [entry])
    after = path.read_text().splitlines()
    after.remove('   ["Cos", "Cos", "8 -> 8"],')
    assert after == before
    assert read_entries(path)[0].inventory == entry.inventory


def test_five_thousand_operators_of_any_sizes_fit_the_bound(tmp_path):
    size, operators = random.Random(0).randrange, []
    for i in range(5000):
        m, k, n = (size(1, 4096) for _ in range(3))
        name = f"encoder/layer.{i // 50}/MatMul_{i % 50}"
        operators.append(
            Operator(name, "MatMul", f"{m}x{k}, {k}x{n} -> {m}x{n}" if i % 5 == 0 else "8")
        )
    path = tmp_path / "baseline.json"
    merge_entries(path, [entry_of(result_with(operators))])
    assert path.stat().st_size < MOST_BYTES
    kept = unpack(read_entries(path)[0].inventory)
    assert changes(kept, operators[:99] + operators[100:]) == [("removed", operators[99].name)]


def test_a_damaged_inventory_is_refused(tmp_path):
    result, path = result_with(numbered("Sin 8")), tmp_path / "baseline.json"
    with pytest.raises(ValueError, match="damaged list of operators"):
        decode(json.dumps({**json.loads(encode(result)), "inventory": "AAAA"}))
    merge_entries(path, [entry_of(result)])
    path.write_text(path.read_text().replace('"Sin", ', ""))
    with pytest.raises(InputError, match="entry 1"):
        read_entries(path)


def profile(total, point=None, **costs):
    rows = [
        Operator(name.replace("_", "/"), name.split("_")[-1], "", n) for name, n in costs.items()
    ]
    return Profile(total, pack(rows), point)


def test_a_stored_result_keeps_its_profiles():
    line = encode(result_with(numbered("Sin 8"), profiles=(profile(10, Sin=9),)))
    assert decode(line).profiles == (profile(10, Sin=9),)


def test_scopes_hold_all_within_them_and_nothing_is_scaled():
    rows = by_scope(profile(100, a_b_Sin=10, a_Cos=20, Exp=30).rows())
    assert {row.name: row.cost for row in rows} == {
        "a": 30,
        "a/b": 10,
        "(no scope)": 30,
        "(unattributed)": 40,
    }


def test_a_modules_own_cost_lies_within_its_scope():
    rows = by_scope(profile(100, Net=1, a=10, a_b=20, a_b_fc=30, head=39).rows()[:-1])
    assert {row.name: row.cost for row in rows} == {"a": 60, "a/b": 50, "(no scope)": 40}


def test_a_baseline_keeps_a_profiles_costs_and_not_its_work():
    row = Operator("MatMul", "MatMul", "2x2, 2x2 -> 2x2", 9, None, multiply_adds=8, bytes=48)
    entry = entry_of(result_with(numbered("Sin 8"), profiles=(Profile.of(10, [row]),)))
    assert entry.inventory == pack([row[:4]])


def test_a_sweep_that_adds_operators_is_judged_by_type():
    first = profile(20, 1, a_Sin=10, a_Cos=10)
    last = profile(70, 2, a_Sin=10, a_Cos=10, b_Sin=10, b_Cos=40)
    _, *named = growth_lines(first, last, allowed=2, tolerance=0.15)
    assert [line.split() for line in named] == [["+30.0", "Cos", "5x"]]
