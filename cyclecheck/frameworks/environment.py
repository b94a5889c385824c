"""The part of a Config that reaches a framework through environment variables."""

from __future__ import annotations

import json

from cyclecheck.config import Config
from cyclecheck.config.names import unknown
from cyclecheck.frameworks import engine, tensorflow

_FRAMEWORKS = ("popart", "poptorch", "tensorflow")


def variables(config: Config, framework: str) -> dict[str, str]:
    if framework not in _FRAMEWORKS:
        raise unknown(str(framework), _FRAMEWORKS, "a framework")
    found = {}
    if framework == "tensorflow":
        options = engine.merged_options(config)
        found[tensorflow.VARIABLE] = tensorflow.flags(config)
    else:
        options = engine.effective_options(config)
    found[engine.VARIABLE] = json.dumps(options) if options else ""
    return {name: value for name, value in found.items() if value}
