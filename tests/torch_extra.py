"""Tests that need torch skip without it, except where CYCLECHECK_NEED_TORCH says it is there."""

import importlib
import os

import pytest


def need_torch():
    if os.environ.get("CYCLECHECK_NEED_TORCH"):
        return importlib.import_module("torch")
    return pytest.importorskip("torch")
