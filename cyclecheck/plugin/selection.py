"""Which tests are ours, and what their markers say."""

from __future__ import annotations

import os
import shlex

import pytest

from cyclecheck.errors import Inconclusive, InputError, NoMemory, TooFewIpus, Unsuited

MARKERS = (
    "requires_ipu: counts cycles, on an IPU or else on the host",
    "ipu_only(reason): a claim that only an IPU can settle",
    "cycle_threshold(share): the rise over the baseline that fails this test, such as 0.005",
)
SET_ASIDE = (Inconclusive, NoMemory, TooFewIpus, Unsuited)  # each skips the test that raises it
_COMPILING = {"cycle_session", "cycle_sweep", "cycle_tune"}
_FIXTURES = {*_COMPILING, "cycle_device", "cycle_record"}


def our_fixtures(item: pytest.Item) -> set[str]:
    return _FIXTURES.intersection(getattr(item, "fixturenames", ()))


def is_ours(item: pytest.Item) -> bool:
    marked = any(marker.name in ("requires_ipu", "ipu_only") for marker in item.iter_markers())
    return marked or bool(our_fixtures(item))


def compiles(item: pytest.Item) -> bool:
    return bool(our_fixtures(item) & _COMPILING)


def needs_device(item: pytest.Item) -> bool:
    """Of our tests, only one that just records its own verdicts does without."""
    only_records = our_fixtures(item) == {"cycle_record"} and ipu_only_reason(item) is None
    return is_ours(item) and not only_records


def ipu_only_reason(item: pytest.Item) -> str | None:
    marker = item.get_closest_marker("ipu_only")
    if marker is None:
        return None
    given = [*marker.args, *marker.kwargs.values()]
    return str(given[0]) if given else "the host cannot settle this claim"


def threshold(item: pytest.Item) -> float | None:
    marker = item.get_closest_marker("cycle_threshold")
    if marker is None:
        return None
    given = [*marker.args, *marker.kwargs.values()]
    if len(given) != 1 or not isinstance(given[0], (int, float)) or not 0 <= given[0] < 100:
        raise InputError(f"cycle_threshold takes one share, such as 0.005 for 0.5%; got {given}.")
    return float(given[0])


def name_of(item: pytest.Item) -> str:
    """The node id, without the group that some versions of xdist add to it."""
    return f"{item.parent.nodeid}::{item.name}" if item.parent else item.name


def selection_of(config: pytest.Config) -> str | None:
    """Equal for runs that ask for the same tests. None where an earlier run decides which."""
    if any(config.getoption(name, None) for name in ("lf", "stepwise")):
        return None

    def from_root(argument: str) -> str:
        path, colons, node = argument.partition("::")
        return os.path.relpath(config.invocation_params.dir / path, config.rootpath) + colons + node

    words = sorted({from_root(str(argument)) for argument in config.args})
    for flag, name in (("-m", "markexpr"), ("-k", "keyword")):
        if expression := " ".join(config.getoption(name).split()):
            words += [flag, expression]
    for name in ("deselect", "ignore", "ignore_glob"):
        given = config.getoption(name, None) or ()
        words += sorted(f"--{name}={from_root(each)}" for each in given)
    return shlex.join(words)
