# Each target sets up what it needs in .venv, from Python 3.11 or later alone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install -c requirements.lock

.PHONY: demo test quick torch check lock lowest fuzz peers bench samples

demo: $(VENV)/.demo
	$(BIN)/live-monitor demo

# Many tests wait in real time, so two files run at once. They start the command hundreds of
# times, and where PYTHONDONTWRITEBYTECODE is set each start would compile it again.
test: $(VENV)/.dev
	$(BIN)/python -m compileall -q live_monitor adapters replay
	$(BIN)/pytest -n 2 --dist loadfile -m 'not alone'
	$(BIN)/pytest -m alone

quick: $(VENV)/.dev
	$(BIN)/python -m compileall -q live_monitor adapters replay
	$(BIN)/pytest -n 2 -m 'not slow'

# Without it, the tests that need PyTorch are skipped. On Linux, PyPI's build brings gigabytes of CUDA.
# For the CPU build there: make torch TORCH='torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu'
TORCH ?= torch==2.13.0

torch: $(VENV)/.dev
	$(PIP) $(TORCH)

check: types-linux types-win32 types-darwin
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/lint-imports

types-%: $(VENV)/.dev
	$(BIN)/mypy --platform $* --cache-dir .mypy_cache/$*

EXTRAS := --extra demo --extra cluster --extra dev

# One set of versions for each system and Python. UPGRADE=--upgrade moves them to the newest.
lock: .peers/uv/bin/uv
	.peers/uv/bin/uv pip compile pyproject.toml $(EXTRAS) $(UPGRADE) --universal --python-version 3.11 --no-annotate \
	    --custom-compile-command 'make lock' --system-certs --quiet -o requirements.lock

# The tests, on the oldest version of each library that pyproject.toml allows.
lowest: .peers/uv/bin/uv
	$(PYTHON) -m venv --clear .peers/lowest
	.peers/uv/bin/uv pip install --python .peers/lowest --resolution lowest-direct --system-certs -e '.[demo,cluster,dev]'
	touch .peers/lowest/.dev
	$(MAKE) test VENV=.peers/lowest

fuzz: $(VENV)/.dev
	$(BIN)/pytest tests/fuzz/fuzz_*.py

# Other people's servers and clients, each in an environment of its own.
PEERS := $(patsubst tests/peers/requirements/%.txt,.peers/%/.installed,$(wildcard tests/peers/requirements/*.txt))

peers: torch $(PEERS)
	$(BIN)/pytest tests/peers -rP --show-capture=stdout

# Its own dependencies would bring a PyTorch with CUDA. The requirements file lists those that it needs here.
.peers/simulstream/.installed: export PIP_NO_DEPS = 1

.peers/%/.installed: tests/peers/requirements/%.txt
	$(PYTHON) -m venv .peers/$*
	.peers/$*/bin/python -m pip install -r $<
	touch $@

# One at a time, on an idle machine.
BENCHES := words live clock adapters networks ratings display drawing memory report_memory install compare load kills alerts watch streams
ifdef LIVE_MONITOR_TEST_DATA
BENCHES += recognisers speed heard links account delivery numbers word_lag verdicts rates humans languages talks no_references pragsim turns diagnosis
endif

bench: torch .peers/omnisteval/.installed
	$(BIN)/live-monitor calibrate
	set -e; for name in $(BENCHES); do echo "== $$name"; $(BIN)/python -m bench.$$name; done
	$(BIN)/python -m bench.watch mic
	$(if $(LIVE_MONITOR_TEST_DATA),$(BIN)/python -m bench.streams long)

# Needs pico2wave, from Debian's libttspico-utils.
samples: $(VENV)/.dev
	$(BIN)/python -m testkit.remake_samples

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) -e '.[demo]'
	touch $@

$(VENV)/.dev: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) -e '.[demo,cluster,dev]'
	touch $@ $(VENV)/.demo

.peers/uv/bin/uv:
	$(PYTHON) -m venv .peers/uv
	.peers/uv/bin/python -m pip install uv
