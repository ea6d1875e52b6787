# `make run` and `make test` set up all that they need, under .venv/, build/ and the user's cache.
PYTHON ?= python3
ARGS ?= --size 2048

BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
PROGRESS := $(BIN)/python -m jmbench.toolchain.progress
SOURCES := CMakeLists.txt pyproject.toml \
	$(shell find cmake sycl_src build_support -not -path '*__pycache__*' -not -path build_support)

.PHONY: run test lint build wheel clean FORCE

# `run` and `build` share one build folder.
.NOTPARALLEL:

run: .venv/runnable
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
	$(PIP) wheel --no-deps $(call BUILD_OPTIONS,OFF) --wheel-dir dist .

clean:
	rm -rf .venv build dist

# Each compiler has a build folder of its own. With ON, jmbench builds on their first use the
# kernels that this CPU does not run.
BUILD_OPTIONS = --no-build-isolation -Cbuild-dir=build/$$(head -n 1 .venv/settings) \
	-Ccmake.define.JMBENCH_DEFER=$(1)
INSTALL = $(PIP) install --verbose $(BUILD_OPTIONS) --editable .
export PATH := $(abspath $(BIN)):$(PATH)

.venv/runnable: .venv/settings $(SOURCES)
	@rm -f .venv/built
	@$(PROGRESS) "building the kernels for this machine" $(call INSTALL,ON)
	@touch $@

.venv/built: .venv/settings $(SOURCES)
	@$(PROGRESS) "building every family; the first time takes minutes" $(call INSTALL,OFF)
	@touch $@ .venv/runnable

# Rewritten only when the compiler or a build variable has changed.
.venv/settings: .venv/build.group FORCE
	@$(BIN)/python -m jmbench.toolchain.compiler --id > $@.new
	@echo "$(JMBENCH_FAMILIES);$(JMBENCH_KERNELS);$(JMBENCH_OFFLINE);$(CXXFLAGS)" >> $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

.venv/%.group: pyproject.toml | $(BIN)/python
	@$(PROGRESS) "checking that pip is recent" $(PIP) install 'pip>=25.1'
	@$(PROGRESS) "installing the $* tools" $(PIP) install --group $*
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
		sys.exit("jmbench: Python 3.11 or later is needed; name one, as in make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

-include $(wildcard cmake/*.mk)
