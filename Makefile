# Each target installs what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint docs notebook run-notebooks benchmark test-oldest test-newest

example: .venv/has-base
	$(BIN)/python docs/example.py

test: .venv/has-test
	$(BIN)/python -m pytest -q

lint: .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: .venv/has-docs
	$(BIN)/mkdocs build --strict

notebook: .venv/has-notebooks
	$(BIN)/jupyter notebook notebooks/01-start.ipynb

run-notebooks: .venv/has-test
	$(BIN)/python -m tests.notebooks

benchmark: .venv/has-benchmarks
	$(BIN)/python -m benchmarks $(PARTS)

test-oldest: .venv/has-versions
	$(call test-with,oldest,3.11,lowest-direct)

test-newest: .venv/has-versions
	$(call test-with,newest,3.13,highest)

define test-with
	$(BIN)/uv venv --quiet --clear --python $(2) .venv-$(1)
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-$(1) --resolution $(3) --editable . \
		--requirements pyproject.toml --extra test --extra dask --extra polars
	.venv-$(1)/bin/python -m pytest -q
endef

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
