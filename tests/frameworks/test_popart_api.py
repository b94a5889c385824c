"""The host's options stand in for PopART's, so they are held to the SDK's names and types."""

import json
from pathlib import Path

import pytest

from cyclecheck import Config, host
from cyclecheck.config.tables import _POPART_FIELDS
from cyclecheck.frameworks.popart import option_names

API = json.loads(Path(__file__).with_name("popart_api.json").read_text())
SCALARS = {"bool": False, "int": 1, "float": 0.5, "str": "text"}


@pytest.mark.parametrize("name", API["classes"])
def test_the_options_have_the_sdks_names_types_and_defaults(name):
    settings, declared = getattr(host, name)(), API["classes"][name]
    public = {option for option in declared if not option.startswith("_")}
    assert set(option_names(settings)) - {"_enableRngStateManagement"} == public
    for option, (kind, default) in declared.items():
        value = getattr(settings, option)
        if isinstance(default, dict) and "expr" in default:
            default = eval(default["expr"], dict(vars(host)))
        assert (list(value) if default == [] else value) == default, option
        if kind in SCALARS or kind in API["enums"]:
            assert type(value).__name__ == kind, option
            with pytest.raises(TypeError):
                setattr(settings, option, 1 if kind == "str" else "text")


def test_the_enums_have_the_sdks_members():
    for name, members in API["enums"].items():
        ours = getattr(host, name).__members__
        assert ours.keys() == members.keys(), name
        assert all(value in (None, ours[member]) for member, value in members.items()), name


def test_the_table_takes_every_plain_option_of_the_sdk():
    for option, (kind, _) in API["classes"]["SessionOptions"].items():
        value = list(API["enums"][kind])[-1] if kind in API["enums"] else SCALARS.get(kind)
        if value is not None and option not in _POPART_FIELDS:
            found = getattr(Config(popart={option: value}).to_popart(), option)
            assert getattr(found, "name", found) == value
