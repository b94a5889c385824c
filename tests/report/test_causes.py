"""What a regression says of its cause."""

import random
from dataclasses import replace

import pytest

from cyclecheck.gate.accept import accept
from cyclecheck.report.terminal.gate import Accepting, regression_lines
from cyclecheck.results.format import decode, encode
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.inventory import Operator, bounded, pack
from cyclecheck.results.profile import Profile
from cyclecheck.results.result import Result
from tests.gate.nights import IPU, History
from tests.gate.test_rule import gate

HINT = "--cycle-profile, here and in the baseline, gives each operator's cost"
SUBJECT = SeriesId("encoder", arguments={"heads": 4})


def layer(number, cost=1000):
    parts = ("attention/MatMul", "attention/Softmax", "expand/MatMul", "expand/Relu", "Add")
    return [Operator(f"encoder/layer{number}/{p}", p.split("/")[-1], "8", cost) for p in parts]


def encoder(layers, cost=1000):
    stack = [each for number in range(layers) for each in layer(number, cost)]
    return [Operator("embed/Gather", "Gather", "8", 500), *stack]


def edited(operators, name, **changes):
    return [each._replace(**changes) if name in each.name else each for each in operators]


def result_of(operators, profiled=True, total=None, subject=SUBJECT, digest=None):
    total = total or sum(each.cost for each in operators)
    inventory = pack(each._replace(cost=None) for each in operators)
    origin = replace(IPU, graph_digest=digest or inventory[-20:], inventory=bounded(inventory))
    profiles = (Profile.of(total, operators),) if profiled else ()
    return Result.of_rounds(subject, origin, [{0: total}] * 3, test="a", profiles=profiles)


def message(old, new):
    stored = decode(encode(replace(new, gate=gate(old, new))))
    return list(regression_lines([stored], Accepting()))


def causes(old, new, **keywords):
    lines = message(result_of(old, **keywords), result_of(new, **keywords))[1:-1]
    return [" ".join(line.split()) for line in lines]


def test_a_new_layer_is_one_line_and_the_size_is_given_once():
    new = result_of(encoder(3))
    assert message(result_of(encoder(2)), new) == [
        "encoder[heads=4] regressed: 10.5k to 15.5k ipu-cycles per batch, +47.6%",
        "  +5.00k   encoder/layer2   new, 5 operators",
        "  the rest is unchanged",
        f"Baseline: run monday. If you meant this, run `cyclecheck accept last -k {new.key[:8]}`.",
    ]


def test_without_profiles_a_new_layer_is_one_line_too():
    assert causes(encoder(2), encoder(3), profiled=False) == [
        "encoder/layer2 new, 5 operators",
        HINT,
    ]


def test_new_layers_keep_their_numbers_unless_they_are_many():
    assert causes(encoder(2), encoder(4))[:2] == [
        "+5.00k encoder/layer2 new, 5 operators",
        "+5.00k encoder/layer3 new, 5 operators",
    ]
    assert causes(encoder(2), encoder(8))[0] == "+30.0k encoder/layer* x6 new, 30 operators"


def test_single_operators_are_named_however_deep_they_lie():
    dearer = edited(encoder(4), "layer0/attention/Softmax", cost=2000)
    dearer = edited(dearer, "layer3/expand/MatMul", cost=4000, shapes="32")
    assert causes(encoder(4), dearer) == [
        "+3.00k encoder/layer3/expand/MatMul reshaped (8) to (32)",
        "+1.00k encoder/layer0/attention/Softmax",
        "the rest is unchanged",
    ]


def test_a_scope_in_which_all_moved_is_named_whole():
    assert causes(encoder(4), edited(encoder(4), "layer1", cost=2000), digest="d") == [
        "+5.00k encoder/layer1 5 operators",
        "the rest is unchanged; the graph is the same",
    ]


def test_layers_that_all_moved_alike_are_named_once():
    dearer = causes(encoder(4), encoder(4, 1100), digest="d")
    assert dearer[0] == "+2.00k encoder/layer* x4 20 operators"
    old = [Operator("Sin", "Sin", "8", 1000)]
    new = [*old, *(Operator(f"n{n}", "Cos", "8", 100) for n in range(10))]
    assert causes(old, new)[0] == "+1.00k n* (Cos) x10 new"


def test_a_scope_whose_operators_were_replaced_shows_its_net_change():
    def model(*kinds):
        return [
            Operator(f"layer.{n}/{scope}/{kind}", kind, scope, cost)
            for n in range(3)
            for scope, within in (("dense", kinds), ("norm", [("Div", 100)]))
            for kind, cost in within
        ]

    assert causes(model(("MatMulInteger", 300), ("Cast", 200)), model(("MatMul", 900))) == [
        "+1.20k layer.*/dense x3 3 new and 6 removed of 9 operators",
        "the rest is unchanged",
    ]


def test_an_operator_that_was_swapped_for_another_is_named_with_it():
    def model(kind, cost):
        return [
            Operator("mlp/Gemm", "Gemm", "8", 900),
            Operator(f"mlp/{kind}", kind, "8", cost),
        ]

    assert causes(model("Relu", 200), model("Gelu", 700))[:2] == [
        "+700 mlp/Gelu new",
        "-200 mlp/Relu removed",
    ]


def test_a_new_layer_is_not_folded_into_those_that_were_reshaped():
    wider = [row._replace(shapes=f"2x{row.shapes}") for row in encoder(3, 2000)]
    assert causes(encoder(2), wider)[:2] == [
        "+10.0k encoder/layer* x2 reshaped, 10 operators",
        "+10.0k encoder/layer2 new, 5 operators",
    ]


def test_numbered_operators_of_different_shapes_each_show_their_own():
    def model(width):
        return [Operator(f"fc{n}/Gemm", "Gemm", f"{n}x{width}", 100 * width) for n in (1, 2)]

    assert causes(model(4), model(8))[:2] == [
        "+400 fc1/Gemm reshaped (1x4) to (1x8)",
        "+400 fc2/Gemm reshaped (2x4) to (2x8)",
    ]


def test_the_first_operator_of_a_name_is_folded_with_the_others():
    old, new = ([Operator("block/Add", "Add", "8", cost)] * 3 for cost in (100, 300))
    assert causes(old, new)[0] == "+600 block/Add x3"


def test_a_graph_with_no_scopes_still_fits_in_six_lines():
    old = [Operator("Sin", "Sin", "8", 1000)]
    new = [*old, *(Operator(f"n{n}", "Cos", str(n), 100 + n) for n in range(10))]
    assert causes(old, new) == [
        *(f"+{100 + n} n{n} (Cos) new" for n in (9, 8, 7)),
        "+721 the rest 7 operators changed",
    ]


def test_what_is_new_and_removed_comes_before_what_is_reshaped_and_stays_text():
    old = [Operator("n0", "MatMul", "8", 10), Operator("n1", "Relu", "8", 10)]
    new = [Operator("n0", "MatMul", "16", 20), Operator("a\x1b[2J\nb", "Tanh", "16", 20)]
    assert causes(old, new, profiled=False) == [
        "a\\x1b[2J\\nb (Tanh) new",
        "n1 (Relu) removed",
        "n0 (MatMul) reshaped (8) to (16)",
        HINT,
    ]


def test_a_very_long_name_does_not_pad_the_others():
    old = [Operator("Sin", "Sin", "", 100)]
    new = [*old, Operator("Cos", "Cos", "", 300), Operator("x" * 300, "x", "", 100)]
    assert message(result_of(old), result_of(new))[1] == "  +300   Cos   new"


@pytest.mark.parametrize(
    ("old", "subject", "words"),
    [
        ({}, SUBJECT, "the graph is the same"),
        ({"graph_digest": "other"}, SUBJECT, "but a weight, attribute or name is not"),
        ({"graph_digest": None, "inventory": None}, SUBJECT, "the baseline has none"),
        ({}, replace(SUBJECT, framework="poptorch"), "the code of forward are not compared"),
    ],
)
def test_a_graph_is_called_the_same_only_as_far_as_it_was_compared(old, subject, words):
    before, after = (result_of(encoder(1), False, total, subject) for total in (1000, 2000))
    assert words in message(replace(before, origin=replace(before.origin, **old)), after)[1]


@pytest.fixture(scope="module")
def huge():
    size = random.Random(0).randrange
    operators = [Operator(f"stem/{size(10**15)}", "Add", f"{size(10**15)}", 1) for _ in range(4000)]
    assert result_of(operators).origin.inventory is None
    return operators


def test_a_graph_too_large_for_an_inventory_has_a_cause_by_its_profiles(huge, tmp_path):
    history, file = History(tmp_path / "runs"), tmp_path / "baseline.json"
    accept(history.store(result_of(huge)).name, history.path, file=file)
    for baseline in ("last", "last", file):  # a run, a memo and a file
        (found,) = history.night(result_of([*huge, *layer(0)]), baseline=baseline)
        assert [(p.name, p.rise) for p in found.finding.cause.parts] == [("encoder", 5000)]


def test_without_profiles_it_has_a_reason(huge):
    (reason,) = causes(huge, [*huge, *layer(0)], profiled=False)
    assert "too large for an inventory" in reason
    assert reason.endswith(HINT)


def test_operators_are_not_compared_across_sizes():
    def swept(cost, *points):
        last = result_of(encoder(points[-1], cost))
        rounds = [{x: cost * x for x in points}] * 3
        subject = SeriesId("encoder", parameter="layers")
        return Result.of_rounds(subject, last.origin, rounds, profiles=last.profiles)

    assert "end at different points" in message(swept(1000, 1, 2, 3), swept(2000, 1, 2, 4))[-2]
