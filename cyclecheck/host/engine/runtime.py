"""ONNX Runtime's sessions, with PopART's errors."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Iterator

import onnx

from cyclecheck.host.exceptions import OutOfMemoryException, popart_exception
from cyclecheck.ort.arrays import NoRoom
from cyclecheck.ort.sessions import open_session
from cyclecheck.weights import pieces


def compile_model(model: onnx.ModelProto | bytes) -> Any:
    """A whole model, or an outline."""
    serialized = model if isinstance(model, bytes) else model.SerializeToString()
    with reporting_errors(popart_exception):
        return open_session(pieces(serialized))


@contextmanager
def reporting_errors(kind: type[popart_exception]) -> Iterator[None]:
    """Turn ONNX Runtime's exceptions, which share no base of their own, into one of PopART's."""
    try:
        yield
    except NoRoom as error:
        raise OutOfMemoryException(str(error)) from None
    except Exception as error:
        if type(error) is RuntimeError or type(error).__module__.startswith("onnxruntime"):
            raise kind(f"ONNX Runtime cannot run this model: {error}") from None
        raise
