# With `all`, a missing tool fails the job and is not just left out.
INSPECT_ARGS ?= --family all

.PHONY: inspect inspect-tools

inspect: build inspect-tools
	$(BIN)/jmbench inspect $(INSPECT_ARGS)

inspect-tools:
	@$(PYTHON) -m jmbench.toolchain.intel_gpu
