# Every target first sets up what it needs in .venv. Choose the interpreter with `make PYTHON=python3.12 ...`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test test-slow test-libraries test-browser test-faults test-install lint speed install

demo: install  ## Train for a minute in a new folder under runs/, then measure the result against the bots
	$(BIN)/mattazza train --algorithm vine --seconds 60 --results 400

test: install
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

test-slow: install  ## Every algorithm learns, and ranks work together
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 -m slow

test-libraries: $(VENV)/.libraries  ## MaskablePPO, Tianshou, TorchRL, OpenSpiel, ONNX and video
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 -m libraries

test-browser: $(VENV)/.browser  ## Needs Chromium on PATH, or named by MATTAZZA_CHROMIUM
	$(BIN)/python -m pytest -m browser

test-faults: install  ## Kills, full disks, and 100 million random cards
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 -m faults

test-install: install  ## In new environments. WAYS=wheel picks one of wheel, sdist, git and read_only
	$(BIN)/python -m pytest -m install -k "$(WAYS)"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy speed scripts
	$(BIN)/lint-imports

speed: $(VENV)/.libraries
	$(BIN)/python speed/run.py

install: $(VENV)/.core

$(VENV)/.core: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Mattazza needs Python 3.11 or newer: try make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV). The first time takes a few minutes."
	$(INSTALL) ".[dev]"
	touch $@

$(VENV)/.libraries: $(VENV)/.core
	$(INSTALL) ".[onnx,openspiel,peers,sb3,tianshou,torchrl,video]"
	touch $@

$(VENV)/.browser: $(VENV)/.core
	$(INSTALL) ".[browser]"
	touch $@
