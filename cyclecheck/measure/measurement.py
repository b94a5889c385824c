"""What a Session and a Sweep have in common."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, Literal, TypeVar

from cyclecheck.errors import InputError
from cyclecheck.measure.sampler import Sampler
from cyclecheck.profilers.profiler import Profiler
from cyclecheck.results.profile import ROLL_UPS, dearest_first, record
from cyclecheck.results.result import Result

if TYPE_CHECKING:
    import pandas as pd

Self = TypeVar("Self", bound="Measurement")


class Measurement:
    """Holds compiled sessions until it is closed. Its results can be had after that too."""

    sampler: Sampler
    profiler: Profiler
    clock_mhz: float | None = None  # overrides the rate that an IPU reports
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
        return [self.profiler.added_to(r).at_rate(self.clock_mhz) for r in self._results(test)]

    def profile(self, by: Literal["operator", "type", "scope"] = "operator") -> pd.DataFrame:
        """What one batch costs, the dearest first. A sweep's is of its last point.

        The columns are `name`, `type`, `count` and `share`, and on an IPU `compute` and `exchange`.
        """
        import pandas as pd  # slow to load

        if by not in ROLL_UPS:
            raise InputError(f"A profile is by {', '.join(ROLL_UPS)}, not by {by!r}.")
        if not self._results(""):
            self._sample()  # a profile is stored with a result
        profile = self.profiler.profiles()[-1]
        table = pd.DataFrame(list(map(record, dearest_first(ROLL_UPS[by](profile.rows())))))
        table.insert(3, "share", table["count"] / (profile.total or 1))
        return table

    def _results(self, test: str) -> list[Result]:
        return self.sampler.results(test)

    def _sample(self) -> object:
        raise NotImplementedError
