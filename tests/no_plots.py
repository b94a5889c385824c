"""A plugin for a run whose test looks at no plot, as each takes a third of a second."""

import sys

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish():
    if page := sys.modules.get("cyclecheck.report.run.page"):
        page.draw = lambda run, families: ({}, "")
