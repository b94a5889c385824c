"""IPUConfig, built from the names, types and defaults in api.json."""

import copy
import enum
import json
from pathlib import Path

API = json.loads(Path(__file__).with_name("api.json").read_text())
_ENUMS = {name: enum.Enum(name, members) for name, members in API["enums"].items()}
globals().update(_ENUMS)


def _fits(value, declared):
    if declared.startswith("Union"):  # an int, or a list or tuple of them
        items = value if type(value) in (list, tuple) else [value]
        return all(type(item) is int for item in items)
    return type(value).__name__ == declared


class _Category:
    def __init__(self, attributes):
        vars(self)["_declared"] = attributes
        for name, entry in attributes.items():
            if isinstance(entry, dict):
                vars(self)[name] = _Category(entry)
            else:
                kind, default = entry
                vars(self)[name] = _ENUMS[kind][default] if kind in _ENUMS else copy.copy(default)

    def __getattr__(self, name):
        raise ValueError(f"'{name}' is not a valid attribute of this config.")

    def __setattr__(self, name, value):
        if isinstance(getattr(self, name), _Category):
            raise Exception(f"{name} is a category and cannot be assigned to.")
        if not _fits(value, self._declared[name][0]):
            raise TypeError(f"{name} must be {self._declared[name][0]}, not {value!r}")
        vars(self)[name] = value

    def to_dict(self):
        found = {}
        for name in self._declared:
            value = getattr(self, name)
            if isinstance(value, _Category):
                found.update({f"{name}.{rest}": leaf for rest, leaf in value.to_dict().items()})
            else:
                found[name] = value
        return found


class IPUConfig(_Category):
    def __init__(self):
        super().__init__(API["IPUConfig"])

    def configure_ipu_system(self, device="cpu"):
        """Only the checks that TensorFlow makes before it touches a device."""
        for name, options in self.to_dict().items():
            if isinstance(options, dict) and not all(type(v) is str for v in options.values()):
                raise TypeError(f"The values of {name} must be str.")
        connection = self.device_connection
        if connection.type.name in ("NEVER", "PRE_COMPILE") and not connection.version:
            raise ValueError("device_connection.version must be set")
        if self.io_tiles.place_ops_on_io_tiles and not self.io_tiles.num_io_tiles:
            raise ValueError("Cannot place ops on I/O tiles when there are none")
        if self.io_tiles.num_io_tiles > 192:
            raise ValueError("There can be 192 I/O tiles at most")
        if bool(self.auto_select_ipus) == (self.select_ipus != []):
            raise ValueError("Set one of auto_select_ipus and select_ipus")
