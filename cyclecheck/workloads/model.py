"""The three forms of a workload."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, Callable, Mapping, Sequence, Union

import numpy as np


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

    @property
    def keywords(self) -> dict[str, Any]:
        """What tells this Model from another of the same graph, as a partial's keywords do."""
        shapes = {name: np.shape(data) for name, data in (self.inputs or {}).items()}
        return {k: v for k, v in {"anchors": self.anchors, "shapes": shapes}.items() if v}


Workload = Union[Callable[..., Any], str, "os.PathLike[str]", Model]
