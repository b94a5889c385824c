"""One copy of each weight, however many models hold it.

Protobuf copies a whole model at every step: to parse it, to serialize it, to put it in a loop. So
we work on an *outline*: the same model, with a short token for the data of each large tensor. The
token is a hash of that data, which the process keeps once, for as long as some `Weights` holds it.

Tokens go in and out of the serialized bytes, so a model comes back exactly as it went in.
"""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from typing import Callable, Iterator, Union
from weakref import WeakValueDictionary

Buffer = Union[bytes, memoryview]

DEEPEST = 16  # subgraphs within subgraphs. ONNX Runtime 1.19 takes twice as long for each.

# The way from a model to its tensors, by the field numbers in onnx.proto.
_PARTS: dict[str, dict[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 11: "graph"},
    "tensor": dict.fromkeys((4, 5, 7, 9, 10, 11), "data"),
}
_DATA_TYPE = 2
_VARINT, _SIZED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}

# These stay in an outline, which is read for shapes and for indexes that need widening.
_SMALL_BYTES = 4096
_INT32, _UINT32 = 6, 12

# ASCII, in a multiple of 8 bytes: that parses as packed numbers of any type, and comes back intact.
_PREFIX = b"cyclecheck/data/"
_TOKEN = re.compile(b"(%s[0-9a-f]{64})" % _PREFIX)


class TooDeep(ValueError):
    """Subgraphs are nested past the limit."""


@dataclass(frozen=True, eq=False, repr=False)
class _Data:
    """Bytes cannot be weakly referenced by themselves."""

    content: bytes


_KEPT: WeakValueDictionary[bytes, _Data] = WeakValueDictionary()


class Weights:
    """Keeps the data behind the tokens that it has made or met. Hold it beside the outline."""

    def __init__(self) -> None:
        self._held: dict[bytes, _Data] = {}

    def outline(self, model: bytes, *, deepest: float = DEEPEST) -> bytes:
        """Of a model, or of an outline. Raises ValueError if it is not protobuf."""
        outline = b"".join(_rewrite(memoryview(model), "model", self._take, deepest))
        self.hold_only(outline)
        return outline

    def token(self, data: Buffer, data_type: int) -> bytes:
        """What an outline has for a tensor's data, which may be the data itself."""
        if len(data) <= _SMALL_BYTES or data_type in (_INT32, _UINT32):
            return bytes(data)
        token = _PREFIX + hashlib.sha256(data).hexdigest().encode()
        self._held[token] = _KEPT[token] = _KEPT.get(token) or _Data(bytes(data))
        return token

    def hold_only(self, outline: bytes) -> None:
        self._held = {token: _KEPT[token] for token in _TOKEN.findall(outline)}

    def _take(self, data: memoryview, data_type: int) -> list[Buffer]:
        return [self.token(data, data_type)]


def pieces(outline: bytes, message: str = "model") -> list[bytes]:
    """The whole message, in pieces that share the weights' memory: to write, hash or join."""
    if _PREFIX not in outline:
        return [outline]
    return list(map(bytes, _rewrite(memoryview(outline), message, _give_back, float("inf"))))


def whole_size(outline: bytes) -> int:
    """Within a few bytes for each tensor."""
    return len(outline) + sum(len(_KEPT[token].content) for token in _TOKEN.findall(outline))


def _give_back(data: memoryview, data_type: int) -> list[Buffer]:
    parts = _TOKEN.split(bytes(data))  # the odd ones are tokens
    return [_KEPT[part].content if index % 2 else part for index, part in enumerate(parts)]


def _rewrite(
    message: memoryview, kind: str, swap: Callable[[memoryview, int], list[Buffer]], deepest: float
) -> list[Buffer]:
    """With the data of each tensor swapped, and the lengths around it corrected."""
    if deepest < 0:
        raise TooDeep
    result: list[Buffer] = []
    done = data_type = 0
    for number, start, value, end in _fields(message):
        if isinstance(value, int):
            data_type = value if number == _DATA_TYPE else data_type
        elif part := _PARTS[kind].get(number):
            levels = deepest - (kind == "attribute" and part == "graph")
            new = swap(value, data_type) if part == "data" else _rewrite(value, part, swap, levels)
            if (size := sum(map(len, new))) != len(value):
                result += [message[done:start], _encoded(size), *new]
                done = end
    return [*result, message[done:]]


def _fields(message: memoryview) -> Iterator[tuple[int, int, int | memoryview, int]]:
    """Each field's number, where its tag ends, its value, and where it ends."""
    end = 0
    while end < len(message):
        tag, start = _decoded(message, end)
        number, wire_type = divmod(tag, 8)
        if wire_type in _FIXED_SIZES:
            end = start + _FIXED_SIZES[wire_type]
            continue
        value, end = _decoded(message, start)
        if wire_type == _VARINT:
            yield number, start, value, end
        elif wire_type == _SIZED and end + value <= len(message):
            end += value
            yield number, start, message[end - value : end], end
        else:
            raise ValueError("a field is damaged or cut short")


def _decoded(message: memoryview, start: int) -> tuple[int, int]:
    """A varint, and where it ends."""
    value = 0
    for index, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("a number is damaged or cut short")


def _encoded(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _encoded(value >> 7)
