"""Two profiles in shared rounds. The probes are made up, so that the truth is known."""

from contextlib import nullcontext
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from cyclecheck import InputError
from cyclecheck.clocks import CPU, EXACT, IPU
from cyclecheck.profilers.exports import as_modules
from cyclecheck.profilers.probe import Counts
from cyclecheck.profilers.together import Contender, count_together
from cyclecheck.report.words.causes import conclusion
from cyclecheck.report.words.profile_change import lines
from cyclecheck.results.cause import Cause, Part, cause_of
from cyclecheck.results.inventory import Operator, Pair
from cyclecheck.results.profile import by_scope, by_type

NOISY, STEADY = SimpleNamespace(drift=CPU, kind="host"), SimpleNamespace(drift=EXACT, kind="host")


class Machine:
    """Its speed halves in spells, and each count has noise of its own."""

    def __init__(self, noise=0.05):
        self.rng, self.noise, self.samples = np.random.default_rng(0), noise, count()

    def count(self, costs):
        pace = 2 if self.noise and next(self.samples) // 14 % 2 else 1
        return pace * np.array(costs) * (1 + self.rng.exponential(self.noise, len(costs)))


class Probe:
    def __init__(self, machine, costs, luck):
        self.machine, self.costs, self.luck, self.rounds = machine, costs, luck, []

    def sample(self):
        costs = list(self.costs.values())
        self.rounds.append(self.luck * self.machine.count([sum(costs), *costs]))

    def finish(self):
        return Counts([Operator(n, n.split("/")[-1], "8") for n in self.costs], self.rounds)


def model(layers=10):
    costs = {"MatMul": 900_000, "Add": 100_000}
    return {f"layer{n}/{kind}": cost for n in range(layers) for kind, cost in costs.items()}


def compared(old, new, device=NOISY, lucks=()):
    """`lucks` slow the first builds of the new side."""
    machine, lucks = Machine(0.05 if device is NOISY else 0), iter(lucks)
    return count_together(
        Contender(lambda: nullcontext(Probe(machine, old, 1)), False),
        Contender(lambda: nullcontext(Probe(machine, new, next(lucks, 1))), False),
        device,
    )


def said(change):
    return [" ".join(line.split()) for line in lines("m", change, "host", "ns")]


def names(moves):
    return [move.pair.latest.name for move in moves if move.changed]


@pytest.mark.parametrize("lucks", [[], [1.4]])
def test_a_model_against_itself_is_unchanged_even_if_one_build_is_slow(lucks):
    change = compared(model(), model(), lucks=lucks)
    assert not change.changed
    assert change.interval[0] < 0 < change.interval[1] < 0.15
    assert not names(change.of_operators())
    headline, graph, advice = said(change)
    assert headline.startswith("m: no change beyond noise (-")
    assert graph == "the graph has the same operators and shapes"
    assert "--cycle-clock=instructions" in advice


def test_new_layers_are_named_and_no_others():
    change = compared(model(), model(13))
    assert change.changed
    assert change.interval[0] < 0.3 < change.interval[1]
    assert change.size == pytest.approx(0.3, abs=0.03)
    assert sorted(names(change.of_groups(by_scope))) == ["layer10", "layer11", "layer12"]
    assert names(change.of_groups(by_type)) == ["MatMul", "Add"]
    assert sorted(part.name for part in change.cause(12).parts) == ["layer10", "layer11", "layer12"]


def test_an_operator_that_became_dearer_is_named():
    change = compared(model(), {**model(), "layer3/MatMul": 3_000_000})
    assert names(change.of_operators()) == ["layer3/MatMul"]
    assert said(change)[1].endswith(" layer3/MatMul")


def test_a_new_operator_is_named_though_the_batch_hides_it_in_noise():
    change = compared(model(), {**model(), "head/Tanh": 150_000})
    assert not change.changed
    assert names(change.of_operators()) == ["head/Tanh"]


def test_a_new_layer_is_named_though_its_scope_hides_it_in_noise():
    old = {f"net/{name}": count for name, count in model().items()}
    change = compared(old, {**old, "net/head/Tanh": 150_000})
    assert "net" not in names(change.of_groups(by_scope))
    assert [part.name for part in change.cause(12).parts] == ["net/head/Tanh"]


def test_an_untouched_scope_that_is_within_noise_is_not_searched_for_flukes():
    def pair(name, then, now):
        return Pair(then and Operator(name, "Add", "8", then), Operator(name, "Add", "8", now))

    pairs = [pair("new/Add", None, 1000), pair("old/a", 900, 700), pair("old/b", 900, 880)]
    cause = cause_of(pairs, "edited", costs=True, is_real=lambda some: len(some) == 1)
    assert [part.name for part in cause.parts] == ["new/Add"]


def test_a_rest_that_is_left_out_as_noise_is_called_so():
    part = Part("head", "", 2, {"new": 2}, 1000)
    cause = Cause("edited", (part,), other_edits=3, other_rise=200, rest_is_noise=True)
    assert conclusion(cause) == "3 more operators changed; the rest is within noise"


def test_an_exact_clock_sees_a_small_change():
    change = compared(model(), {**model(), "layer3/Add": 130_000}, STEADY)
    assert said(change) == [
        "m: 10,000,000 to 10,030,000 ns per batch, +0.30% (+0.19% to +0.40%)",
        "+30.0 µs layer3/Add",
        "the rest is unchanged; the graph has the same operators and shapes",
        "by type: Add +30.0 µs",
    ]
    assert not compared(model(), {**model(), "layer3/Add": 105_000}, STEADY).changed


def test_a_few_hundred_instructions_are_no_change_however_small_the_model():
    assert not compared({"Relu": 2347}, {"Relu": 2351}, STEADY).changed
    old = {f"block/{n}/Add": 5000 for n in range(20)}
    change = compared(old, {**dict.fromkeys(old, 4760), "head/Tanh": 7750}, STEADY)
    assert names(change.of_operators()) == ["head/Tanh"]
    assert names(change.of_groups(by_scope)) == ["head"]
    assert names(change.of_groups(by_type)) == ["Tanh"]


def test_on_an_ipu_an_operator_is_named_though_streamed_data_hides_it_in_the_batch():
    def streamed(cycles, seed):
        waits = np.random.default_rng(seed).exponential(5000, 10)
        counts = Counts([Operator("Conv", "Conv", "8")], [[cycles + n, cycles] for n in waits])
        probe = SimpleNamespace(sample=list, finish=lambda: counts)
        return Contender(lambda: nullcontext(probe), False)

    ipu = SimpleNamespace(drift=IPU, kind="ipu")
    change = count_together(streamed(10_000, 0), streamed(10_200, 1), ipu)
    assert not change.changed
    assert names(change.of_operators()) == ["Conv"]


def test_what_was_removed_has_no_count_and_the_changes_add_up():
    change = compared(model(3), model(2), STEADY)
    rows = [move.record() for move in change.of_operators()]
    assert (rows[0]["name"], rows[0]["count"], rows[0]["change"]) == ("layer2/MatMul", 0, -900_000)
    assert sum(row["change"] for row in rows) == change.rise == -1_000_000


MODULES = ["Net", "stem", "layer1", "layer1/0", "layer1/0/relu", "heads", "heads/a", "relu"]


@pytest.mark.parametrize(
    ("node", "owner"),
    [
        ("stem/Conv", "stem"),
        ("Add", "Net"),
        ("layer1/0/relu/Relu", "layer1/0/relu"),
        ("layer1/layer1.0/Add", "layer1/0"),
        ("layer1/layer1.0/relu_1/Relu", "layer1/0/relu"),
        ("relu_2/Relu", "relu"),
        ("a/Gemm", "heads/a"),
        ("wrapper/stem/Conv", "stem"),
    ],
)
def test_an_exported_node_goes_to_its_module(node, owner):
    graph = Counts([Operator("stem/Pad", "Pad", ""), Operator(node, "Op", "")], [[9, 0, 7]])
    profile = as_modules(graph, [Operator(name, "M", "") for name in MODULES]).lowest()
    assert {row.name: row.cost for row in profile.rows() if row.cost} == {
        owner: 7,
        "(unattributed)": 2,
    }


def test_a_scripted_layer_is_listed_where_its_export_has_a_count():
    def contender(operators, counts, is_module):
        probe = SimpleNamespace(sample=list, finish=lambda: Counts(operators, [counts]))
        return Contender(lambda: nullcontext(probe), is_module)

    layers = [Operator("Net", "Script", ""), Operator("fc", "Script", "", scripted=True)]
    export = contender([Operator("fc/Gemm", "Gemm", "")], [7000, 7000], False)
    change = count_together(export, contender(layers, [9000, 9000, 0], True), STEADY)
    rows = [move.record() for move in change.of_operators()]
    assert [(row["name"], row["change"]) for row in rows[:2]] == [("Net", 9000), ("fc", -7000)]


def test_a_graph_that_names_no_module_is_refused():
    with pytest.raises(InputError, match="No scope of the graph is named after a submodule"):
        as_modules(
            Counts([Operator("n", "Op", "")], [[1, 1]]), [Operator(n, "M", "") for n in "ab"]
        )
