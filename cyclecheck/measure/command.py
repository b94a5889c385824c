"""Counts from an outside command, which is run once for each sample."""

from __future__ import annotations

import os
import platform
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import IO, Iterator

from cyclecheck import __version__
from cyclecheck.config import Config, changed_fields
from cyclecheck.errors import InputError
from cyclecheck.frameworks.engine import effective_options
from cyclecheck.measure.printed import CountReader, last_lines
from cyclecheck.measure.progress import progress
from cyclecheck.measure.source import Origin
from cyclecheck.measure.subject import Setup, Subject

_POINT = "{x}"
_GRACE_SECONDS = 5  # between SIGTERM and SIGKILL, in which to give an IPU back
_IN_VARIABLES = ("synthetic_data", "cache_dir", "engine_options", "profile_dir")
# TensorFlow logs its count at INFO, and PopTorch at DEBUG.
_LOG_LEVELS = {"TF_CPP_MIN_LOG_LEVEL": "0", "POPTORCH_LOG_LEVEL": "DEBUG"}
_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>&1"}
_NO_SHELL = "It runs with no shell: for variables use `env`, and for pipes `sh -c`."


@dataclass(frozen=True)
class Command:
    """A command line with `{x}` for the point, and how to run it and read it."""

    text: str
    reader: CountReader
    timeout_seconds: float
    config: Config

    def words(self, x: float) -> list[str]:
        try:
            words = shlex.split(self.text)
        except ValueError as error:
            raise InputError(f"--command cannot be split into words: {error}.") from None
        if not any(_POINT in word for word in words):
            raise InputError(
                "--command needs {x} where the point goes, as in 'python train.py --steps {x}'."
            )
        return [word.replace(_POINT, str(x)) for word in words]

    def subject(self, name: str | None) -> Subject:
        reading = {key: value for key, value in vars(self.reader).items() if value}
        subject = Setup(self.text, self.config).subject(name, "x")
        return replace(subject, workload=self.text, arguments=reading, framework="command")

    def variables(self) -> dict[str, str]:
        """What is added to our environment, with the flag that makes TensorFlow count."""
        passed = Config(**{name: getattr(self.config, name) for name in _IN_VARIABLES})
        levels = _LOG_LEVELS if self.reader.pattern is None else {}
        return {**passed.environment("tensorflow"), **levels}


class CommandSource:
    """The command at one point. The process is fresh each time, so there is nothing to warm up."""

    counters = ("outer",)

    def __init__(self, command: Command, x: float) -> None:
        self._command, self._words = command, command.words(x)
        self._shown = shlex.join(self._words)
        self._environment = {**os.environ, **command.variables()}
        unpassed = [name for name in changed_fields(command.config) if name not in _IN_VARIABLES]
        note = f"{', '.join(unpassed)}: no effect, unless the command loads the Config itself"
        self.origin = Origin(
            "external",
            None,
            command.reader.unit,
            machine={"host": platform.node()},
            versions={"cyclecheck": __version__},
            engine_options=effective_options(command.config),
            notes=(note,) if unpassed else (),
        )

    def prepare(self) -> None:
        pass

    def sample(self) -> dict[str, float]:
        progress.debug("running %s", self._shown)
        # Files, since a pipe stays open for as long as anything that the command left running.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                self._run(stdout, stderr)
                return {"outer": self._command.reader.read(stdout, stderr)}
            except InputError as error:
                hint = f" {_NO_SHELL}" if self._expects_shell() else ""
                output = _output(stdout, stderr)
                raise InputError(f"`{self._shown}` {error}{hint}{output}") from None

    def close(self) -> None:
        pass

    def _run(self, stdout: IO[bytes], stderr: IO[bytes]) -> None:
        try:
            process = subprocess.Popen(
                self._words,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=self._environment,
                start_new_session=True,  # so that its workers can be stopped with it
            )
        except OSError as error:
            raise InputError(f"cannot be started: {error.strerror}.") from None
        seconds = self._command.timeout_seconds
        try:
            with _unwinding_on_signals():
                status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise InputError(f"was stopped after {seconds:g} s. --timeout allows more.") from None
        finally:
            if process.returncode is None:
                _stop(process)
        if status < 0:
            raise InputError(f"was killed by signal {-status} ({signal.strsignal(-status)}).")
        if status:
            raise InputError(f"failed with exit code {status}.")

    def _expects_shell(self) -> bool:
        return "=" in self._words[0] or not _SHELL_WORDS.isdisjoint(self._words)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Killed outright, as by a CI job's time limit, we would leave the command holding its IPU."""
    fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        try:
            os.killpg(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _output(stdout: IO[bytes], stderr: IO[bytes]) -> str:
    for name, stream in (("stderr", stderr), ("stdout", stdout)):
        if lines := last_lines(stream):
            return "\n  ".join([f"\nIts {name} ends:", *lines])
    return ""
