"""What was released is still there. New arguments are optional, and new columns come last."""

import json
from importlib.util import find_spec

import pytest

import cyclecheck
from tests.conftest import ROOT, Project

STORED = sorted((ROOT / "tests" / "formats").glob("interface-*.json"))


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


@pytest.mark.slow
@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_the_released_interface_is_whole(today, path):
    stored = json.loads(path.read_text())
    if not find_spec("torch"):
        stored["columns"].pop("bench.csv", None)
    assert stored["names"].keys() - today["names"].keys() == set()
    called = {name: parameters for name, parameters in stored["names"].items() if parameters}
    assert [n for n, old in called.items() if not still_takes(old, today["names"][n] or [])] == []
    for name, released in stored["sets"].items():
        assert set(released) - set(today["sets"][name]) == set(), name
    for name, released in stored["columns"].items():
        assert today["columns"][name][: len(released)] == released, name


def test_dir_lists_the_public_names():
    assert set(dir(cyclecheck)) == {*cyclecheck.__all__, "__version__"}
