# Each target sets up what it needs in .venv, from Python 3.11 or later alone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test check fuzz peers bench demo-source

demo: $(VENV)/.demo
	$(BIN)/live-monitor demo

# Many tests wait in real time, so two files run at once. They start the command hundreds of
# times, and where PYTHONDONTWRITEBYTECODE is set each start would compile it again.
test: $(VENV)/.dev
	$(BIN)/python -m compileall -q live_monitor adapters replay
	$(BIN)/pytest -n 2 --dist loadfile -m 'not alone'
	$(BIN)/pytest -m alone

check: $(VENV)/.dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: $(VENV)/.dev
	$(BIN)/pytest tests/fuzz/fuzz_*.py

# Other people's servers and clients, each in an environment of its own.
PEERS := $(patsubst tests/peers/requirements/%.txt,.peers/%/.installed,$(wildcard tests/peers/requirements/*.txt))

peers: $(VENV)/.dev $(PEERS)
	$(BIN)/pytest tests/peers -rP --show-capture=stdout

.peers/%/.installed: tests/peers/requirements/%.txt
	$(PYTHON) -m venv .peers/$*
	.peers/$*/bin/python -m pip install -r $<
	touch $@

# One at a time, on an idle machine.
BENCHES := words live clock adapters speed display memory compare load kills alerts watch
ifdef LIVE_MONITOR_TEST_DATA
BENCHES += humans talks no_references pragsim
endif

bench: $(VENV)/.dev .peers/omnisteval/.installed
	$(BIN)/live-monitor calibrate
	set -e; for name in $(BENCHES); do echo "== $$name"; $(BIN)/python -m bench.$$name; done
	$(BIN)/python -m bench.watch mic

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
	$(BIN)/python -m pip install torch==2.13.0
	$(BIN)/python -m pip install -e '.[demo,models,cluster,dev]'
	touch $@ $(VENV)/.demo
