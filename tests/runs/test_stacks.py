"""Folded stacks."""

from dataclasses import replace

from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import Profile
from cyclecheck.runs.stacks import stacks_of, stacks_of_results
from tests.report.test_causes import result_of


def rows(costs):
    return [Operator(name, "Add", "", cost) for name, cost in costs.items()]


def test_any_name_is_one_harmless_frame():
    profile = Profile.of(10, rows({"a;b/c 12": 3, "x\ny//\ud800": 4, "free": 0}))
    assert list(stacks_of(profile)) == ["a:b;c_12 3", r"x\ny;_;\ud800 4", "(unattributed) 3"]


def test_no_count_is_negative():
    assert list(stacks_of(Profile.of(5, rows({"a": 7})))) == ["a 7"]


def test_several_profiles_have_a_root_each():
    result = result_of(rows({"a/b": 7}), total=7)
    assert list(stacks_of_results([result])) == ["a;b 7"]
    ends = tuple(replace(result.profiles[0], point=x) for x in (1, 8))
    stacks = [each.split(";", 1) for each in stacks_of_results([replace(result, profiles=ends)])]
    assert [rest for _, rest in stacks] == ["a;b 7", "a;b 7"]
    assert [root.rpartition("=")[2] for root, _ in stacks] == ["1", "8"]
