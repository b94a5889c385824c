"""PopART's inference API on ONNX Runtime: `import cyclecheck.host as popart`.

It runs the graph on one CPU thread, counts it with a real clock, and refuses what PopART refuses.
Its counts are the host's, and never IPU cycles.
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
