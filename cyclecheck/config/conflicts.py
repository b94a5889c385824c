"""Settings that are each valid, and cannot run together."""

from __future__ import annotations

from typing import Any


def conflicts(config: Any) -> list[tuple[object, str]]:
    """Each rule of the SDK that needs no graph to check: whether it is broken, and the cure."""
    inner = "inner" in config.counters
    unplaced = config.virtual_graphs == "off"
    ipus = config.ipus or config.replicas
    return [
        (
            not _is_power_of_two(config.replicas),
            f"replicas={config.replicas} cannot run: a device has a power of two of IPUs, which "
            "the replicas share equally. Use 1, 2, 4, 8...",
        ),
        (
            not _is_power_of_two(ipus) or ipus < config.replicas,
            f"ipus={ipus} cannot run: it counts the IPUs of all {config.replicas} replica(s), and "
            "must be a power of two. Leave it out to get the fewest that fit.",
        ),
        (
            config.io_tiles % 2 or 0 < config.io_tiles < 32,
            f"io_tiles={config.io_tiles} is invalid: use 0, or an even number of 32 or more.",
        ),
        (
            config.io_tiles and unplaced,
            "PopART ignores io_tiles while virtual graphs are off. Leave virtual_graphs out.",
        ),
        (
            config.io_tiles and config.tiles_per_ipu,
            "io_tiles needs a device with all its tiles. Leave tiles_per_ipu out.",
        ),
        (
            config.pipelining and unplaced,
            "pipelining needs virtual graphs. Leave virtual_graphs out.",
        ),
        (
            config.pipelining and inner,
            'PopART creates no inner counters under pipelining. Use counters={"outer"}.',
        ),
        (
            config.overlap_io and inner,
            "overlap_io needs explicit main loops, in which PopART creates no inner counters. "
            'Use counters={"outer"}.',
        ),
        (
            config.overlap_io and not config.io_tiles,
            "overlap_io streams data through IO tiles. Set io_tiles to 32 or more.",
        ),
        (
            config.overlap_io and config.synthetic_data,
            "overlap_io has nothing to overlap with synthetic data, and PopART would leave its "
            "streams unconnected. Leave synthetic_data out.",
        ),
        (
            (config.output_mode == "every_n") != (config.output_every is not None),
            'output_mode="every_n" and output_every go together. Set both, or neither.',
        ),
        (
            config.output_mode == "every_n" and config.pipelining,
            'PopART cannot return every nth batch of a pipeline. Use output_mode="all" or "final".',
        ),
        (
            config.popdist and config.replicas > 1,
            "Under popdist, poprun's --num-replicas sets the replicas. Leave replicas out.",
        ),
        (
            config.popdist and config.tiles_per_ipu,
            "Under popdist, poprun chooses the device. Leave tiles_per_ipu out.",
        ),
    ]


def _is_power_of_two(number: int) -> bool:
    return number & (number - 1) == 0
