"""The operators of `cyclecheck bench`. This module imports torch."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import torch

Sizes = Sequence[int]
Loop = Callable[[int, Any, "list[torch.Tensor]"], Sequence[torch.Tensor]]

_DTYPES = {"float32": torch.float32, "float16": torch.float16}


class LoopBody(torch.nn.Module):
    """`function(*operands)` as the body of a loop, which carries the operands and the result."""

    def __init__(
        self, function: Callable[..., torch.Tensor], operands: Sequence[torch.Tensor], dtype: str
    ) -> None:
        super().__init__()
        if dtype not in _DTYPES:
            raise ValueError(f"dtype must be {' or '.join(_DTYPES)}, not {dtype!r}")
        self._function = function
        # The result is carried too, so that a compiler cannot drop it as unused.
        for place, tensor in enumerate([*operands, function(*operands)]):
            self.register_buffer(f"carried_{place}", tensor)
        self.to(_DTYPES[dtype])  # last, as PopTorch's torch has few float16 operators for a CPU

    def loop_inputs(self) -> list[torch.Tensor]:
        return list(self.buffers())

    def forward(self, *carried: torch.Tensor) -> tuple[torch.Tensor, ...]:
        operands = carried[:-1]
        return (*operands, self._function(*operands))


class Repeated(torch.nn.Module):
    """An operator run `repeats` times by `loop`, which is `poptorch.for_loop` or `real_loop`."""

    def __init__(self, operator: Any, repeats: int, loop: Loop) -> None:
        super().__init__()
        self.operator, self._repeats, self._loop = operator, repeats, loop

    def forward(self) -> torch.Tensor:
        return self._loop(self._repeats, self.operator, list(self.operator.loop_inputs()))[-1]


def real_loop(count: int, body: Any, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
    """`poptorch.for_loop` for a CPU, where that one runs its body just once."""
    carried = [tensor.clone() for tensor in inputs]
    for _ in range(count):
        returned = body(*carried)
        carried = [returned] if isinstance(returned, torch.Tensor) else returned
    return carried


def scatter(
    input_shape: Sizes, index_shape: Sizes, dim: int = 0, dtype: str = "float32"
) -> LoopBody:
    operands = _scattered(input_shape, index_shape, dim)
    return LoopBody(lambda x, index, source: x.scatter(dim, index, source), operands, dtype)


def scatter_reduce(
    input_shape: Sizes,
    index_shape: Sizes,
    dim: int = 0,
    reduce: str = "sum",
    include_self: bool = True,
    dtype: str = "float32",
) -> LoopBody:
    def function(x: torch.Tensor, index: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
        return x.scatter_reduce(dim, index, source, reduce, include_self=include_self)

    return LoopBody(function, _scattered(input_shape, index_shape, dim), dtype)


def gather(
    input_shape: Sizes, index_shape: Sizes, dim: int = 0, dtype: str = "float32"
) -> LoopBody:
    operands = _values(input_shape), _indexes(input_shape[dim], index_shape)
    return LoopBody(lambda x, index: x.gather(dim, index), operands, dtype)


def index_select(
    input_shape: Sizes, index_size: int, dim: int = 0, dtype: str = "float32"
) -> LoopBody:
    operands = _values(input_shape), _indexes(input_shape[dim], [index_size])
    return LoopBody(lambda x, index: x.index_select(dim, index), operands, dtype)


def matmul(left_shape: Sizes, right_shape: Sizes, dtype: str = "float32") -> LoopBody:
    return LoopBody(lambda a, b: a @ b, [_values(left_shape), _values(right_shape)], dtype)


SHIPPED: dict[str, Callable[..., LoopBody]] = {
    each.__name__: each for each in (scatter, scatter_reduce, gather, index_select, matmul)
}


def _scattered(input_shape: Sizes, index_shape: Sizes, dim: int) -> list[torch.Tensor]:
    return [_values(input_shape), _indexes(input_shape[dim], index_shape), _values(index_shape)]


def _values(shape: Sizes) -> torch.Tensor:
    return torch.randn(_sizes(shape))


def _indexes(below: int, shape: Sizes) -> torch.Tensor:
    return torch.randint(below, _sizes(shape))


def _sizes(shape: Sizes) -> list[int]:
    if not isinstance(shape, (list, tuple)) or not all(type(n) is int and n > 0 for n in shape):
        raise ValueError(f"a shape is a list of whole numbers above zero, not {shape!r}")
    return list(shape)
