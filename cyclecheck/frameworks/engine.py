"""Poplar's engine options, which every framework passes on."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, Mapping

from cyclecheck.config import Config
from cyclecheck.errors import InputError

VARIABLE = "POPLAR_ENGINE_OPTIONS"
_PROFILE_SWITCHES = (
    "autoReport.all",
    "autoReport.outputGraphProfile",
    "autoReport.outputExecutionProfile",
)
_PROFILE_FOLDER = "autoReport.directory"


def requested_options(config: Config) -> dict[str, str]:
    """The options to hand to the framework."""
    options = dict(config.engine_options)
    if config.profile_dir is not None:
        options["autoReport.all"] = "true"
        options[_PROFILE_FOLDER] = str(Path(config.profile_dir).absolute())
    return options


def effective_options(config: Config) -> dict[str, str]:
    """The options that Poplar ends up with: the environment variable wins, key by key."""
    requested = requested_options(config)
    effective = {**requested, **_from_environment()}
    # PopART looks for a profile if it was given one of these keys at all, whatever its value.
    if any(key in requested for key in _PROFILE_SWITCHES):
        if not makes_profile(effective):
            raise InputError(
                "PopART raises when an autoReport option is present but makes no profile. "
                f'Remove it from the Config and from {VARIABLE}, rather than set it "false".'
            )
        if effective.get(_PROFILE_FOLDER) != requested.get(_PROFILE_FOLDER):
            raise InputError(
                f"{VARIABLE} moves the profile to {effective[_PROFILE_FOLDER]}, where PopART will "
                f"not look for it. Take {_PROFILE_FOLDER} out of the variable, and set profile_dir."
            )
    return effective


def makes_profile(options: Mapping[str, str]) -> bool:
    return any(options.get(key) == "true" for key in _PROFILE_SWITCHES)


def _from_environment() -> dict[str, str]:
    text = os.environ.get(VARIABLE, "").strip() or "{}"
    options: Any
    try:
        options = json.loads(text)
    except ValueError:
        options = None
    if not isinstance(options, dict):
        raise InputError(
            f'{VARIABLE} must be a JSON object, such as {{"debug.verify": "true"}}; it is {text}'
        )
    return {key: v if isinstance(v, str) else json.dumps(v) for key, v in options.items()}
