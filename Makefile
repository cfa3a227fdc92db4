# Every target sets up what it needs in .venv.
PYTHON ?= python3
ISA ?= avx2
# Checking scopes keeps every vector temporary in memory, which is ten times as slow.
SANITIZE ?= -fsanitize=address,undefined -fno-sanitize-address-use-after-scope
BIN := .venv/bin
CPP := $(shell find cpp -name '*.?pp')
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: build test lint format demo bench sweep columns headline sanitize dist emulate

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

sweep: build .venv/bench
	PYTHONPATH=tests $(BIN)/python bench/sweep.py $(ARGS)

columns: build .venv/bench
	PYTHONPATH=tests $(BIN)/python bench/real_columns.py

headline: build .venv/bench
	PYTHONPATH=tests $(BIN)/python bench/headline.py

# Tests that start other processes, or load PyTorch, would run outside the sanitizers or trip them.
sanitize: .venv/dev
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --upgrade --target .venv/sanitized . \
		-Cbuild-dir=build/sanitized -Cinstall.strip=false -Ccmake.define.PARZEN_INSTRUCTION_SETS=$(ISA) \
		-Ccmake.define.CMAKE_CXX_FLAGS_RELEASE='-O1 -g1 $(SANITIZE) -fno-sanitize-recover=all'
	PARZEN_ISA=$(ISA) ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		PYTHONPATH=.venv/sanitized:$$($(BIN)/python -c 'import site; print(*site.getsitepackages())') \
		$(BIN)/python -S -m pytest --capture=sys \
		-k 'eight_threads or not (test_runtime or test_docs or test_dask or test_training or patching)' $(ARGS)

dist: .venv/dev
	$(BIN)/pip install --quiet --group dist
	rm -rf dist
	$(BIN)/python -m build
	$(BIN)/auditwheel repair --wheel-dir dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl

emulate: dist
	tests/emulate.sh no-avx
	tests/emulate.sh aarch64

.venv/dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --group dev
	$(BIN)/pip install --quiet --no-deps --group headers
	touch $@

.venv/bench: .venv/dev
	$(BIN)/pip install --quiet --group bench
	touch $@

.venv/built: .venv/dev CMakeLists.txt $(CPP) $(shell find python -name '*.py' -o -name '*.npz')
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --editable . \
		-Cbuild-dir=build -Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON
	touch $@
