"""Proposed cuts, from counts that are made up."""

import random
from itertools import combinations

import pytest

from cyclecheck.errors import InputError
from cyclecheck.report.words.stages import cut_lines
from cyclecheck.results.cut import SLACK, Links, propose
from cyclecheck.results.inventory import Operator
from cyclecheck.results.partition import even_cut, tidied
from cyclecheck.results.profile import Profile


def loads(counts, edges):
    return [sum(counts[start:end]) for start, end in zip(edges, edges[1:])]


def dearest(counts, edges):
    return max(loads(counts, edges))


def every_cut(length, runs):
    return ([0, *inner, length] for inner in combinations(range(1, length), runs - 1))


def chain(counts, stages, names=None, sizes=()):
    """Operator i makes tensor i from the one before."""
    names = names or [f"op{at}" for at in range(len(counts))]
    rows = [Operator(name, "Sin", "", count) for name, count in zip(names, counts)]
    links = [Links([str(at - 1)], [str(at)], {}) for at in range(len(rows))]
    known = {str(at): size for at, size in enumerate(sizes or [4] * len(rows))}
    return propose(Profile.of(sum(counts), rows), links, known, stages)


def firsts(cut):
    return [stage.first.name for stage in cut.stages]


def test_no_cut_has_a_cheaper_dearest_stage():
    draw = random.Random(0)
    for _ in range(400):
        length = draw.randint(1, 10)
        counts = [draw.randint(0, draw.choice([0, 3, 100, 1000])) for _ in range(length)]
        runs = draw.randint(1, length)
        cuts = list(every_cut(length, runs))
        best = min(dearest(counts, edges) for edges in cuts)
        even = even_cut(counts, runs)
        assert even in cuts
        assert dearest(counts, even) == best

        names = [f"{draw.choice('ab')}{at // 3}/op{at}" for at in range(length)]
        cut = chain(counts, runs, names, [draw.randint(1, 99) for _ in counts])
        edges = [*map(names.index, firsts(cut)), length]
        assert edges in cuts
        assert best <= max(stage.count for stage in cut.stages) <= (1 + SLACK) * best
        assert [stage.count for stage in cut.stages] == loads(counts, edges)
        fewer = every_cut(length, cut.enough - 1) if cut.enough > 1 else []
        assert all(dearest(counts, edges) > best for edges in fewer)
        assert min(dearest(counts, edges) for edges in every_cut(length, cut.enough)) <= best


def test_no_cut_within_the_slack_is_tidier():
    draw = random.Random(1)
    for _ in range(20):
        counts = [draw.randint(5, 15) for _ in range(48)]
        flaws = [(draw.randint(0, 2), draw.randint(0, 99)) for _ in range(49)]
        even = even_cut(counts, 3)
        least, most = min(loads(counts, even)) - 10, dearest(counts, even) + 12
        allowed = [
            edges
            for edges in every_cut(48, 3)
            if all(least <= load <= most for load in loads(counts, edges))
        ]

        def flaws_of(edges, flaws=flaws):
            return tuple(map(sum, zip(*(flaws[edge] for edge in edges))))

        found = tidied(even, counts, flaws, least, most)
        assert found in allowed
        assert flaws_of(found) == min(map(flaws_of, allowed))


@pytest.mark.parametrize(("straggler", "first"), [(2, "b/x"), (5, "a/y")])
def test_a_cut_moves_to_the_end_of_a_scope_only_if_that_costs_little(straggler, first):
    cut = chain([100, straggler, 100 - straggler], 2, ["a/x", "a/y", "b/x"])
    assert firsts(cut) == ["a/x", first]


def test_small_gains_at_several_cuts_do_not_starve_one_stage():
    widths = [*[103] * 7, 79]
    names = [f"layer{layer}/op{at}" for layer, width in enumerate(widths) for at in range(width)]
    assert min(stage.count for stage in chain([1] * 800, 8, names).stages) >= 88


def test_a_cut_moves_to_fewer_bytes_and_otherwise_stays():
    assert firsts(chain([100, 2, 98], 2, sizes=[800, 8, 8])) == ["op0", "op2"]
    assert firsts(chain([100, 2, 98], 2)) == ["op0", "op1"]


def test_beside_an_operator_that_is_too_dear_the_other_stages_are_even():
    cut = chain([*[10] * 12, 100], 4)
    assert [stage.count for stage in cut.stages] == [40, 40, 40, 100]
    text = "\n".join(cut_lines(cut, "ipu-cycles", on_host=False))
    assert "op12 (Sin) alone is 45%, so stages cannot be equal" in text
    assert "--stages 3 would be as fast" in text
    assert "host" not in text
    assert chain([10] * 12, 4).too_dear is None


def test_a_size_that_is_unknown_is_never_called_zero():
    rows = [Operator(name, "Sin", "", 5) for name in "ab"]
    links = [Links(["x"], ["y"], {}), Links(["y"], ["z"], {})]
    cut = propose(Profile.of(10, rows), links, {}, 2)
    assert cut.stages[0].record()["sends"] == [{"name": "y", "bytes": None, "source": 0}]
    assert "sends an unknown size: y" in "\n".join(cut_lines(cut, "ns", on_host=True))
    with pytest.raises(InputError, match="Ask for 2 or fewer"):
        propose(Profile.of(10, rows), links, {}, 3)
