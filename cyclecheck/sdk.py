"""Finding the Poplar SDK, and importing its `popart` before `onnx`, as it demands."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from cyclecheck.errors import DeviceError

_ENABLE = (
    "Source both of the SDK's enable scripts, poplar-*/enable.sh and popart-*/enable.sh, "
    "in a Python 3.8 environment."
)


def signs() -> list[str]:
    """Each sign that this machine is meant to have an IPU."""
    found = [
        f"{name} is set"
        for name, value in sorted(os.environ.items())
        if value and (name == "POPLAR_SDK_ENABLED" or name.startswith("IPUOF_"))
    ]
    found += [f"{node} exists" for node in sorted(Path("/dev").glob("ipu*"))[:1]]
    if has_popart():
        found.append("Graphcore's popart is on the path")
    return found


def popart_path() -> Path | None:
    """Where a module called `popart` lies on the path, whoever made it."""
    spec = PathFinder.find_spec("popart")
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def has_popart() -> bool:
    """Whether the `popart` on the path is Graphcore's, working or not."""
    path = popart_path()
    if path is None:
        return False
    if b"popart_core" in path.read_bytes():
        return True
    with suppress(Exception):  # someone else's package may fail in any way
        return _is_graphcores(_load_popart())
    return False


def import_popart() -> ModuleType:
    """Graphcore's `popart`, or an error that says how to mend the set-up."""
    path = popart_path()
    if path is None:
        raise DeviceError(f"There is no popart on the path. {_ENABLE} Never pip install popart.")
    if not has_popart():
        raise DeviceError(
            f"The popart at {path} is not Graphcore's; the PyPI package of that name is "
            f"unrelated. Run `pip uninstall popart`. {_ENABLE}"
        )
    try:
        popart = _load_popart()
    except Exception as error:
        raise DeviceError(f"Graphcore's popart did not load: {error}\n{_cure()}") from error
    if not _is_graphcores(popart):
        raise DeviceError(f"`import popart` gives {popart.__name__}, which cannot reach an IPU.")
    return popart


def import_popart_first() -> None:
    """Call before importing `onnx`, so that a later `import popart` by the user still works."""
    if "onnx" not in sys.modules:
        with suppress(DeviceError):
            import_popart()


def _load_popart() -> ModuleType:
    # Without this, a Pod's RDMA driver hangs once we fork, as we do to ask git for the commit.
    os.environ.setdefault("RDMAV_FORK_SAFE", "1")
    return import_module("popart")


def _is_graphcores(module: ModuleType) -> bool:
    return module.__name__ == "popart" and hasattr(module, "InferenceSession")


def _cure() -> str:
    if "onnx" in sys.modules:
        return (
            "Something imported onnx first. Put `import popart` above it, or pass "
            "--cycle-device=ipu to an installed cyclecheck, which then loads popart first."
        )
    if sys.version_info[:2] != (3, 8):
        return f"This is Python {sys.version.split()[0]}, and the SDK is built for 3.8. {_ENABLE}"
    return _ENABLE
