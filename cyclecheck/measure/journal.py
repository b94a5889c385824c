"""Journal: what an unfinished search has found, so that a search that is killed loses nothing."""

from __future__ import annotations

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from cyclecheck.devices.pool import DeviceShape
from cyclecheck.errors import InputError
from cyclecheck.frameworks.engine import effective_options
from cyclecheck.measure.driver import Setting
from cyclecheck.results.tuning import Trial
from cyclecheck.sources.arguments import plain
from cyclecheck.sources.popart import PopartSource


class Journal:
    """A folder with a file for each trial, named for everything that its figures depend on."""

    def __init__(self, folder: Path, conditions: object) -> None:
        """`conditions` are those of the search, such as its limits."""
        self._folder, self._conditions = folder, conditions

    @property
    def cache_dir(self) -> Path:
        """For the executables of a search that has no other cache."""
        return self._folder / "executables"

    def page_of(self, setting: Setting) -> Path | None:
        """None if we cannot see all that would be compiled, such as a module's code."""
        source, device, config = setting.source, setting.job.device, setting.setup.config
        if not isinstance(source, PopartSource) or source.training:
            return None
        origin = device.origin(device.unattached(DeviceShape(1, 0)), config)
        graph = source.graph
        facts = [
            *(graph.digest(), graph.input_settings, plain(graph.batch), plain(setting.values)),
            *(plain(config), setting.items_per_batch, effective_options(config)),
            *(self._conditions, device.stores_memory),
            *(origin.unit, origin.fingerprint, origin.versions, origin.machine["host"]),
        ]
        return self._folder / f"{hashlib.sha256(repr(facts).encode()).hexdigest()}.json"

    def read(self, page: Path | None) -> Trial | None:
        """A page that the kill cut short is as good as none."""
        if page:
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.json.decode(page.read_bytes(), type=Trial)
        return None

    def write(self, page: Path | None, trial: Trial) -> None:
        if page is None:
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            page.write_bytes(msgspec.json.encode(trial))
        except OSError as error:
            raise InputError(
                f"Cannot keep the search's progress in {self._folder}: {error.strerror}. "
                "Choose another place with --cycle-dir."
            ) from None

    def forget_trials(self) -> None:
        """Once the search has finished, or the next one would take these figures for its own."""
        for page in self._folder.glob("*.json"):
            page.unlink(missing_ok=True)

    def discard(self) -> None:
        """With its executables."""
        shutil.rmtree(self._folder, ignore_errors=True)
