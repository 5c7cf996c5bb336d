PYTHON ?= python3
BIN := .venv/bin
# Without cached bytecode, each of the many processes that the tests start takes three times as long.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

.PHONY: demo test test-all lint install constraints

demo: .venv/.demo
	$(BIN)/python -m samples demo/scans
	$(BIN)/chartlake ingest demo/scans demo/lake
	$(BIN)/python examples/findings.py demo/lake
	@printf '\nNext: source .venv/bin/activate, then chartlake review demo/lake, or follow docs/tutorial.md.\n'

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-all: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

install: .venv/.dev

# Pins what is installed now. Leaves out torch's platform-specific builds and their CUDA libraries.
constraints:
	$(BIN)/uv pip freeze --python $(BIN)/python --exclude-editable \
		| sed -E 's/\+cpu$$//' | grep -vE '^(nvidia-|cuda-|triton|pip=|setuptools=)' > constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "chartlake needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/.demo: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[samples]'
	touch $@

# torch comes through pip, so that a CPU build named in pip's configuration is used.
.venv/.dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt torch
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.demo
