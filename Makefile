# ARGS passes flags on: make demo ARGS="--port 9000", or make test ARGS="tests/local -n 0".

NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$name $(NEW_ENOUGH) 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
# Many images set this. Each of a desk's processes would then compile Django and every other library afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test lint lowest postman promptfoo install python

help:
	@echo "make demo     start a desk with a sample shop"
	@echo "make test     run the tests on real PostgreSQL, Redis and Chromium; ARGS=--all adds the lengthy ones"
	@echo "make lint     check style, types, import layers and migrations"
	@echo "make lowest   test the lowest versions that pyproject.toml allows"
	@echo "make postman  run the Postman collection against a throwaway desk (needs Node)"
	@echo "make promptfoo  run the must-not-pay messages through promptfoo (needs Node)"
	@echo "make install  only install, with the test and lint tools"

demo: python
	@"$(PYTHON)" scripts/install.py
	@exec $(BIN)/refund-desk demo $(ARGS)

test: python
	@"$(PYTHON)" scripts/install.py test
	@$(BIN)/python -m tests.support.chromium
	@$(BIN)/python -m tests.support.debian
	@exec $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# The checks load the settings. An unused data folder keeps them away from your own desk.
lint: export REFUND_DESK_DATA_DIR := $(CURDIR)/.venv/no-desk
lint: python
	@"$(PYTHON)" scripts/install.py lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	env -u DATABASE_URL REFUND_DESK_SECRET_KEY=unused PYTHONWARNINGS="ignore:Got an error checking a consistent" \
		$(BIN)/refund-desk makemigrations --check --dry-run

lowest: python
	@"$(PYTHON)" scripts/install.py
	@exec $(BIN)/python -m scripts.try_lowest $(ARGS)

postman: python
	@"$(PYTHON)" scripts/install.py
	@exec $(BIN)/python -m scripts.run_postman $(ARGS)

promptfoo: python
	@"$(PYTHON)" scripts/install.py
	@exec $(BIN)/python -m scripts.run_promptfoo $(ARGS)

install: python
	@"$(PYTHON)" scripts/install.py test lint

python:
	@"$(PYTHON)" $(NEW_ENOUGH) 2>/dev/null || { \
		echo "Refund Desk needs Python 3.11 or newer: install one, or name it with make PYTHON=/path/to/python." >&2; \
		exit 1; }
