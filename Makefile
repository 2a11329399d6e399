PYTHON ?= python3.11
BUDGET ?= quick
BIN := .venv/bin
INSTALLED := .venv/.installed

export MLFLOW_DISABLE_TELEMETRY := true
export HF_HUB_DISABLE_TELEMETRY := 1
# Read by the shell, so that a path with spaces or quotes stays one argument.
export DATA BUDGET

.PHONY: setup demo study test ui bench

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,bench,cluster]"
	touch $@

demo: setup
	$(BIN)/dissensus run demo

study: setup
	$(BIN)/dissensus run ambiguity --data "$$DATA" --budget "$$BUDGET"

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

ui: setup
	$(BIN)/dissensus ui

bench: setup
	$(BIN)/python benchmarks/fine_tuning.py --data "$$DATA"
	$(BIN)/python benchmarks/scoring.py --data "$$DATA"
	$(BIN)/python benchmarks/grids.py --data "$$DATA"
	$(BIN)/python benchmarks/resampling.py --data "$$DATA"
	$(BIN)/python benchmarks/overheads.py --data "$$DATA"
