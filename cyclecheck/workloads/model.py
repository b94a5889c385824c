"""The three forms of a workload."""

from __future__ import annotations

import os
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence, Union
from zipfile import ZipFile

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.memory import require_memory

LARGEST_ARRAYS = 2**31  # bytes in an .npz, once unpacked


@dataclass(frozen=True, eq=False, init=False)
class Model:
    """A graph and data that you already have.

    `proto` is an ONNX model: its bytes, a `ModelProto` or the path of a file. `anchors` names the
    tensors to bring back, by default the graph's outputs. `inputs` gives one batch for any input,
    as a mapping or the path of an `.npz`, which every batch of a step then repeats; the other
    inputs are made up. `shapes` gives the shape of an input, or the size of a symbolic dimension.
    """

    proto: Any
    anchors: Sequence[str] | None
    inputs: Mapping[str, Any] | None
    shapes: Mapping[str, tuple[int, ...]]

    def __init__(
        self,
        proto: Any,
        anchors: Sequence[str] | None = None,
        inputs: Mapping[str, Any] | str | os.PathLike[str] | None = None,
        shapes: Mapping[str, Sequence[int] | int] | None = None,
    ) -> None:
        if isinstance(inputs, (str, os.PathLike)):
            inputs = _read_arrays(Path(inputs))
        for name, given in (("inputs", inputs), ("shapes", shapes)):
            if given is not None and not isinstance(given, Mapping):
                raise InputError(f"{name} must be a mapping by name; got {type(given).__name__}.")
        sizes = {name: _sizes(name, shape) for name, shape in (shapes or {}).items()}
        vars(self).update(proto=proto, anchors=anchors, inputs=inputs, shapes=sizes)

    @property
    def keywords(self) -> dict[str, Any]:
        """What tells this Model from another of the same graph, as a partial's keywords do."""
        shapes = {name: np.shape(data) for name, data in (self.inputs or {}).items()}
        told = {"anchors": self.anchors, "shapes": {**self.shapes, **shapes}}
        return {name: value for name, value in told.items() if value}


Workload = Union[Callable[..., Any], str, "os.PathLike[str]", Model]


def _sizes(name: str, shape: Any) -> tuple[int, ...]:
    sizes = list(shape) if isinstance(shape, (Sequence, np.ndarray)) else [shape]
    if not all(isinstance(size, Integral) and 0 <= int(size) < 2**63 for size in sizes):
        raise InputError(
            f"The shape of {name!r} takes whole numbers, 0 or more and below 2^63; got {shape!r}."
        )
    return tuple(map(int, sizes))


def _read_arrays(path: Path) -> dict[str, Any]:
    cure = "Save one batch of numbers with numpy.savez(path, NAME=array), under the inputs' names."
    try:
        # Unlike numpy.load, this takes nothing but an archive. It runs no pickle.
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            _check_unpacked(path, sum(member.file_size for member in ZipFile(file).infolist()))
            arrays = dict(archive)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    except Exception as error:  # zipfile, zlib and numpy's header parser each have their own
        raise InputError(f"{path} is damaged, or is not an .npz ({error}). {cure}") from None
    if not arrays or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise InputError(f"{path} is not an archive of arrays. {cure}")
    return arrays


def _check_unpacked(path: Path, size: int) -> None:
    cure = "Save one batch only: every batch of a step repeats it."
    if size > LARGEST_ARRAYS:
        raise InputError(f"{path} unpacks to {size:,} bytes, and the limit is 2 GiB. {cure}")
    require_memory(2 * size, f"Unpacking {path} and converting its arrays", cure)
