"""What is measured: a workload, its arguments and a Config, and the name that they go by."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, Collection, Mapping

from cyclecheck.config import ConfigFields, changed_fields
from cyclecheck.config.tables import leaves, poplar_options
from cyclecheck.errors import InputError
from cyclecheck.frameworks.config import Config
from cyclecheck.frameworks.engine import effective_options, makes_profile
from cyclecheck.frameworks.options import settings_digest
from cyclecheck.results.identity import SeriesId
from cyclecheck.sources.arguments import plain, title
from cyclecheck.workloads import signatures

_CONFIG_FIELDS = [each.name for each in fields(Config)]


@dataclass(frozen=True)
class Setup:
    """A workload with a Config."""

    workload: signatures.AnyWorkload
    config: Config

    def __post_init__(self) -> None:
        signatures.check_form(self.workload)
        if not isinstance(self.config, Config):
            raise InputError(f"The second argument must be a Config, not {self.config!r}.")

    @property
    def items_per_batch(self) -> int:
        """The Config's, or else the argument or the dimension that is called that, or else 0."""
        named = signatures.arguments_of(self.workload)
        if model := signatures.model_of(self.workload):
            named = {name: sizes[0] for name, sizes in model.shapes.items() if len(sizes) == 1}
        sizes = (value for name, value in named.items() if signatures.is_batch_size(name))
        batch_size = next((max(int(size), 0) for size in sizes if isinstance(size, Integral)), 0)
        return self.config.items_per_batch or batch_size

    def arguments_among(self, names: Collection[str]) -> list[str]:
        """Those that set a parameter of the workload or a dimension. The others are Config fields.

        A parameter comes before a field of the same name, and a field before a dimension.
        """
        named, open_ended = signatures.parameters(self.workload, names)
        arguments = [name for name in names if name in named or not _is_field(name)]
        for name in arguments:
            if not (name in named or open_ended or signatures.model_of(self.workload)):
                raise InputError(
                    f"{name!r} is neither a parameter of {title(self.workload)} "
                    f"({', '.join(named) or 'it has none'}) nor a Config field "
                    f"({', '.join(_CONFIG_FIELDS)})."
                )
        return arguments

    def given(self, values: Mapping[str, Any]) -> Setup:
        """With each name set: an argument, a symbolic dimension or a dotted Config field."""
        arguments = {name: values[name] for name in self.arguments_among(values)}
        changes = {name: value for name, value in values.items() if name not in arguments}
        workload = signatures.with_arguments(self.workload, arguments)
        return Setup(workload, _changed(self.config, changes))

    def subject(self, name: str | None, parameter: str | None = None) -> SeriesId:
        """Its framework is left to the Source, since a function may make a workload of either."""
        subject = self.subject_without(name, [parameter] if parameter else [])
        items = (self.items_per_batch,) if self.items_per_batch else ()
        return replace(subject, parameter=parameter, items_per_batch=items)

    def subject_without(self, name: str | None, varied: Collection[str]) -> SeriesId:
        """What is the same, whatever values those names have."""
        if name is not None and not isinstance(name, str):
            raise InputError(f"name= labels the measurement, so it must be text, not {name!r}.")
        arguments = signatures.arguments_of(self.workload)
        config = changed_fields(self.config)
        for each in varied:
            if signatures.model_of(self.workload) and not _is_field(each):
                arguments = _without(arguments, f"shapes.{each}")
            elif each in arguments:
                del arguments[each]
            else:
                config = _without(config, each)
        # A path says nothing about the counts, but profiling changes them.
        config.pop("cache_dir", None)
        config.pop("profile_dir", None)
        if makes_profile(effective_options(self.config)):
            config["profiled"] = True
        return SeriesId(title(self.workload), name, plain(arguments), config=plain(config))


def _is_field(name: str) -> bool:
    return name.partition(".")[0] in _CONFIG_FIELDS


def _changed(config: Config, changes: Mapping[str, Any]) -> Config:
    """All at once, since some fields are only valid together. A dotted name is in a table."""
    fields: dict[str, Any] = {}
    for name, value in changes.items():
        head, _, key = name.partition(".")
        table = fields.get(head, getattr(config, head))
        if key and not isinstance(table, Mapping):
            raise InputError(f"{head} is not a table, so it has no {key}. Name {head} by itself.")
        fields[head] = {**dict(leaves(table)), key: value} if key else value
        if key and head == "engine_options":
            fields[head] = poplar_options(fields[head])
    return replace(config, **fields)


def _without(table: Mapping[str, Any], path: str) -> dict[str, Any]:
    """Less the entry of that dotted name, and any table that it leaves empty."""
    kept = dict(table)
    for key, value in table.items():
        inside = path.startswith(f"{key}.") and isinstance(value, Mapping)
        if inside:
            kept[key] = _without(value, path[len(key) + 1 :])
        if key == path or (inside and not kept[key]):
            del kept[key]
    return kept


def profile_name(config: ConfigFields, digest: str) -> str:
    """PopART files a profile under its session's name, so no two points may share one."""
    return f"bps{config.batches_per_step}-{settings_digest(config, digest)}"
