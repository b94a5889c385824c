"""Config: its fields, with a way out to each framework."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any, Literal, Sequence

from cyclecheck.config import ConfigFields
from cyclecheck.config.names import unknown
from cyclecheck.config.toml import read_settings
from cyclecheck.errors import InputError
from cyclecheck.frameworks import engine, popart, poptorch, tensorflow

_FRAMEWORKS = ("popart", "poptorch", "tensorflow")


@dataclass(frozen=True)
class Config(ConfigFields):
    """How to run a workload. `None` leaves the choice to the graph or to the SDK.

    It is frozen, and refuses settings that the SDK would silently ignore or get wrong.
    """

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Config:
        """The Config in a TOML file, whose keys are the names of the fields."""
        try:
            return cls(**read_settings(path))
        except InputError as error:
            raise InputError(f"{os.fspath(path)}: {error}") from None

    def environment(self, framework: Literal["popart", "poptorch", "tensorflow"]) -> dict[str, str]:
        """The variables to set before the framework starts, merged with those set now."""
        if framework not in _FRAMEWORKS:
            raise unknown(str(framework), _FRAMEWORKS, "a framework")
        if framework == "tensorflow":
            options, flags = engine.merged_options(self), tensorflow.flags(self)
        else:
            options, flags = engine.effective_options(self), ""
        found = {tensorflow.VARIABLE: flags, engine.VARIABLE: options and json.dumps(options)}
        return {name: str(value) for name, value in found.items() if value}

    def to_popart(self) -> Any:
        """A `popart.SessionOptions`; with no sign of the SDK, that of `cyclecheck.host`."""
        return popart.session_options(popart.provider(), self)

    def data_flow(self, anchors: str | Sequence[str]) -> Any:
        """A `popart.DataFlow` that returns these tensors."""
        names = [anchors] if isinstance(anchors, str) else anchors
        return popart.data_flow(popart.provider(), self, names)

    def popart_patterns(self) -> Any:
        """A `popart.Patterns`, or None for PopART's default."""
        return popart.patterns(popart.provider(), self)

    def popart_device(self, ipus_per_replica: int = 1) -> Any:
        """A newly acquired `popart.DeviceInfo`, which the caller detaches."""
        return popart.device(popart.provider(), self, ipus_per_replica)

    def to_poptorch(self) -> Any:
        """A `poptorch.Options`."""
        return poptorch.options(self)

    def to_tensorflow(self) -> Any:
        """An `ipu.config.IPUConfig`, not yet applied."""
        return tensorflow.ipu_config(self)
