"""The shortest step that runs a batch as the user's does.

Poplar keeps one count for each program, of its last execution, and the host rebuilds the whole
step from those. So further batches add nothing to a report but its size.
"""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from cyclecheck.frameworks.config import Config
from cyclecheck.frameworks.popart import placed
from cyclecheck.workloads import Training

if TYPE_CHECKING:
    from cyclecheck.workloads.graph import Graph

_NEVER_OVERLAPPED = 2  # the first exchange with the host, and the last
_MAY_SET_A_PERIOD = {"outputMode", "anchorTensor"}  # in the `poptorch` table
_TOO_SHORT = re.compile(r"number of pipeline stages \((\d+)\)")  # in PopART's and PopTorch's words


def shortened(config: Config, stages: int) -> Config:
    """It still fills a pipeline of so many stages, and overlaps its IO.

    Gradient accumulation stays, since it decides how many batches share the optimizer's step.
    """
    if not _MAY_SET_A_PERIOD.isdisjoint(config.poptorch):  # a step is a multiple of each period
        return config
    if (config.gradient_accumulation or 1) > 1:  # then that loop is pipelined, or overlapped
        batches = 1
    elif config.io_tiles:
        batches = stages + _NEVER_OVERLAPPED
    else:
        batches = stages
    batches = min(batches, config.batches_per_step)
    period = config.output_every and math.gcd(config.output_every, batches)
    return replace(config, batches_per_step=batches, output_every=period)


def compare_in_whole_steps(*configs: Config) -> bool:
    """Where batches overlap, a short step is mostly filling and draining, which can turn a gain
    into a loss.
    """
    return any(config.pipelining or config.io_tiles for config in configs)


def stages_of(graph: Graph, training: Training | None, config: Config) -> int:
    """In training, every stage but the last comes again on the way back."""
    if not config.pipelining:
        return 1
    settled = placed(config, graph)
    if settled.virtual_graphs == "manual":
        forward = graph.pipeline_stages
    else:
        forward = (settled.ipus or 1) // settled.replicas
    return 2 * forward - 1 if training else forward


def stages_wanted(error: Exception) -> int:
    """Those of the pipeline that the SDK says a step cannot fill, or 0 for any other error."""
    found = _TOO_SHORT.search(str(error))
    return int(found[1]) if found else 0
