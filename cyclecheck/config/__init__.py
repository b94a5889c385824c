"""The settings of a Config: frozen, checked, and read from TOML."""

from cyclecheck.config.fields import ConfigFields, changed_fields

__all__ = ["ConfigFields", "changed_fields"]
