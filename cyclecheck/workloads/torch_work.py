"""The work that the shapes imply in one call of a PyTorch kernel. It never stands for a count."""

from __future__ import annotations

import math
from typing import Any, Callable, Sequence

from cyclecheck.workloads.pytorch import tensors_in
from cyclecheck.workloads.submodules import held_bytes

_MOVE_NOTHING = {"_unsafe_view", "empty", "empty_like", "empty_strided", "new_empty"}
_READ_NOTHING = {
    *("fill_", "full_like", "new_full", "new_ones", "new_zeros", "ones_like", "rand_like"),
    *("randn_like", "zero_", "zeros_like"),
}
_READ_WHAT_THEY_RETURN = {"embedding", "gather", "index", "index_select", "take"}
# We cannot say how much these read, write or multiply.
_OBSCURE = {
    *("_embedding_bag", "_embedding_bag_forward_only", "_index_put_impl_", "_trilinear"),
    *("index_add_", "index_copy_", "index_put_", "scatter_", "scatter_add_"),
    *("_scaled_mm", "_weight_int4pack_mm_for_cpu", "_weight_int8pack_mm", "addbmm", "conv_tbc"),
}

_Arguments = Sequence[Any]


def is_understood(kernel: Any, arguments: _Arguments) -> bool:
    """The packed weights of quantized layers are no tensors, and sparse ones skip their zeros."""
    plain = all(str(t.layout) == "torch.strided" and not t.is_nested for t in tensors_in(arguments))
    return plain and kernel.namespace == "aten" and _name(kernel) not in _OBSCURE


def multiply_adds(kernel: Any, arguments: _Arguments, result: Any) -> int | None:
    formula = _MULTIPLY_ADDS.get(_name(kernel))
    return formula(arguments, next(tensors_in(result))) if formula else None


def bytes_moved(kernel: Any, arguments: _Arguments, result: Any) -> int:
    """Each tensor once, however often the kernel may come back to it."""
    name = _name(kernel)
    if kernel.is_view or name in _MOVE_NOTHING:
        return 0
    written = sum(map(held_bytes, tensors_in(result)))
    read = {id(tensor): held_bytes(tensor) for tensor in tensors_in(arguments)}
    if name in _READ_NOTHING or name == "copy_":
        del read[id(arguments[0])]
    elif name in _READ_WHAT_THEY_RETURN:
        read[id(arguments[0])] = min(read[id(arguments[0])], written)
    return sum(read.values()) + written


def _name(kernel: Any) -> str:
    return str(kernel.overloadpacket.__name__)


def _product(left: int) -> Callable[[_Arguments, Any], int]:
    """`left` is the place of the first factor among the arguments."""
    return lambda arguments, result: int(result.numel() * arguments[left].shape[-1])


def _convolution(arguments: _Arguments, result: Any) -> int:
    """A kernel spans the channels of one group."""
    image, kernel, transposed = arguments[0], arguments[1], arguments[6]
    return int((image if transposed else result).numel() * math.prod(kernel.shape[1:]))


def _attention(arguments: _Arguments, result: Any) -> int:
    query, key = arguments[:2]
    return int((query.numel() + result.numel()) * key.shape[-2])


def _multi_head_attention(arguments: _Arguments, result: Any) -> int:
    """With its four projections."""
    query, key, value, width = arguments[:4]
    projected = query.numel() + key.numel() + value.numel() + result.numel()
    return int(projected * width) + _attention(arguments, result)


def _encoder_layer(arguments: _Arguments, result: Any) -> int:
    """Each token meets each of the layer's matrices, and attends to every token."""
    tokens, width = arguments[:2]
    weights = sum(arguments[at].numel() for at in (3, 5, 14, 16))
    return int(tokens.numel() // width * weights) + _attention([tokens, tokens], result)


def _recurrent_layer(arguments: _Arguments, result: Any) -> int:
    steps, of_input, of_state = arguments[:3]
    return int(math.prod(steps.shape[:-1]) * (of_input.numel() + of_state.numel()))


_MULTIPLY_ADDS: dict[str, Callable[[_Arguments, Any], int]] = {
    **dict.fromkeys(["_int_mm", "bmm", "dot", "mm", "mv"], _product(left=0)),
    **dict.fromkeys(["_addmm_activation", "addmm", "addmv", "baddbmm"], _product(left=1)),
    **dict.fromkeys(["_convolution", "convolution"], _convolution),
    "_native_multi_head_attention": _multi_head_attention,
    "_scaled_dot_product_flash_attention_for_cpu": _attention,
    "_transformer_encoder_layer_fwd": _encoder_layer,
    "mkldnn_rnn_layer": _recurrent_layer,
}
