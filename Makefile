PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_FLAGS)
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

.PHONY: demo install install-dev test test-all check bench lock

demo: .venv/.installed
	@exec $(BIN)/seconder demo $(ARGS)

install: .venv/.installed

install-dev: .venv/.installed-dev

test: .venv/.installed-dev
	$(PYTEST) -m "smoke or not system" $(ARGS)

test-all: .venv/.installed-dev
	$(PYTEST) $(ARGS)

check: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && export SECONDER_DATA_DIR="$$folder" DATABASE_URL= \
		&& $(BIN)/mypy && $(BIN)/seconder makemigrations --check --dry-run

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# Pins what pyproject.toml asks for. Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml \
		--all-extras --group dev --constraint requirements.txt -o requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Seconder needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing into .venv. The first time takes a minute or two."
	@$(PIP) --requirement requirements.txt
	@$(PIP) --no-deps --editable .
	@touch $@

.venv/.installed-dev: requirements-dev.txt .venv/.installed
	@$(PIP) --requirement requirements-dev.txt
	@touch $@
