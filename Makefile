PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-clusters gpu lint smoke

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/bench run --grid quick.yaml
	$(BIN)/bench report results/quick

test: install
	$(BIN)/pytest

# Needs root, and Debian's slurm-wlm, munge and iproute2.
test-clusters: install
	$(BIN)/pip install --editable '.[slurm,ray]'
	tests/clusters/run

# Everything that needs a GPU, with nothing downloaded.
gpu: install
	$(BIN)/pytest -m gpu --numprocesses 6 tests/train/test_gpu.py
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/steps.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

smoke: install
	$(BIN)/bench run --grid smoke.yaml
	$(BIN)/bench report results/smoke
