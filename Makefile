PYTHON ?= python3.11
BUDGET ?= quick
STORE ?= .
BIN := .venv/bin
INSTALLED := .venv/.installed

export MLFLOW_DISABLE_TELEMETRY := true
export HF_HUB_DISABLE_TELEMETRY := 1
# Read by the shell, so that a path with spaces or quotes stays one argument.
export DATA BUDGET STORE

# The commands behind docs/results/<study>.csv.
RESULTS_best := best --budget full
RESULTS_ambiguity := ambiguity --budget full --trials minilm=1,albert=1 --models lr,rf,lgbm,gru,minilm,albert,ensemble,cascade
RESULTS_boundary := boundary --budget full --models bert --conditions hard,soft,annotators
RESULTS_metadata-hatexplain := metadata-hatexplain
RESULTS_davidson := examples/davidson.yaml --models lr,rf,lgbm,minilm
RESULTS_lewidi-csc := lewidi-csc --budget full
RESULTS_lewidi-mp := lewidi-mp --budget full
RESULTS_lewidi-convabuse := lewidi-convabuse --budget full

.PHONY: setup demo study results test ui bench

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,bench,cluster]"
	touch $@

demo: setup
	$(BIN)/dissensus run demo

study: setup
	$(BIN)/dissensus run ambiguity --data "$$DATA" --budget "$$BUDGET"

results: setup
	$(if $(RESULTS_$(STUDY)),,$(error STUDY must be one of: $(sort $(patsubst RESULTS_%,%,$(filter RESULTS_%,$(.VARIABLES))))))
	$(BIN)/dissensus run $(RESULTS_$(STUDY)) --data "$$DATA" --home "$$STORE" $(OPTIONS)
	cp "$$STORE/reports/$(STUDY)/results.csv" docs/results/$(STUDY).csv
	cp "$$STORE/reports/$(STUDY)/contrasts.csv" docs/results/contrasts/$(STUDY).csv

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q src  # or, under PYTHONDONTWRITEBYTECODE, each command in a test compiles it again
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

ui: setup
	$(BIN)/dissensus ui

bench: setup
	$(BIN)/python benchmarks/fine_tuning.py --data "$$DATA"
	$(BIN)/python benchmarks/scoring.py --data "$$DATA"
	$(BIN)/python benchmarks/grids.py --data "$$DATA"
	$(BIN)/python benchmarks/resampling.py --data "$$DATA"
	$(BIN)/python benchmarks/overheads.py --data "$$DATA"
