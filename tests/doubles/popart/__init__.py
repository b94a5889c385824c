"""A strict double of Graphcore's popart, for a subprocess with this folder's parent on its path."""

import sys

if "onnx" in sys.modules:
    raise ImportError("popart must be imported before onnx.")

from popart_core import *  # noqa: F403
