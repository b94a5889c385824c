"""The doubles' made-up tile memory. It moves as an IPU's would, and its figures mean nothing."""

import math
from collections import Counter
from typing import NamedTuple

import ipu_machine as machine

_CODE, _CODE_PER_OPERATOR, _INSTRUMENTS = 12_000, 24, 4_000  # bytes on every tile


class Tensor(NamedTuple):
    name: str
    kind: str  # weight, input, activation, or product: the result of a matmul or a convolution
    size: int
    ipu: int


class Plan(NamedTuple):
    """The settings that trade memory for cycles."""

    ipus: int = 1  # of a replica, which is all that a report covers
    tiles: int = machine.TILES
    batches: int = 1
    training: bool = False
    proportion: float = 0.6
    half_partials: bool = False
    recomputes: bool = False

    @property
    def passes(self):
        """Over the graph, for each batch."""
        if not self.training:
            return 1
        return 4 if self.recomputes else 3

    @property
    def product_cost(self):
        """Against that with the default settings."""
        return (0.6 / max(self.proportion, 0.01)) ** 0.25 * (0.85 if self.half_partials else 1)


def lay_out(tensors, plan, instrumented):
    """What a report holds: every tile's bytes, and each IPU's variables, always live and not."""
    tensors, tiles, ipus = list(tensors), [], []
    for ipu in range(plan.ipus):
        own = [tensor for tensor in tensors if tensor.ipu == ipu]
        code = _CODE + _CODE_PER_OPERATOR * len(own) + 8 * plan.batches.bit_length()
        code += _INSTRUMENTS if instrumented else 0
        weights, passing = _weights(own, plan), _passing(own, plan)
        ipus.append([{**weights, "vertexCode": code * plan.tiles}, passing])
        kept, temporary = (sum(sizes.values()) / plan.tiles for sizes in (weights, passing))
        for tile in range(plan.tiles):
            share = 0.9 + 0.2 * ((37 * tile + 11 * ipu + 5) % 101) / 100
            always, not_always = code + round(kept * share), round(temporary * share)
            gaps = (always + not_always) // 50
            tiles.append([always + not_always + gaps, always, not_always])
    target = {"capacity": machine.TILE_BYTES, "tiles_per_ipu": plan.tiles}
    return {**target, "tiles": tiles, "ipus": ipus}


def _weights(tensors, plan):
    copies = 2 if plan.training else 1  # the optimizer's state
    return {each.name: each.size * copies for each in tensors if each.kind == "weight"}


def _passing(tensors, plan):
    """At the busiest step. Training keeps activations for the backward pass."""
    values = sorted((each for each in tensors if each.kind != "weight"), key=lambda t: -t.size)
    live = 2
    if plan.training:
        live = 1 + math.ceil(math.sqrt(len(values))) if plan.recomputes else len(values)
    sizes = Counter()
    for each in values[:live]:
        sizes[each.name] += each.size
    largest = max((each.size for each in values if each.kind == "product"), default=0)
    if largest:
        sizes["partials"] = round(largest * plan.proportion * (2 if plan.half_partials else 4))
    return dict(sizes)
