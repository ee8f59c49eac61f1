# Each target sets up what it needs in .venv, from Python 3.11 or later alone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test check bench demo-source

demo: $(VENV)/.demo
	$(BIN)/live-monitor demo

test: $(VENV)/.dev
	$(BIN)/pytest

check: $(VENV)/.dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One at a time, on an idle machine.
bench: $(VENV)/.dev
	$(BIN)/python -m bench.words
	$(BIN)/python -m bench.live
	$(BIN)/python -m bench.clock

# Needs espeak-ng.
demo-source: $(VENV)/.demo
	$(BIN)/python -m live_monitor.testbed.demo

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e '.[demo]'
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e '.[demo,dev]'
	touch $@ $(VENV)/.demo
