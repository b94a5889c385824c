"""Config: one frozen, validated description of how to run."""

from cyclecheck.config.settings import Config, changed_fields

__all__ = ["Config", "changed_fields"]
