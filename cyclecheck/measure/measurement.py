"""What a Session and a Sweep have in common."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Callable, Literal, TypeVar

from cyclecheck.devices.device import Device
from cyclecheck.errors import InputError, Unsuited
from cyclecheck.measure.limits import check_headroom, judge_bytes, judge_fit
from cyclecheck.measure.sampler import Sampler
from cyclecheck.numbers import amount
from cyclecheck.profilers.profiler import Profiler
from cyclecheck.results.profile import ROLL_UPS, dearest_first, record
from cyclecheck.results.result import Result
from cyclecheck.scaling import Verdict

if TYPE_CHECKING:
    import pandas as pd

Self = TypeVar("Self", bound="Measurement")


class Measurement:
    """Holds compiled sessions until it is closed. Its results can be had after that too."""

    sampler: Sampler
    profiler: Profiler
    clock_mhz: float | None = None  # overrides the rate that an IPU reports
    _device: Device
    _held: ExitStack

    def close(self) -> None:
        """Release the device."""
        self._held.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def results(self, test: str = "") -> list[Result]:
        """What has been measured so far, as it would be stored."""
        memory, error = self._memory(test), self.sampler.meter.error
        counted = [result for sampler in self._samplers for result in sampler.results(test)]
        completed = (replace(self.profiler.added_to(r), memory_error=error) for r in counted)
        return [*(result.at_rate(self.clock_mhz) for result in completed), *memory]

    def assert_fits(self, headroom: float = 0) -> Verdict:
        """The fullest tile leaves that share of its memory free, at every point."""
        __tracebackhide__ = True
        check_headroom(headroom)
        if self._device.kind == "host":
            raise Unsuited("only the compiler can say whether a model fits: the host has no tiles")
        return self._assert_limit(partial(judge_fit, headroom=headroom))

    def assert_memory_at_most(self, limit: float | str) -> Verdict:
        """The counter `memory` is within so many bytes, or text such as "400 MiB"."""
        __tracebackhide__ = True
        return self._assert_limit(partial(judge_bytes, limit=amount(limit, "B")))

    def profile(
        self,
        by: Literal["operator", "type", "scope", "stage"] = "operator",
        *,
        against: Measurement | None = None,
    ) -> pd.DataFrame:
        """What one batch costs, the dearest first. A sweep's is of its last point.

        The columns are `name`, `type`, `count` and `share`, and on an IPU `compute` and `exchange`.
        `multiply_adds` and `bytes` are the work that the shapes imply, and NaN where unknown.
        `against` adds `change` and `changed`, and puts the largest change first.
        """
        import pandas as pd  # slow to load

        if by not in ROLL_UPS:
            raise InputError(f"A profile is by {', '.join(ROLL_UPS)}, not by {by!r}.")
        if not isinstance(against, (Measurement, type(None))):
            raise InputError("profile(against=...) takes another session or sweep to compare with.")
        if not any(sampler.results() for sampler in self._samplers):
            self._sample()  # a profile is stored with a result
        if against is None:
            profile = self.profiler.profiles()[-1]
            rows = dearest_first(ROLL_UPS[by](profile.counted_rows()))
            table = pd.DataFrame(list(map(record, rows)))
        else:
            change = self.profiler.against(against.profiler)
            moves = change.of_operators() if by == "operator" else change.of_groups(ROLL_UPS[by])
            profile, table = change.new.profile, pd.DataFrame([move.record() for move in moves])
            table.attrs.update(change=change.rise, changed=change.changed, interval=change.interval)
        table.insert(3, "share", table["count"] / (profile.total or 1))
        return table.astype(dict.fromkeys(["multiply_adds", "bytes", "stage"], float))

    @property
    def _samplers(self) -> list[Sampler]:
        return [self.sampler]

    def _memory(self, test: str) -> list[Result]:
        """Unless a claim needed it sooner, it is measured here, when the cycles have been."""
        if self._device.stores_memory:
            self.sampler.meter.read()
        return [result for sampler in self._samplers for result in sampler.meter.results(test)]

    def _assert_limit(self, judge: Callable[..., Verdict]) -> Verdict:
        __tracebackhide__ = True
        meter = self.sampler.meter
        verdict = judge(meter.footprints(), self.sampler.subject.parameter)
        return meter.judge(lambda _: verdict).require()

    def _sample(self) -> object:
        raise NotImplementedError
