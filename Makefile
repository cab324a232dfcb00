PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo test lint verify-science bench lock

setup: $(READY)

$(READY): environment.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --require-hashes -r environment.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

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

verify-science: setup
	$(BIN)/pytest -m science -s

bench: setup
	$(BIN)/python -m benchmarks.trainer
	$(BIN)/python -m benchmarks.ranks
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.commits
	$(BIN)/python -m benchmarks.grn
	$(BIN)/python -m benchmarks.sdneat
	$(BIN)/python -m benchmarks.report

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --generate-hashes \
		--custom-compile-command "make lock" --quiet -o environment.lock
