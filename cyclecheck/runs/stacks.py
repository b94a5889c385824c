"""Profiles as folded stacks, `scope;scope;operator count`, for speedscope and flame graphs."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Iterator, Sequence

from cyclecheck.results.profile import Profile, cost
from cyclecheck.results.result import Result
from cyclecheck.results.text import printable
from cyclecheck.scaling.wording import format_point

# A semicolon ends a frame, and what follows a space may be read as a count.
_HARMLESS = str.maketrans("; ", ":_")


def stacks_of(profile: Profile, roots: Sequence[str] = ()) -> Iterator[str]:
    """A stack cannot take away, so parts that exceed the batch are left to exceed it."""
    for row in profile.rows():
        if cost(row) > 0:
            frames = [*roots, *row.name.split("/")]
            yield f"{';'.join(map(_frame, frames))} {cost(row)}"


def stacks_of_results(results: Sequence[Result]) -> Iterator[str]:
    """If there are several profiles, each is under a frame that names its series and point."""
    profiles = [(result, profile) for result in results for profile in result.profiles]
    for result, profile in profiles:
        yield from stacks_of(profile, [_root(result, profile)] if len(profiles) > 1 else [])


def write_stacks(path: Path, stacks: Iterable[str]) -> None:
    path.write_text("".join(f"{stack}\n" for stack in stacks), encoding="utf-8")


def _root(result: Result, profile: Profile) -> str:
    test = result.test.rpartition("::")[2]
    if profile.point is None:
        return f"{test}:{result.slug}"
    return f"{test}:{result.slug}:{result.subject.parameter}={format_point(profile.point)}"


def _frame(name: str) -> str:
    return printable(name).translate(_HARMLESS) or "_"
