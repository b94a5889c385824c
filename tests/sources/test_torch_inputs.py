"""On the host, every batch gets the inputs that were given, of the classes that were given."""

import gc
import threading
import weakref
from collections import OrderedDict, UserDict, defaultdict, deque
from dataclasses import dataclass
from itertools import count
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest

from cyclecheck import InputError, Session, TorchModel
from cyclecheck.sources.torch_step import ExactStep, Step, Work
from tests.torch_extra import need_torch

torch = need_torch()


class Calls(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def run(function, inputs, kind=Step):
    step = kind(count().__next__, Work.of(TorchModel(Calls(function), inputs), None), 3, 0)
    step(), step()


class Cache:
    """Its keys have a history, as they do if they were filled with gradients on."""

    def __init__(self):
        self.layers = [SimpleNamespace(keys=torch.ones(1, requires_grad=True) * 2)]
        self.lock = threading.Lock()

    def extend(self):
        self.layers[0].keys = torch.cat([self.layers[0].keys, torch.ones(1)])


@dataclass
class Position:
    __slots__ = ("index",)
    index: int


class Finalized(SimpleNamespace):
    def __del__(self):
        pass


def ones():
    return torch.ones(2)


CHANGES = {
    "item": (lambda: {"k": ones()}, lambda d: d.update(k=d["k"].repeat(2))),
    "append": (lambda: [ones()], lambda items: items.append(ones())),
    "pop": (lambda: [ones()], list.pop),
    "deque": (lambda: deque([1]), deque.pop),
    "set": (lambda: {1}, set.pop),
    "in place": (ones, lambda x: x.add_(1)),
    "undone by the next call": (ones, lambda x: x.neg_()),
    "behind autograd's back": (ones, lambda x: x.data.add_(1)),
    "through numpy": (ones, lambda x: x.numpy().fill(0)),
    "shape": (ones, lambda x: x.unsqueeze_(0)),
    "array": (lambda: np.ones(2), lambda array: array.fill(0)),
    "slot": (lambda: Position(0), lambda each: setattr(each, "index", each.index + 1)),
    "attribute": (SimpleNamespace, lambda each: setattr(each, "filled", True)),
    "UserDict": (lambda: UserDict(k=ones()), lambda d: d.pop("k")),
    "resized": (ones, lambda x: x.resize_(100).zero_()),
    "bytes": (lambda: bytearray(2), bytearray.pop),
    "finalized": (lambda: Finalized(k=ones()), lambda each: setattr(each, "k", each.k.repeat(2))),
    "tensor in an object": (lambda: SimpleNamespace(k=ones()), lambda each: each.k.add_(1)),
    "sparse": (lambda: ones().to_sparse(), lambda x: x.mul_(2)),
}


@pytest.mark.parametrize("kind", [Step, ExactStep])
@pytest.mark.parametrize(("make", "change"), CHANGES.values(), ids=list(CHANGES))
def test_no_batch_sees_what_another_changed(make, change, kind):
    given, seen = make(), set()

    def forward(value):
        seen.add(repr(value))
        change(value)

    run(forward, (given,), kind)
    assert seen == {repr(given)} == {repr(make())}


def test_a_cache_object_given_by_name_stays_as_it_was():
    given, lengths = Cache(), set()

    def forward(*, cache):
        lengths.add(len(cache.layers[0].keys))
        cache.extend()

    run(forward, {"cache": given})
    assert lengths == {1} == {len(given.layers[0].keys)}


def test_a_change_that_begins_on_a_later_call_is_not_counted():
    calls, lengths = count(), []

    def forward(items):
        lengths.append(len(items))
        items.extend([0] * min(next(calls), 1))

    work = Work.of(TorchModel(Calls(forward), ([0],)), None)
    assert Step(lambda: sum(lengths), work, 3, 0)() == 3


def test_inputs_that_do_not_change_are_the_same_for_each_batch():
    seen = []
    run(lambda *inputs: seen.append(inputs), (ones(), Cache(), {"a", "b"}, np.ones(2), torch.half))
    assert len({id(x) for x, *_ in seen}) == 1


def test_views_sentinels_and_the_modules_own_layers_keep_their_ties():
    module, missing, keys = Calls(None), object(), ones()

    def forward(cache, sentinel, layer):
        cache.keys.zero_()
        assert (cache.first.item(), sentinel, layer) == (0, missing, module)

    module.forward = forward
    model = TorchModel(module, (SimpleNamespace(keys=keys, first=keys[:1]), missing, module))
    Step(int, Work.of(model, None), 2, 0)()


@pytest.mark.parametrize("make", [iter, lambda items: (each for each in items)])
def test_an_iterator_is_refused_only_if_it_is_used_up(make):
    run(id, (make([ones()]),))
    with pytest.raises(InputError, match="among its inputs, and that cannot be undone"):
        run(list, (make([ones()]),))


class Node:
    def __init__(self, index):
        self.index, self.neighbours = index, set()

    def __hash__(self):
        return self.index


class Subclass(torch.Tensor):
    pass


def cycle():
    one, other = Node(0), Node(1)
    one.neighbours.add(other), other.neighbours.add(one)
    return one


def tagged():
    tensor = ones()
    tensor.tag = torch.ones(1, requires_grad=True) * 2
    return SimpleNamespace(tensor=tensor)


@pytest.mark.parametrize("change", [len, list.pop])
@pytest.mark.parametrize("make", [lambda: Node(0), cycle, tagged, lambda: {"slow": True}])
def test_an_object_is_passed_as_itself(make, change):
    given, seen = make(), set()

    def forward(items):
        seen.add(id(items[0]))
        change(items)

    run(forward, ([given, ones()],))
    assert seen == {id(given)}


@pytest.mark.filterwarnings("ignore:.*(MaskedTensor|prototype):UserWarning")
@pytest.mark.parametrize(
    "make", [lambda x: x.as_subclass(Subclass), lambda x: torch.masked.masked_tensor(x, x > 0)]
)
def test_a_tensor_keeps_its_class(make):
    given, seen = make(ones()), set()
    run(lambda x: seen.add(type(x)), given)
    assert seen == {type(given)}


@pytest.mark.parametrize("kind", [dict, OrderedDict, UserDict, MappingProxyType])
def test_each_tensor_in_a_container_is_a_dense_one_of_its_own(kind):
    def forward(batch):
        assert type(batch) is kind
        assert batch["x"].is_contiguous()
        assert batch["x"] is not batch["y"]

    run(forward, (kind(dict.fromkeys("xy", torch.ones(4, 4)[::2, ::2])),))


def test_a_lazy_layer_may_be_an_input():
    run(lambda x, layer: layer(x), (ones(), torch.nn.LazyLinear(3)))


def test_inputs_are_restored_if_forward_fails():
    given = Cache()
    with pytest.raises(ZeroDivisionError):
        run(lambda cache: cache.extend() or 1 / 0, (given,))
    assert len(given.layers[0].keys) == 1


@pytest.mark.parametrize("change", [len, list.pop])
def test_an_exact_step_bears_the_cost_of_one_reading(change):
    work = Work.of(TorchModel(Calls(change), ([0],)), None)
    assert ExactStep(count(step=10).__next__, work, 3, 0)() == 10


class ReadsItems(dict):
    __getattr__ = dict.__getitem__


class OwnDict(dict):
    def __init__(self, x):
        super().__init__(x=x)
        self.__dict__ = self


class Frozen(OrderedDict):
    def __init__(self, x):
        OrderedDict.__setitem__(self, "x", x)

    def __setitem__(self, key, value):
        raise TypeError("frozen")

    x = property(lambda self: self["x"])


class Encoding(UserDict):
    def __getattr__(self, name):
        return self.data[name]


class Defaults(defaultdict):
    x = property(lambda self: self["x"])


class Proxy:
    def __init__(self, x):
        self.inner = SimpleNamespace(x=x)

    def __getattr__(self, name):
        return getattr(self.inner, name)


class Pair(tuple):
    def __new__(cls, x, y=None):
        return super().__new__(cls, (x, y))

    def __getnewargs__(self):
        return tuple(self)

    x = property(lambda self: self[0])


@pytest.mark.parametrize(
    "make", [ReadsItems, OwnDict, Frozen, Encoding, Proxy, Pair, lambda x: Defaults(list, x=x)]
)
def test_an_input_keeps_its_class(make):
    given = make(x=ones())

    def forward(batch):
        assert type(batch) is type(given)
        assert batch.x.add_(1).tolist() == [2, 2]

    run(forward, (given,))
    assert given.x.tolist() == [1, 1]


def test_a_mapping_of_any_class_gives_keywords_and_the_same_series():
    models = [TorchModel(Calls(lambda x: x), kind(x=ones())) for kind in (dict, Encoding)]
    with Session(models[1], device="host") as session:
        assert session.run()["outer"] > 0
    assert models[1].keywords == {"shapes": [[2]]}
    assert models[0].digest() == models[1].digest()


class Keeps(torch.nn.Module):
    def __init__(self, resize, hold=lambda layer: layer):
        super().__init__()
        layer, self.work = SimpleNamespace(keys=ones()), 0
        self.cache, self.layer, self.resize = hold(layer), lambda: layer, resize

    def forward(self):
        layer = self.layer()
        layer.keys = torch.ones(self.resize(len(layer.keys)))
        self.work += len(layer.keys)


def step_of(module, kind=Step):
    return kind(lambda: module.work, Work.of(TorchModel(module), None), 1, None)


HOLDERS = {
    "deep": lambda layer: SimpleNamespace(own=SimpleNamespace(layers=[{"first": layer}])),
    "fifth": lambda layer: {**dict.fromkeys("abcd", torch.ones(10_000)), "e": layer},
    "deque": lambda layer: deque([layer]),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=list(HOLDERS))
def test_a_cache_that_keeps_growing_in_the_module_is_refused(hold):
    with pytest.raises(InputError, match=r"grew its cache from \[4\] to .* as an input"):
        step_of(Keeps(lambda size: size + 1, hold))()


@pytest.mark.parametrize("kind", [Step, ExactStep])
@pytest.mark.parametrize("window", [8, 200])
def test_a_window_is_counted_once_it_has_filled(window, kind):
    assert step_of(Keeps(lambda size: min(size + 1, window)), kind)() == window


def test_a_random_size_is_not_growth():
    random = np.random.default_rng(0)
    step = step_of(Keeps(lambda size: random.integers(1, 4096)))
    assert all(step() for _ in range(50))


def test_a_dead_proxy_in_the_module_does_no_harm():
    module = Keeps(lambda size: size)
    module.owner = weakref.proxy(owner := Node(0))
    del owner
    assert step_of(module)() == 2


def test_watching_a_tensor_does_not_make_it_dearer_to_use(monkeypatch):
    """A dict or a storage that Python has seen adds to the count, and so would move baselines."""
    asked, held = [], []
    monkeypatch.setattr(torch.Tensor, "untyped_storage", asked.append)
    run(lambda x: held.extend(map(type, gc.get_referents(x))), torch.ones(2))
    assert not asked
    assert dict not in held
