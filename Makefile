PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# Unless `make setup-gpu` has been run, there are no CUDA libraries, and so these targets leave any GPU alone.
ifeq ($(wildcard .venv/.gpu),)
export CUDA_VISIBLE_DEVICES :=
endif

.PHONY: setup setup-gpu demo test test-slurm test-long lint verify-science bench bench-gpu docs lock

setup: $(READY)

$(READY): environment.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --require-hashes -r environment.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

setup-gpu: setup
	$(BIN)/python -m pip install --quiet --require-hashes -r environment-gpu.lock
	touch .venv/.gpu

demo: setup
	$(BIN)/evolarium run serann-demo --out runs/demo --ranks 2
	$(BIN)/evolarium report runs/demo

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

# Needs root and Slurm: see slurm/local-cluster.sh.
SLURM_TESTS ?= slurm
test-slurm: setup
	slurm/local-cluster.sh $(BIN)/pytest -m '$(SLURM_TESTS)' tests/slurm

test-long: setup
	$(BIN)/pytest -m 'long and not slurm' -s

verify-science: setup
	$(BIN)/pytest -m science -s

BENCHMARKS := table trainer generation sharing grn sdneat overhead commits scaling memory report forecast
bench: setup
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

# On a GPU, after `make setup-gpu`.
bench-gpu: setup
	$(BIN)/python -m benchmarks.gpu

docs: setup
	$(BIN)/python docs/generate.py

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --generate-hashes \
		--custom-compile-command "make lock" --quiet -o environment.lock
	uv pip compile pyproject.toml --extra gpu --constraint environment.lock --universal --python-version 3.11 \
		--generate-hashes --custom-compile-command "make lock" --quiet -o environment-gpu.lock
