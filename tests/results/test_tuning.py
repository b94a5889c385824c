import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from cyclecheck.results.format import decode, encode
from cyclecheck.results.tuning import storable
from cyclecheck.search import Limits
from tests.search.devices import BATCHES, KIB, PAIRS, carrying, tuned, untimed


def test_a_search_is_read_back_as_it_was_stored():
    result = carrying(tuned({**PAIRS, "kind": [np.float16, [1, 2], None]}, Limits(0.005)))
    assert result.tuning.ruled_out
    assert decode(encode(result)).tuning == result.tuning


def test_any_value_can_be_stored():
    values = [np.int64(3), np.float32(0.5), Fraction(1, 4), True, (1, None), float("inf")]
    assert json.dumps(storable({"a": values})) == '{"a": [3, 0.5, 0.25, true, [1, null], "inf"]}'


@pytest.mark.parametrize(
    "damage",
    [
        {"winner": [9]},
        {"ties": [[6]]},
        {"trials": []},
        {"space": {"batch": [1]}},
        {"space": dict.fromkeys("abcdefghijklmnopqrstuvwxyz", BATCHES)},
        {"ruled_out": [[[5], [9]]]},
    ],
)
def test_a_damaged_search_is_refused(damage):
    line = json.loads(encode(carrying(tuned({"batch": BATCHES}))))
    line["tuning"].update(damage)
    with pytest.raises(ValueError, match="no run gives, in tuning"):
        decode(json.dumps(line))


def test_the_table_has_a_row_for_each_setting_in_the_users_order():
    rows = tuned({"batch": (64, 1, 2, 4, 8, 16, 32, 128, 256)}, Limits(0.003)).table()
    assert [row["batch"] for row in rows[:2]] == [64, 1]
    cells = {row["batch"]: list(row.values())[1:5] for row in rows}
    assert cells[8] == ["measured", 325_000, 0.0026, 360 * KIB]
    assert cells[16] == ["over limit", 262_500, 0.0042, 520 * KIB]
    assert cells[32] == ["not tried", None, None, None]
    assert rows[0]["reason"] == "ruled out"


def test_a_name_that_is_also_a_column_loses_neither():
    (row,) = tuned({"seconds": [30]}).table()
    assert (row["arg.seconds"], row["seconds"]) == (30, 0.0026)


@pytest.mark.parametrize("clock", [replace, untimed])
def test_the_frontier_holds_what_nothing_beats_in_both_respects(clock):
    tuning = clock(tuned({"batch": (16, 1, 4), "proportion": (0.1, 0.8)}, exhaustive=True))
    frontier = [tuple(tuning.values(trial.place).values()) for trial in tuning.frontier()]
    assert frontier == [(1, 0.8), (4, 0.8), (16, 0.8)]


def test_a_miss_that_never_ran_can_be_the_nearest_but_carries_nothing():
    space, limits = {"ipus": (1, 2)}, Limits(0.001, 350 * KIB)
    tuning = tuned(space, limits, exhaustive=True)
    assert (tuning.nearest_miss.place, tuning.carrier.place) == ((0,), (1,))
    assert tuned(space, capacity=KIB).carrier is None
