"""Counts from an outside command, which is run once for each sample."""

from __future__ import annotations

import platform
import re
import shlex
from dataclasses import dataclass, replace

from cyclecheck import __version__
from cyclecheck.config import changed_fields
from cyclecheck.errors import InputError, NoMemory
from cyclecheck.frameworks.config import Config
from cyclecheck.frameworks.engine import effective_options
from cyclecheck.progress import progress
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.origin import Origin
from cyclecheck.sources import process
from cyclecheck.sources.parse_output import CountReader, Output
from cyclecheck.sources.setup import Setup
from cyclecheck.sources.source import Reading

_POINT = "{x}"
_IN_VARIABLES = ("synthetic_data", "cache_dir", "engine_options", "profile_dir")
# TensorFlow logs its count at INFO, and PopTorch at DEBUG.
_LOG_LEVELS = {"TF_CPP_MIN_LOG_LEVEL": "0", "POPTORCH_LOG_LEVEL": "DEBUG"}
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
# A new line starts a command too, unless it is indented or starts with a flag.
_OPERATOR = re.compile(r"[|&;<>`]+|\$\(|\n(?![\s-])")


@dataclass(frozen=True)
class Command:
    """A command line with `{x}` for the point, and how to run it and read it."""

    text: str
    reader: CountReader
    timeout_seconds: float
    config: Config

    def words(self, x: float) -> list[str]:
        try:
            words = shlex.split(_QUOTED.sub(_without_continuation, self.text))
        except ValueError as error:
            raise InputError(f"--command cannot be split into words: {error}.") from None
        if not any(_POINT in word for word in words):
            raise InputError(
                "--command needs {x} where the point goes, as in 'python train.py --steps {x}'."
            )
        if operator := _OPERATOR.search(_QUOTED.sub(" ", self.text.strip())):
            raise InputError(
                f"--command runs with no shell, so {operator[0]!r} would be passed on as an "
                f"argument. Quote it if that is meant, or else run: sh -c {shlex.quote(self.text)}"
            )
        return [word.replace(_POINT, str(x)) for word in words]

    def subject(self, name: str | None) -> SeriesId:
        reading = self.reader.identity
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
    compile_seconds = None

    def __init__(self, command: Command, x: float) -> None:
        self._command, self._words = command, command.words(x)
        self._shown = shlex.join(self._words)
        self._variables = command.variables()
        unpassed = [name for name in changed_fields(command.config) if name not in _IN_VARIABLES]
        note = f"{', '.join(unpassed)}: no effect, unless the command loads the Config itself"
        self._origin = Origin(
            "external",
            None,
            command.reader.unit,
            machine={"host": platform.node()},
            versions={"cyclecheck": __version__},
            engine_options=effective_options(command.config),
            notes=(note,) if unpassed else (),
        )

    @property
    def origin(self) -> Origin:
        """The unit may be one that the command printed."""
        return replace(self._origin, unit=self._command.reader.unit)

    def prepare(self) -> None:
        pass

    def sample(self) -> dict[str, float]:
        progress.debug("running %s", self._shown)
        reader, seconds = self._command.reader, self._command.timeout_seconds
        stdout, stderr = Output(reader), Output(reader)
        try:
            process.run(self._words, self._variables, seconds, stdout.feed, stderr.feed)
            return {"outer": reader.count(stdout, stderr)}
        except InputError as error:
            hint = ""
            if "=" in self._words[0]:
                hint = " It runs with no shell: for variables use `env`."
            raise InputError(f"`{self._shown}` {error}{hint}{_ending(stdout, stderr)}") from None

    def memory(self) -> Reading:
        raise NoMemory("a command's memory is its own to print")

    def close(self) -> None:
        pass


def _without_continuation(quoted: re.Match[str]) -> str:
    """A shell drops a backslash that ends a line, where shlex makes a word of the line's end."""
    return "" if quoted[0] == "\\\n" else quoted[0]


def _ending(stdout: Output, stderr: Output) -> str:
    for name, output in (("stderr", stderr), ("stdout", stdout)):
        if lines := output.last_lines():
            return "\n  ".join([f"\nIts {name} ends:", *lines])
    return ""
