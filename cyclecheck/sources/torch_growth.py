"""Tensors that a module keeps and extends, as a key cache that is not among its inputs."""

from __future__ import annotations

from itertools import islice
from typing import Any, Iterator, NamedTuple

from cyclecheck.workloads.pytorch import import_torch, shape_of

# Deep enough for a cache's layers. An attribute may also be a whole vocabulary.
_DEEPEST, _MOST_ITEMS = 3, 4


class Growth(NamedTuple):
    attribute: str
    old: list[int]
    new: list[int]


class KeptShapes:
    """The shapes that the layers' attributes and buffers have now."""

    def __init__(self, module: Any) -> None:
        self._module, self._shapes = module, {}
        bookkeeping = set(vars(import_torch().nn.Module()))
        for path, layer in module.named_modules():
            for name, value in {**vars(layer), **dict(layer.named_buffers(recurse=False))}.items():
                if name not in bookkeeping:
                    self._shapes[f"{path}.{name}".lstrip(".")] = list(_shapes(value, _DEEPEST))

    def growth(self) -> Growth | None:
        """The first that has grown since."""
        for name, shapes in KeptShapes(self._module)._shapes.items():
            for old, new in zip(self._shapes.get(name, ()), shapes):
                if len(old) == len(new) and old != new and all(map(int.__le__, old, new)):
                    return Growth(name, old, new)
        return None


def _shapes(value: Any, depth: int) -> Iterator[list[int]]:
    if value is None or isinstance(value, (int, float, str)):
        return
    if isinstance(value, import_torch().Tensor):
        yield [] if value.is_nested else shape_of(value)
    elif depth and not callable(value):
        for part in islice(_parts(value), _MOST_ITEMS):
            yield from _shapes(part, depth - 1)


def _parts(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return value
    if isinstance(value, dict):
        return value.values()
    attributes = vars(value).values() if type(value).__dictoffset__ else ()
    return (each for each in attributes if not isinstance(each, (int, float, str, type(None))))
