"""The file that `profile --folded` writes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Iterable

from cyclecheck.errors import InputError

if TYPE_CHECKING:
    from cyclecheck.results.profile import Profile


def check(path: Path, inputs: Iterable[str | Path | None]) -> None:
    """Before the measuring, which may take minutes. The file stays as it is."""
    if os.path.realpath(path) in map(os.path.realpath, filter(None, inputs)):
        raise InputError(f"{path} is read by this command. Give --folded another file.")
    try:
        existed = os.path.lexists(path)
        path.open("a").close()
        if not existed:
            path.unlink()
    except OSError as error:
        raise _unwritable(path, error) from None


def write(path: Path, profile: Profile) -> None:
    from cyclecheck.runs.stacks import stacks_of, write_stacks

    try:
        write_stacks(path, stacks_of(profile))
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror}. Give --folded another file.")
