"""Reading an ONNX model with its weights, or saying what is wrong with it."""

from __future__ import annotations

import os
import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError, EncodeError
from onnx import external_data_helper

from cyclecheck.errors import InputError
from cyclecheck.memory import format_bytes, require_memory
from cyclecheck.weights import DEEPEST, TooDeep, Weights, pieces

LARGEST_MODEL = 2**31 - 1  # bytes, in one protobuf message, which is what a session takes
_SMALLER = "Measure a part of it, or a float16 export."

# What people pass by mistake, by its first bytes.
_MISTAKES = {
    b"version https://git-lfs": "a Git LFS pointer. Fetch the model with `git lfs pull`",
    b"PK\x03\x04": "a zip archive or a PyTorch checkpoint. Unpack it, or export it to ONNX",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"\x89HDF": "an HDF5 file, as Keras saves. Export it to ONNX",
    b"\x80": "a pickle, as PyTorch once saved. Export it to ONNX",
    b"<": "a web page or XML. Download the model's raw file",
}
_ONNX_START = b"\x08"  # the tag of ir_version, which is written first


def whole_model(outline: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.load_from_string(b"".join(pieces(outline.SerializeToString())))


def load_outline(source: Any, weights: Weights) -> onnx.ModelProto:
    """A model of our own to change, with the data of its large tensors in `weights`."""
    where = describe(source)
    if isinstance(source, (str, os.PathLike)):
        data, folder = _read(Path(source)), Path(source).parent
    elif isinstance(source, bytes):
        data, folder = source, Path()
    elif isinstance(source, onnx.ModelProto):
        data, folder = _serialized(source), Path()
    else:
        raise InputError(
            "A workload is a function of PopART's Builder, the path of an ONNX file, or a Model "
            f"of one; got {type(source).__name__}."
        )
    check_size(len(data), where, copies=1)
    model = _parsed(data, where, weights)
    if not model.graph.node:
        raise InputError(f"{where} has no operators, so there is nothing to measure.")
    _load_external_weights(model, folder, where, weights)
    return model


def describe(source: Any) -> str:
    """What a message calls the model."""
    return str(source) if isinstance(source, (str, os.PathLike)) else "The model"


def copy_model(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


def check_size(size: int, where: str, *, copies: int) -> None:
    """Before making that many copies of a model."""
    if size > LARGEST_MODEL:
        raise InputError(
            f"{where} takes {size / 2**30:.1f} GiB, and a session takes a model of up to 2 GiB. "
            + _SMALLER
        )
    task = f"{where} takes {format_bytes(size)}. Loading it"
    require_memory(copies * size, task, "Allow more memory, or measure a part of it.")


def _serialized(model: onnx.ModelProto) -> bytes:
    try:
        return bytes(model.SerializeToString())
    except (ValueError, EncodeError):
        raise InputError(
            f"The model cannot be serialized: it takes more than 2 GiB, or than is left. {_SMALLER}"
        ) from None


def _read(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, str(path), copies=2)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _parsed(data: bytes, where: str, weights: Weights) -> onnx.ModelProto:
    if not data:
        raise InputError(f"{where} is empty. Copy or export it again.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # protobuf 3 warns before it fails
            model = onnx.load_from_string(weights.outline(data))
    except TooDeep:
        raise InputError(
            f"{where} nests subgraphs more than {DEEPEST} deep, which is the limit. Export it with "
            "fewer branches and loops inside one another."
        ) from None
    except (DecodeError, ValueError):
        model = onnx.ModelProto()
    if _is_whole(model):
        return model
    if data.startswith(_ONNX_START):
        raise InputError(
            f"{where} is cut short or damaged: {len(data):,} bytes of it are not a whole ONNX "
            "model. Copy or export it again."
        )
    for start, mistake in _MISTAKES.items():
        if data.startswith(start):
            raise InputError(f"{where} is not an ONNX model: it looks like {mistake}.")
    raise InputError(f"{where} is not an ONNX model. Export the model to ONNX, in binary form.")


def _is_whole(model: onnx.ModelProto) -> bool:
    """Damage can parse: the opsets come after the graph, and a name that is not UTF-8 is bytes."""
    nodes = model.graph.node
    names = (name for node in nodes for name in (node.op_type, *node.input, *node.output))
    complete = model.HasField("graph") and (model.opset_import or not nodes)
    return bool(complete) and all(isinstance(name, str) for name in names)


def _load_external_weights(
    model: onnx.ModelProto, folder: Path, where: str, weights: Weights
) -> None:
    try:
        stored = list(filter(external_data_helper.uses_external_data, model.graph.initializer))
        check_size(sum(_stored_size(weight, folder) for weight in stored), where, copies=2)
        for weight in stored:
            loaded = deepcopy(weight)  # a model never frees what it has once held
            external_data_helper.load_external_data_for_tensor(loaded, str(folder))
            weight.raw_data = weights.token(loaded.raw_data, weight.data_type)
            weight.data_location = onnx.TensorProto.DEFAULT
            del weight.external_data[:]
        external_data_helper.load_external_data_for_model(model, str(folder))
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, onnx.checker.ValidationError) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"The external weights of {where} cannot be read: {reason}. "
            "They must be whole, in a plain file beside the model."
        ) from None


def _stored_size(weight: onnx.TensorProto, folder: Path) -> int:
    """Checked here because onnx 1.12 reads a short file without a word."""
    stored = external_data_helper.ExternalDataInfo(weight)
    path = folder / stored.location
    if not path.is_file():
        raise ValueError(f"{path} is missing")
    left = path.stat().st_size - (stored.offset or 0)
    if left < (stored.length or 0):
        raise ValueError(f"{path} is cut short")
    return int(stored.length or left)
