# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
CPP := $(shell find cpp -name '*.?pp')
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: build test lint format demo bench

build: .venv/built

test: build
	$(BIN)/pytest $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)

format: .venv/dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	$(BIN)/clang-format -i $(CPP)

demo: build
	$(BIN)/python docs/examples/demo.py

bench: build .venv/bench
	$(BIN)/pytest bench $(ARGS)

.venv/dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --group dev
	touch $@

.venv/bench: .venv/dev
	$(BIN)/pip install --quiet --group bench
	touch $@

.venv/built: .venv/dev CMakeLists.txt $(CPP) $(shell find python -name '*.py')
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --editable . \
		-Cbuild-dir=build -Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON
	touch $@
