"""A strict double of Graphcore's poptorch, for a process with this folder's parent on its path."""
# ruff: noqa: F403

from poptorch.execution import *
from poptorch.options import *
