"""The state of all that a value holds, kept so that a change can be noticed and undone.

Nothing is copied for `forward`: a change is undone in place, so each object keeps its identity.
"""

from __future__ import annotations

import gc
import operator
import sys
from collections import OrderedDict, defaultdict, deque
from contextlib import suppress
from functools import partial
from types import FrameType, FunctionType, GeneratorType, MemberDescriptorType, ModuleType
from typing import Any, Callable, Container, Iterable, Iterator, NamedTuple

_ATOMS = {type(None), bool, int, float, str, bytes}
_CODE = (type, FunctionType, ModuleType, FrameType)
# The objects of these packages serve the whole process, and other threads change them.
_SERVICES = {"asyncio", "concurrent", "logging", "multiprocessing", "queue", "threading", "weakref"}


class _State(NamedTuple):
    owner: type
    is_intact: Callable[[], bool]
    restore: Callable[[], object]


class Snapshot:
    """It leaves out the objects whose ids are in `outside`, and state that it cannot read."""

    def __init__(self, value: object, outside: Container[int] = ()) -> None:
        held = [each for each in reachable(value, outside) if _is_data(each)]
        self._states: list[_State] = []
        # Attributes are restored first, since the hash of a key may rest on them.
        for record in (_attributes, _contents):
            for each in held:
                with suppress(Exception):  # each class hides its state in its own way
                    self._states.extend(record(each))

    def changed(self) -> list[type]:
        """The classes of the objects that have changed."""
        return [state.owner for state in self._states if not state.is_intact()]

    def restore(self) -> list[type]:
        """Gives the classes of the objects whose changes it could not undo."""
        changed = [state for state in self._states if not state.is_intact()]
        for state in changed:
            with suppress(Exception):  # it is then still changed
                state.restore()
        return [state.owner for state in changed if not state.is_intact()]


def reachable(value: object, outside: Container[int] = ()) -> Iterator[Any]:
    """The value and all that it holds, short of the objects whose ids are in `outside`.

    Some may be dead proxies, on which `isinstance` fails, so ask for their type.
    """
    seen, pending = set(), [value]
    while pending:
        each = pending.pop()
        if type(each) not in _ATOMS and id(each) not in seen and id(each) not in outside:
            seen.add(id(each))
            yield each
            if _is_data(each) and not issubclass(type(each), GeneratorType):
                pending.extend(gc.get_referents(each))


def is_tensor(value: object) -> bool:
    return issubclass(type(value), sys.modules["torch"].Tensor)


def attributes_of(value: object) -> dict[str, Any]:
    """As `vars` gives, without asking the class's `__getattr__`."""
    return object.__getattribute__(value, "__dict__") if type(value).__dictoffset__ else {}


def slots_of(value: object) -> dict[Any, Any]:
    """What each slot that is filled holds, by its descriptor."""
    filled = {}
    for kind in type(value).__mro__:
        if "__slots__" in vars(kind) or kind is defaultdict:
            for slot in vars(kind).values():
                if isinstance(slot, MemberDescriptorType):
                    with suppress(AttributeError):
                        filled[slot] = slot.__get__(value)
    return filled


def _is_data(value: object) -> bool:
    kind = type(value)
    is_code = issubclass(kind, _CODE)
    return not is_code and str(kind.__module__).partition(".")[0] not in _SERVICES


def _attributes(value: Any) -> Iterator[_State]:
    # Asking for a tensor's dict would make one, and slow each use. One that it has is reachable.
    if type(value).__dictoffset__ and not is_tensor(value):
        yield _items(value, lambda: _pairs(attributes_of(value)), partial(_set_attributes, value))
    if hasattr(type(value), "__slots__"):
        yield _items(value, lambda: _pairs(slots_of(value)), partial(_set_slots, value))


def _contents(value: Any) -> Iterator[_State]:
    kind, torch, numpy = type(value), sys.modules["torch"], sys.modules.get("numpy")
    if issubclass(kind, dict):
        yield _items(value, partial(_pairs, value), partial(_set_pairs, value))
    elif base := next((each for each in (list, deque, set) if issubclass(kind, each)), None):
        yield _items(value, partial(base.__iter__, value), partial(_refill, base, value))
    elif is_tensor(value):
        yield from _tensor(value)
    elif numpy and issubclass(kind, numpy.ndarray):
        restore = partial(numpy.copyto, value, value.copy())
        yield _reading(value, lambda: (value.shape, value.tobytes()), restore)
    elif kind is bytearray:
        yield _reading(value, value.copy, partial(value.__init__, bytes(value)))
    elif kind is torch.Generator:
        restore = partial(value.set_state, value.get_state())
        yield _reading(value, lambda: value.get_state().tolist(), restore)
    elif kind is GeneratorType:
        yield _reading(value, lambda: value.gi_frame is None, _cannot_rewind)
    elif kind.__module__ == "builtins" and hasattr(kind, "__length_hint__"):  # an iterator
        yield _reading(value, value.__length_hint__, _cannot_rewind)


def _items(
    value: object, read: Callable[[], Iterable[Any]], write: Callable[[list[Any]], None]
) -> _State:
    """Items are compared by identity, since each has a state of its own."""
    saved = list(read())

    def is_intact() -> bool:
        now = list(read())
        if issubclass(type(value), set):  # refilling it may change its order
            return set(map(id, now)) == set(map(id, saved))
        return len(now) == len(saved) and all(map(operator.is_, now, saved))

    return _State(type(value), is_intact, partial(write, saved))


def _reading(value: object, read: Callable[[], object], restore: Callable[[], object]) -> _State:
    saved = read()
    return _State(type(value), lambda: read() == saved, restore)


def _cannot_rewind() -> None:
    pass


def dict_base(kind: type) -> Any:
    """The class whose methods reach the items, whatever a subclass has made of its own."""
    return OrderedDict if issubclass(kind, OrderedDict) else dict


def _pairs(mapping: dict[Any, Any]) -> list[Any]:
    """Keys and values in turn."""
    return [each for pair in dict_base(type(mapping)).items(mapping) for each in pair]


def _set_pairs(mapping: dict[Any, Any], pairs: list[Any]) -> None:
    base = dict_base(type(mapping))
    base.clear(mapping)
    for key, item in zip(pairs[::2], pairs[1::2]):
        base.__setitem__(mapping, key, item)


def _set_attributes(value: object, pairs: list[Any]) -> None:
    _set_pairs(attributes_of(value), pairs)


def _set_slots(value: object, pairs: list[Any]) -> None:
    for slot in slots_of(value):
        slot.__delete__(value)
    for slot, item in zip(pairs[::2], pairs[1::2]):
        slot.__set__(value, item)


def _refill(base: Any, value: Any, items: list[Any]) -> None:
    base.clear(value)
    (base.update if base is set else base.extend)(value, items)


def _tensor(tensor: Any) -> Iterator[_State]:
    torch = sys.modules["torch"]
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    if is_wrapper or tensor.is_meta:  # a wrapper keeps its numbers in its attributes
        return
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        yield _by_version(tensor)
        return
    # Its storage is never asked for: once Python has seen that, each view of it costs more.
    alias, saved = tensor.detach(), tensor.detach().clone()

    def is_intact() -> bool:
        return _view(tensor) == _view(alias) and bool(_bytes(alias).equal(_bytes(saved)))

    def restore() -> None:
        tensor.data = alias
        alias.copy_(saved)

    yield _State(type(tensor), is_intact, restore)


def _view(tensor: Any) -> object:
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def _bytes(tensor: Any) -> Any:
    """Bytes compare alike for every dtype, and where a number is NaN."""
    flat = tensor.new_empty(tensor.numel())
    flat.view(tensor.shape).copy_(tensor)
    return flat.view(sys.modules["torch"].uint8)


def _by_version(tensor: Any) -> _State:
    """For a tensor without one block of memory. PyTorch counts the changes to it."""
    saved, version = tensor.detach().clone(), tensor._version

    def restore() -> None:
        nonlocal version
        tensor.copy_(saved)
        version = tensor._version

    return _State(type(tensor), lambda: tensor._version == version, restore)
