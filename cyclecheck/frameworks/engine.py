"""Poplar's engine options, which every framework passes on."""

from __future__ import annotations

import json
import os
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from cyclecheck.config import ConfigFields
from cyclecheck.errors import InputError

VARIABLE = "POPLAR_ENGINE_OPTIONS"
_PROFILE_SWITCHES = (
    "autoReport.all",
    "autoReport.outputGraphProfile",
    "autoReport.outputExecutionProfile",
)
# These make no profile by themselves, but add the instrumentation that one needs.
_INSTRUMENTS = (
    "debug.instrument",
    "debug.instrumentCompute",
    "debug.instrumentControlFlow",
    "debug.instrumentExternalExchange",
)
_SYSTEM_TRACE = "PVTI_OPTIONS"
PROFILE_FOLDER = "autoReport.directory"


def requested_options(config: ConfigFields) -> dict[str, str]:
    """The options to hand to the framework."""
    options = dict(config.engine_options)
    if config.profile_dir is not None:
        options["autoReport.all"] = "true"
        options[PROFILE_FOLDER] = str(Path(config.profile_dir).absolute())
    return options


def expects_report(config: ConfigFields) -> bool:
    return has_report_switch(requested_options(config))


def has_report_switch(options: Mapping[str, str]) -> bool:
    """PopART looks for a report, and caches it, if it was given a switch, whatever its value."""
    return any(key in options for key in _PROFILE_SWITCHES)


def has_report_options(options: Mapping[str, str]) -> bool:
    """Whether the user has a say in reports, which a request of ours would move or cut short."""
    return any(key.startswith("autoReport.") for key in (*options, *_from_environment(VARIABLE)))


def graph_profile_options(folder: Path) -> dict[str, str]:
    """For the compiler's report alone, which has the memory and instruments nothing."""
    return {
        "autoReport.outputGraphProfile": "true",
        PROFILE_FOLDER: str(folder),
        "debug.allowOutOfMemory": "true",  # it still raises, but only once the report is written
    }


@contextmanager
def overriding_variable(folder: Path) -> Iterator[None]:
    """The variable wins over a session's options, so it must not send this report elsewhere."""
    ours, theirs = graph_profile_options(folder), _from_environment(VARIABLE)
    if ours.keys().isdisjoint(theirs):
        yield
        return
    text, os.environ[VARIABLE] = os.environ[VARIABLE], json.dumps({**theirs, **ours})
    try:
        yield
    finally:
        os.environ[VARIABLE] = text


def merged_options(config: ConfigFields) -> dict[str, str]:
    """The options that Poplar ends up with: the environment variable wins, key by key."""
    return {**requested_options(config), **_from_environment(VARIABLE)}


def effective_options(config: ConfigFields) -> dict[str, str]:
    """The merged options, unless they would break PopART."""
    requested, effective = requested_options(config), merged_options(config)
    if expects_report(config):
        if not _any_on(effective, _PROFILE_SWITCHES):
            raise InputError(
                "PopART raises when an autoReport option is present but makes no profile. "
                f'Remove it from the Config and from {VARIABLE}, rather than set it "false".'
            )
        if effective.get(PROFILE_FOLDER) != requested.get(PROFILE_FOLDER):
            raise InputError(
                f"{VARIABLE} moves the profile to {effective[PROFILE_FOLDER]}, where PopART will "
                f"not look for it. Take {PROFILE_FOLDER} out of the variable, and set profile_dir."
            )
    return effective


def makes_profile(options: Mapping[str, str]) -> bool:
    """Whether either PopVision analyser records the run, which changes its counts."""
    traced = _any_on(_from_environment(_SYSTEM_TRACE), ["enable"])
    return traced or _any_on(options, _PROFILE_SWITCHES + _INSTRUMENTS)


def _any_on(options: Mapping[str, str], switches: Sequence[str]) -> bool:
    return any(options.get(key, "").lower() == "true" for key in switches)


def _from_environment(variable: str) -> dict[str, str]:
    text = os.environ.get(variable, "").strip() or "{}"
    options: Any
    try:
        options = json.loads(text)
    except ValueError:
        options = None
    if not isinstance(options, dict):
        raise InputError(
            f'{variable} must be a JSON object, such as {{"option": "true"}}; it is {text}'
        )
    return {key: v if isinstance(v, str) else json.dumps(v) for key, v in options.items()}
