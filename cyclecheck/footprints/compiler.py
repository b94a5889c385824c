"""Compiler: one point's compile for an IPU, and what it tells of time and memory."""

from __future__ import annotations

import shutil
import time
from contextlib import ExitStack, suppress
from typing import Callable, ContextManager

from cyclecheck.errors import NoMemory
from cyclecheck.footprints.builds import Build, cached_report, private_report, recall, remember
from cyclecheck.footprints.overflow import does_not_fit, is_overflow
from cyclecheck.footprints.tiles import import_pva, read_report
from cyclecheck.frameworks.config import Config
from cyclecheck.frameworks.engine import expects_report, has_report_options, overriding_variable
from cyclecheck.frameworks.options import model_folder, settings_digest
from cyclecheck.progress import progress
from cyclecheck.results.footprint import Footprint
from cyclecheck.results.origin import Origin

Compile = Callable[[Build], object]


def target_of(origin: Origin) -> str:
    """What is compiled for, alike with and without hardware."""
    return f"{origin.fingerprint}{origin.versions['popart']}{origin.engine_options}"


class Compiler:
    """Takes memory from the compile that is needed anyway, and else from one more."""

    def __init__(
        self, label: str, config: Config, plain: Build, target: str, unattached: Compile
    ) -> None:
        """`plain` is what the Config asks for, and `unattached` compiles with no IPU held.

        `target` names whatever else tells two executables of a model apart, such as the SDK.
        """
        self._label, self._plain, self._unattached = label, plain, unattached
        self._users_report, self._may_ask = expects_report(config), not has_report_options(config)
        self._folder = model_folder(plain.cache_path, settings_digest(config, target))
        self._build, self._reads = plain, False
        self._held = ExitStack()
        self._memory: Footprint | NoMemory | None = None
        self.seconds: float | None = None  # None after a hit in the cache

    def plan(self, *, wants_memory: bool, may_repeat: bool) -> None:
        """`may_repeat` if a busy IPU can force a second compile, which a cache then makes quick."""
        # An executable that a run with memory has cached serves a run without it too.
        is_cached = self._shares_cache and any(self._cached().executables())
        if self._may_ask and (wants_memory or is_cached):
            self._build = self._held.enter_context(self._with_report(caches=may_repeat))
        self._reads = self._build is not self._plain or (wants_memory and self._users_report)

    def compile(self, work: Compile) -> None:
        """Raises DoesNotFit. Trouble with the report is kept for whoever asks for memory."""
        build = self._build
        before, started = build.executables(), time.perf_counter()
        try:
            work(build)
        except Exception as error:
            if not is_overflow(error):
                raise
            raise does_not_fit(self._label, error, self._overflow()) from error
        is_hit = bool(before) and build.executables() == before
        if self.seconds is None and not is_hit:
            self.seconds = time.perf_counter() - started
        if self._reads and self._memory is None:
            try:
                self._memory = self._read(build, is_hit=is_hit)
            except NoMemory as error:
                self._memory = error

    def footprint(self) -> Footprint:
        if self._memory is None:
            self._memory = self._compile_again()
        if isinstance(self._memory, NoMemory):
            raise NoMemory(str(self._memory))
        return self._memory

    def close(self) -> None:
        """Only once the session is gone: its engine keeps the report open."""
        self._held.close()

    @property
    def _shares_cache(self) -> bool:
        return self._plain.caches and self._may_ask

    def _cached(self) -> Build:
        return Build({}, self._folder, caches=True, name="")

    def _with_report(self, *, caches: bool) -> ContextManager[Build]:
        if self._shares_cache:
            return cached_report(self._plain, self._folder)
        return private_report(self._plain, caches=caches)

    def _read(self, build: Build, *, is_hit: bool) -> Footprint | None:
        """None if the cache cannot tell."""
        if is_hit and len(build.executables()) > 1:
            return None  # PopART tells them apart by something that we cannot see
        if build is self._plain:
            return read_report(build.copy_folder)
        if is_hit:
            return recall(build.cache_path)
        try:
            footprint = read_report(build.copy_folder)
        finally:
            shutil.rmtree(build.copy_folder, ignore_errors=True)
        remember(build.cache_path, footprint)
        return footprint

    def _compile_again(self) -> Footprint:
        import_pva()  # first, as a compile takes minutes
        progress.info("compiling %s for its memory", self._label)
        with private_report(self._plain, caches=False) as build:
            try:
                with overriding_variable(build.report_folder.parent):
                    self._unattached(build)
            except Exception as error:  # whatever it is, the cycles stand
                if not is_overflow(error):
                    raise NoMemory(f"compiling it for a report failed: {error}") from error
                return read_report(build.report_folder)
            return read_report(build.copy_folder)

    def _overflow(self) -> Footprint | None:
        """Poplar stops at the first full tile and writes no report, unless it was asked for one."""
        with suppress(NoMemory):
            if self._build is not self._plain or self._users_report:
                footprint = read_report(self._build.report_folder)
            else:
                footprint = self._compile_again()
            if (footprint.headroom or 0) < 0:
                return footprint
        return None
