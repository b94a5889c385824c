"""The three forms of a workload."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, Callable, Mapping, Sequence, Union


@dataclass(frozen=True, eq=False)
class Model:
    """A graph and data that you already have.

    `proto` is an ONNX model: its bytes, a `ModelProto` or the path of a file. `anchors` names the
    tensors to bring back, by default the graph's outputs. `inputs` gives one batch for any input,
    which every batch of a step then repeats; the other inputs are made up.
    """

    proto: Any
    anchors: Sequence[str] | None = None
    inputs: Mapping[str, Any] | None = None


Workload = Union[Callable[..., Any], str, "os.PathLike[str]", Model]
