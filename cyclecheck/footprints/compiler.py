"""Compiler: one point's compile for an IPU, and what it tells of time and memory."""

from __future__ import annotations

import shutil
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Callable, cast

from cyclecheck.errors import NoMemory
from cyclecheck.footprints.builds import Build, cached_report, private_report, recall, remember
from cyclecheck.footprints.overflow import does_not_fit, is_overflow
from cyclecheck.footprints.tiles import import_pva, read_report
from cyclecheck.frameworks.engine import has_report_options, has_report_switch, overriding_variable
from cyclecheck.frameworks.options import model_folder
from cyclecheck.progress import progress
from cyclecheck.results.footprint import Footprint
from cyclecheck.results.origin import Origin

Compile = Callable[[Build], object]


def target_of(origin: Origin) -> str:
    """What is compiled for, alike with and without hardware."""
    return f"{origin.fingerprint}{origin.versions['popart']}{origin.engine_options}"


class Compiler:
    """Takes memory from the compile that is needed anyway, and else from one more."""

    def __init__(self, label: str, plain: Build, target: str, unattached: Compile) -> None:
        """`plain` is what the Config asks for, and `unattached` compiles with no IPU held.

        `target` differs for any two executables of a model: it names the settings and the SDK.
        """
        self._label, self._plain, self._unattached = label, plain, unattached
        self._users_report = has_report_switch(plain.engine_options)
        self._may_ask = not has_report_options(plain.engine_options)
        self._folder: str | None = None  # in the user's cache, for an executable with our report
        if plain.caches and self._may_ask:
            self._folder = model_folder(plain.cache_path, target)
        self._build, self._wants_memory = plain, False
        self._held = ExitStack()
        self._memory: Footprint | str | None = None  # or why there is none
        self.seconds: float | None = None  # None after a hit in the cache

    def plan(self, *, wants_memory: bool, may_repeat: bool) -> None:
        """`may_repeat` if a busy IPU can force a second compile, which a cache then makes quick."""
        if self._folder:
            # An executable that a run with memory has cached serves a run without it too.
            if wants_memory or replace(self._plain, cache_path=self._folder).executables():
                self._build = self._held.enter_context(cached_report(self._plain, self._folder))
        elif wants_memory and self._may_ask:
            self._build = self._held.enter_context(private_report(self._plain, caches=may_repeat))
        self._wants_memory = wants_memory

    def compile(self, work: Compile) -> None:
        """Raises DoesNotFit. Trouble with the report is kept for whoever asks for memory."""
        try:
            seconds = _timed(work, self._build)
        except Exception as error:
            if not is_overflow(error):
                raise
            raise does_not_fit(self._label, error, self._overflow()) from None
        self.seconds = self.seconds or seconds
        if self._memory is None and (self._asks or (self._wants_memory and self._users_report)):
            try:
                self._memory = self._read(self._build, is_hit=seconds is None)
            except NoMemory as error:
                self._memory = str(error)

    def footprint(self) -> Footprint:
        if self._memory is None:
            self._memory = self._compile_again()
            if self._asks:  # its executable was cached without a summary
                remember(self._build, self._memory)
        if isinstance(self._memory, str):
            raise NoMemory(self._memory)
        return self._memory

    def close(self) -> None:
        """Only once the session is gone: its engine keeps the report open."""
        self._held.close()

    @property
    def _asks(self) -> bool:
        """Whether the session is compiled with a report of ours."""
        return self._build is not self._plain

    def _read(self, build: Build, *, is_hit: bool) -> Footprint | None:
        """None if the cache cannot tell."""
        if build is self._plain:
            is_its_own = not is_hit or build.sole_executable()
            return read_report(build.copy_folder) if is_its_own else None
        if is_hit:
            return recall(build)
        try:
            footprint = read_report(build.copy_folder)
        finally:
            shutil.rmtree(build.copy_folder, ignore_errors=True)
        remember(build, footprint)
        return footprint

    def _compile_again(self) -> Footprint:
        import_pva()  # first, as a compile takes minutes
        progress.info("compiling %s for its memory", self._label)
        if self._folder and not self._asks:  # so that the next run need not
            with cached_report(self._plain, self._folder) as build:
                if footprint := self._measure(build):
                    return footprint
        with private_report(self._plain, caches=False) as build:
            return cast(Footprint, self._measure(build))  # which cannot be a hit

    def _measure(self, build: Build) -> Footprint | None:
        try:
            with overriding_variable(build.report_folder.parent):
                seconds = _timed(self._unattached, build)
        except Exception as error:  # whatever it is, the cycles stand
            if not is_overflow(error):
                raise NoMemory(f"compiling it for a report failed: {error}") from error
            return read_report(build.report_folder)
        return self._read(build, is_hit=seconds is None)

    def _overflow(self) -> Footprint | None:
        """Poplar stops at the first full tile and writes no report, unless it was asked for one."""
        with suppress(NoMemory):
            has_report = self._asks or self._users_report
            found = read_report(self._build.report_folder) if has_report else self._compile_again()
            if (found.headroom or 0) < 0:  # an exchange can be too large while every tile fits
                return found
        return None


def _timed(work: Compile, build: Build) -> float | None:
    """In seconds, or None for a hit in the cache."""
    before, started = build.executables(), time.perf_counter()
    work(build)
    is_hit = before and build.executables() == before
    return None if is_hit else time.perf_counter() - started
