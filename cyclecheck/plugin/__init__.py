"""The pytest plugin. It is loaded in every project, so it imports the machinery only when used."""
# ruff: noqa: F401 - pytest finds them here

from cyclecheck.plugin.fixtures import (
    cycle_device,
    cycle_record,
    cycle_session,
    cycle_sweep,
    cycle_tune,
)
from cyclecheck.plugin.hooks import (
    pytest_cmdline_main,
    pytest_collection_modifyitems,
    pytest_configure,
    pytest_load_initial_conftests,
    pytest_runtest_makereport,
)
from cyclecheck.plugin.options import pytest_addoption
