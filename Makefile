# `make run` and `make test` set up all that they need, under .venv/, build/ and the user's cache.
PYTHON ?= python3
ARGS ?= --size 2048

BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
SOURCES := CMakeLists.txt pyproject.toml \
	$(shell find cmake sycl_src build_support -not -path '*__pycache__*' -not -path build_support)

.PHONY: run test lint build wheel clean FORCE

run: build
	$(BIN)/jmbench $(ARGS)

test: build .venv/test.group
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadfile

lint: build .venv/lint.group
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	find jmbench sycl_src tests -name '*.[ch]pp' | xargs $(BIN)/clang-format --dry-run --Werror

build: .venv/built

wheel: .venv/settings
	$(PIP) wheel --no-deps $(BUILD_OPTIONS) --wheel-dir dist .

clean:
	rm -rf .venv build dist

# Each compiler has a build folder of its own.
BUILD_OPTIONS = --no-build-isolation -Cbuild-dir=build/$$(head -n 1 .venv/settings)
export PATH := $(abspath $(BIN)):$(PATH)

.venv/built: .venv/settings $(SOURCES)
	@echo "jmbench: building the kernels; the first time takes a few minutes"
	$(PIP) install --quiet $(BUILD_OPTIONS) --editable .
	@touch $@

# Rewritten only when the compiler or a build variable has changed.
.venv/settings: .venv/build.group FORCE
	@$(BIN)/python -m jmbench.toolchain.compiler --id > $@.new
	@echo "$(JMBENCH_FAMILIES);$(JMBENCH_KERNELS);$(JMBENCH_OFFLINE);$(CXXFLAGS)" >> $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

.venv/%.group: pyproject.toml | $(BIN)/python
	$(PIP) install --quiet 'pip>=25.1'
	$(PIP) install --quiet --group $*
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

-include $(wildcard cmake/*.mk)
