"""What the library says about itself: its version and its log."""

from __future__ import annotations

import logging

from cyclecheck.ort import sessions

__all__ = ["Logger", "__version__", "getLogger", "packageHash", "versionNumber", "versionString"]
_RELEASE = (3, 4, 0)
__version__ = ".".join(map(str, _RELEASE))

_LEVELS = {
    "TRACE": logging.DEBUG,
    "DEBUG": logging.DEBUG,
    "INFO": logging.INFO,
    "WARN": logging.WARNING,
    "ERROR": logging.ERROR,
    "CRITICAL": logging.CRITICAL,
    "OFF": logging.CRITICAL + 1,
}


def versionNumber() -> tuple[int, int, int]:
    """The release of PopART whose API this follows."""
    return _RELEASE


def packageHash() -> str:
    """In place of the SDK's build, what really runs the graph."""
    return f"cyclecheck.host on onnxruntime {sessions.VERSION}"


def versionString() -> str:
    return f"{__version__} ({packageHash()})"


class Logger:
    """PopART's logger, on Python's `logging`."""

    def __init__(self, name: str) -> None:
        self._log = log = logging.getLogger(f"cyclecheck.host.{name}")
        self.debug, self.info, self.warn = log.debug, log.info, log.warning
        self.error, self.critical = log.error, log.critical

    def setLevel(self, level: str) -> None:
        self._log.setLevel(_LEVELS.get(level, _LEVELS["OFF"]))


def getLogger(name: str = "all") -> Logger:
    return Logger(name)
