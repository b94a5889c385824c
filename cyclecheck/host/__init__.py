"""PopART's inference API on ONNX Runtime: `import cyclecheck.host as popart`.

It runs the graph on one CPU thread, counts it with a real clock, and refuses what PopART refuses.
Its counts are the host's, and never IPU cycles.

A node that a Builder made is read as PopART reads it, so 32-bit shapes and indexes work, at the
cost of a Cast, and `axes=[]` reduces over nothing. A node from any other tool means what ONNX says.

The host takes these, which PopART refuses:

- 64-bit inputs and anchors, and tensors of unknown shape, as long as each anchor's shape is fixed
- Clip with streamed bounds, MaxPool with dilations, and a random operator with a `seed`

The host refuses these, which PopART takes:

- Equal on floats before opset 11, Max and Min on integers, and an LRN of even size
- mixed FLOAT16 and FLOAT operands, and FLOAT16 scales in Resize
- a Sum anchor of BOOL or INT8
- reading a counter after detaching, or after loading another session

And these give other results:

- ArgMax, ArgMin and TopK give INT64 indexes.
- A ConvTranspose that works out its own padding puts the odd element on the other side.
- `gelu` is the tanh approximation.
- RandomUniform synthetic data lies between 0 and 1.
- An integer division by zero ends the process on ONNX Runtime 1.19, the last for Python 3.8.
"""
# ruff: noqa: F403

from cyclecheck.host.api.builder import *
from cyclecheck.host.api.clock import *
from cyclecheck.host.api.devices import *
from cyclecheck.host.api.library import *
from cyclecheck.host.api.options import *
from cyclecheck.host.api.patterns import *
from cyclecheck.host.api.session import *
from cyclecheck.host.api.stepio import *
from cyclecheck.host.dataflow import *
from cyclecheck.host.enums import *
from cyclecheck.host.exceptions import *
from cyclecheck.host.sdk_only import *
from cyclecheck.host.tensorinfo import *
