"""Tensors that a module keeps and extends, as a key cache that is not among its inputs.

A module is counted once its tensors stop growing, as a sliding window does. One that still grows
when the rounds or the seconds run out is refused.
"""

from __future__ import annotations

import math
import time
from collections import Counter
from typing import Any, Callable, NamedTuple

from cyclecheck.errors import InputError
from cyclecheck.workloads.pytorch import import_torch, shape_of
from cyclecheck.workloads.snapshot import is_tensor, reachable

_CALLS_A_ROUND, _MOST_ROUNDS, _MOST_SECONDS = 3, 2000, 5
_FEWEST_ROUNDS = 8  # a random size rises this often in a row once in 9! times
_MOST_ELEMENTS = 2**26  # so that watching a tensor grow does not use up the memory


class Growth(NamedTuple):
    old: tuple[int, ...]
    new: tuple[int, ...]


class KeptShapes:
    """The shapes of the tensors that the layers' attributes and buffers hold now, at any depth."""

    def __init__(self, module: Any) -> None:
        self._module, self._shapes = module, {}
        bookkeeping, layers = set(vars(import_torch().nn.Module())), dict(module.named_modules())
        outside = frozenset(map(id, layers.values()))
        for path, layer in layers.items():
            for name, value in {**vars(layer), **dict(layer.named_buffers(recurse=False))}.items():
                if name in bookkeeping:
                    continue
                held = filter(is_tensor, reachable(value, outside))
                shapes = Counter(tuple(shape_of(each)) for each in held if not each.is_nested)
                if shapes:
                    self._shapes[f"{path}.{name}".lstrip(".")] = shapes

    def grown(self) -> dict[str, Growth]:
        """The attributes in which a tensor has since given way to a larger one."""
        grown = {}
        for name, now in KeptShapes(self._module)._shapes.items():
            before = self._shapes.get(name, Counter([(0,)]))
            gone, come = before - now, now - before
            if gone and come:
                old, new = max(gone, key=math.prod), max(come, key=math.prod)
                if math.prod(new) > math.prod(old):
                    grown[name] = Growth(old, new)
        return grown


def outgrow(module: Any, call: Callable[[], object]) -> None:
    """Call the module until each of its tensors has stopped growing, and refuse it if one won't."""
    deadline = time.monotonic() + _MOST_SECONDS
    growing = _grown_in_round(module, call)
    for rounds in range(1, _MOST_ROUNDS):
        is_late = rounds >= _FEWEST_ROUNDS and time.monotonic() > deadline
        is_huge = rounds > 1 and any(math.prod(new) > _MOST_ELEMENTS for _, new in growing.values())
        if not growing or is_late or is_huge:
            break
        grown = _grown_in_round(module, call)
        growing = {n: Growth(growing[n].old, grown[n].new) for n in growing if n in grown}
    for name, (old, new) in growing.items():
        raise InputError(
            f"Calls of {type(module).__name__} grew its {name} from {list(old)} to {list(new)} "
            "without stopping, so each batch does other work. Give forward() that tensor as an "
            "input, or reset it there. If it has a limit, fill it first."
        )


def _grown_in_round(module: Any, call: Callable[[], object]) -> dict[str, Growth]:
    kept = KeptShapes(module)
    for _ in range(_CALLS_A_ROUND):
        call()
    return kept.grown()
