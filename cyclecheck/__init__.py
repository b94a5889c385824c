"""Hardware cycle-count profiling tests for Graphcore IPUs."""

__version__ = "0.1.0"
