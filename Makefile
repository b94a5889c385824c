# `make run` and `make test` each set up what they need in a virtual environment in this folder.
# ARGS goes to pytest: make run ARGS="--cycle-device=ipu -n 4"

# The Poplar SDK is built for Python 3.8.
PYTHON ?= $(shell [ -n "$$POPLAR_SDK_ENABLED" ] && python3.8 -c '' 2>/dev/null && echo python3.8 || echo python3)
VENV ?= .venv
PINS ?=
# Which of our own tests to run. `make test MARKS=` runs them all.
MARKS ?= not slow

# The folder that holds Graphcore's popart, if the SDK is enabled. It then gets an environment of
# its own, which keeps to the SDK's pins and leaves yours alone.
SDK := $(shell $(PYTHON) -c 'from cyclecheck import sdk; print(sdk.popart_path().parents[1] if sdk.has_popart() else "")')
VERSION := $(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
SDK_VENV := $(VENV)-sdk-$(VERSION)
RUN_VENV := $(if $(SDK),$(SDK_VENV),$(VENV))

.PHONY: run test lint python

run: $(RUN_VENV)/.ready
	$(RUN_VENV)/bin/python -m pytest -m requires_ipu $(ARGS)

test: $(VENV)/.ready
	env -u PYTHONPATH -u POPLAR_SDK_ENABLED $(VENV)/bin/python -m pytest tests -m "$(MARKS)" -n auto --maxprocesses=4 --dist=worksteal $(ARGS)

lint: $(VENV)/.ready-to-lint
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

# For scripts: sets up as `run` does, and prints the interpreter.
python: $(RUN_VENV)/.ready
	@cd $(RUN_VENV) && echo "$$PWD/bin/python"

INSTALL = env -u PYTHONPATH $(@D)/bin/python -m pip install --quiet >&2 $(if $(PINS),--constraint $(PINS))
# The default mode adds an import hook, which the SDK's pytest 6 warns about on every run.
EDITABLE = --config-settings editable_mode=compat --editable

$(SDK_VENV)/.ready: PINS = $(if $(filter 3.8,$(VERSION)),constraints-sdk.txt)
$(VENV)/.ready $(SDK_VENV)/.ready: pyproject.toml requirements.txt constraints-sdk.txt
	$(PYTHON) -m venv $(@D)
	$(INSTALL) 'pip>=23'
	$(INSTALL) $(EDITABLE) .
	$(if $(filter $(SDK_VENV),$(@D)),echo "$(SDK)" > $(@D)/lib/python$(VERSION)/site-packages/poplar-sdk.pth)
	touch $@

$(VENV)/.ready-to-lint: $(VENV)/.ready
	$(INSTALL) $(EDITABLE) '.[lint]'
	touch $@
