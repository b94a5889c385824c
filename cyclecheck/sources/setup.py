"""What is measured: a workload, its arguments and a Config, and the name that they go by."""

from __future__ import annotations

import re
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, Iterable, Mapping

from cyclecheck.config import ConfigFields, changed_fields
from cyclecheck.errors import InputError
from cyclecheck.frameworks.config import Config
from cyclecheck.frameworks.engine import effective_options, makes_profile
from cyclecheck.frameworks.options import settings_digest
from cyclecheck.results.identity import SeriesId
from cyclecheck.sources.arguments import plain, title
from cyclecheck.workloads import Model, signatures

_CONFIG_FIELDS = [each.name for each in fields(Config)]
_BATCH_SIZE = re.compile(r"(micro_?)?batch(_?size)?", re.IGNORECASE)


@dataclass(frozen=True)
class Setup:
    """A workload with a Config."""

    workload: signatures.AnyWorkload
    config: Config

    def __post_init__(self) -> None:
        signatures.check_form(self.workload)
        if not isinstance(self.config, Config):
            raise InputError(f"The second argument must be a Config, not {self.config!r}.")

    def given(self, keywords: Mapping[str, Any]) -> Setup:
        """With each keyword set: as a parameter of the workload, or else as a Config field."""
        named, open_ended = signatures.parameters(self.workload, keywords)
        settings = {k: v for k, v in keywords.items() if k in _CONFIG_FIELDS and k not in named}
        arguments = {k: v for k, v in keywords.items() if k not in settings}
        for name in arguments:
            if name not in named and not open_ended:
                raise InputError(
                    f"{name!r} is neither a parameter of {title(self.workload)} "
                    f"({', '.join(named) or 'it has none'}) nor a Config field "
                    f"({', '.join(_CONFIG_FIELDS)})."
                )
        workload = signatures.with_arguments(self.workload, arguments)
        return Setup(workload, replace(self.config, **settings))

    def subject(self, name: str | None, parameter: str | None = None) -> SeriesId:
        """Its framework is left to the Source, since a function may make a workload of either."""
        if name is not None and not isinstance(name, str):
            raise InputError(f"name= labels the measurement, so it must be text, not {name!r}.")
        arguments = signatures.arguments_of(self.workload)
        config = changed_fields(self.config)
        (arguments if parameter in arguments else config).pop(parameter or "", None)
        # A path says nothing about the counts, but profiling changes them.
        config.pop("cache_dir", None)
        config.pop("profile_dir", None)
        if makes_profile(effective_options(self.config)):
            config["profiled"] = True
        subject = SeriesId(
            title(self.workload), name, plain(arguments), None, parameter, plain(config)
        )
        return replace(subject, items_per_batch=items_per_batch([self]))


def items_per_batch(setups: Iterable[Setup]) -> tuple[int, ...]:
    """Of a sweep's points: one number if they agree, and none if any is unknown."""
    items = [each.config.items_per_batch or _batch_size(each.workload) for each in setups]
    return tuple(items if len(set(items)) > 1 else items[:1]) if all(items) else ()


def _batch_size(workload: signatures.AnyWorkload) -> int:
    """The argument or the symbolic dimension that is called that, or else 0."""
    named = signatures.arguments_of(workload)
    if isinstance(workload, Model):
        named = {name: sizes[0] for name, sizes in workload.shapes.items() if len(sizes) == 1}
    sizes = (value for name, value in named.items() if _BATCH_SIZE.fullmatch(name))
    return next((max(int(size), 0) for size in sizes if isinstance(size, Integral)), 0)


def profile_name(config: ConfigFields, digest: str) -> str:
    """PopART files a profile under its session's name, so no two points may share one."""
    return f"bps{config.batches_per_step}-{settings_digest(config, digest)}"
