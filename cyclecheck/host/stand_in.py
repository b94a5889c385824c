"""Making `import popart` give the host runtime."""

from __future__ import annotations

import sys

from cyclecheck import host


def stand_in_for_popart() -> None:
    """For the rest of this process, even if the SDK is installed."""
    if sys.modules.get("popart") is not host:
        sys.modules["popart"] = host
        sys.meta_path.insert(0, _SdkModules())


class _SdkModules:
    """Says why the SDK's other modules are not to be had."""

    def find_spec(self, name: str, *where: object) -> None:
        if name.startswith("popart.") or name == "popart_core":
            raise ModuleNotFoundError(f"{name} needs the Poplar SDK.", name=name)
