"""Build: where a compile leaves its executable and its report, in PopART and PopTorch alike."""

from __future__ import annotations

import shutil
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Iterator, Mapping

import msgspec

from cyclecheck.frameworks.engine import PROFILE_FOLDER, graph_profile_options
from cyclecheck.results.footprint import Footprint


@dataclass(frozen=True)
class Build:
    engine_options: Mapping[str, str]
    cache_path: str
    caches: bool
    name: str  # of the session

    @property
    def report_folder(self) -> Path:
        """Where Poplar writes, for a model that does not fit too."""
        return Path(self.engine_options.get(PROFILE_FOLDER, "."), self.name)

    @property
    def copy_folder(self) -> Path:
        """Where PopART copies the report of one that fits, even with caching off."""
        return Path(self.cache_path, self.name)

    def executables(self) -> set[tuple[str, int]]:
        """Those in the cache. Neither framework tells of a hit, but a miss writes one."""
        paths = Path(self.cache_path).glob("*.popef") if self.caches else ()
        return {(path.stem, path.stat().st_mtime_ns) for path in paths}

    def sole_executable(self) -> str | None:
        """Of several, PopART does not say which it has taken, nor whose report it has kept."""
        names = [name for name, _ in self.executables()]
        return names[0] if len(names) == 1 else None


@contextmanager
def cached_report(plain: Build, folder: str) -> Iterator[Build]:
    """With a graph profile, and an executable that stays in `folder`. The profile does not.

    PopART hashes the report's directory, so that is the same every night. It does not hash the
    session's name, so that keeps apart two processes that compile the same model.
    """
    options = {**plain.engine_options, **graph_profile_options(_beside(folder))}
    build = Build(options, folder, caches=True, name=f"memory-{uuid.uuid4().hex}")
    try:
        yield build
    finally:
        for each in (build.report_folder, build.copy_folder):
            shutil.rmtree(each, ignore_errors=True)


@contextmanager
def private_report(plain: Build, *, caches: bool) -> Iterator[Build]:
    """With a graph profile, in a folder of which nothing stays."""
    with TemporaryDirectory(prefix="cyclecheck-") as folder:
        options = {**plain.engine_options, **graph_profile_options(Path(folder, "report"))}
        yield Build(options, str(Path(folder, "cache")), caches, name="memory")


def remember(build: Build, footprint: Footprint) -> None:
    """Beside its executable, in kilobytes where the report could take a gigabyte."""
    if path := _summary(build):
        with suppress(OSError):
            path.write_bytes(msgspec.json.encode(footprint))


def recall(build: Build) -> Footprint | None:
    if path := _summary(build):
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(path.read_bytes(), type=Footprint)
    return None


def _summary(build: Build) -> Path | None:
    name = build.sole_executable()
    return _beside(build.cache_path) / f"{name}.json" if name else None


def _beside(folder: str) -> Path:
    """Not inside, where PopART would try each file as an executable, and restore any report."""
    return Path(f"{folder}-report")
