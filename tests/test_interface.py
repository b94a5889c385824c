"""What was released is still there. New arguments are optional, and new columns come last."""

import json

import pytest

import cyclecheck
from tests.conftest import ROOT, Project

RELEASED = json.loads((ROOT / "tests" / "formats" / "interface-1.json").read_text())


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("interface"))
    return json.loads(project.python(ROOT / "tests" / "interface.py").stdout.str())


def still_takes(released, now):
    def positional(parameters):
        return [each for each in parameters if "KEYWORD_ONLY" not in each]

    in_order = positional(now)[: len(positional(released))] == positional(released)
    optional = all(len(each.split()) > 2 for each in set(now) - set(released))
    return in_order and optional and set(released) <= set(now)


def test_the_released_interface_is_whole(today):
    assert RELEASED["names"].keys() - today["names"].keys() == set()
    called = {name: parameters for name, parameters in RELEASED["names"].items() if parameters}
    assert [n for n, old in called.items() if not still_takes(old, today["names"][n] or [])] == []
    for name, released in RELEASED["sets"].items():
        assert set(released) - set(today["sets"][name]) == set(), name
    for name, released in RELEASED["columns"].items():
        assert today["columns"][name][: len(released)] == released, name


def test_dir_lists_the_public_names():
    assert set(dir(cyclecheck)) == {*cyclecheck.__all__, "__version__"}
