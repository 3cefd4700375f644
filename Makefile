PYTHON ?= python3
# QCoDeS, a peer in the benchmarks, has no build for Python 3.15.
QCODES_PYTHON ?= python3.14
BIN := .venv/bin
READY := .venv/installed
QCODES := .venv/qcodes
# Built packages only: a library with no build for this computer fails at once, not after minutes of compiling.
INSTALL := -m pip install --quiet --only-binary :all:

.PHONY: demo test lint bench

demo: $(READY)
	$(BIN)/labctl demo

# The tests start hundreds of processes, which should not each compile labctl. Many tests only wait, hence three workers.
test: $(READY)
	$(BIN)/python -m compileall -q labctl drivers sim_instruments
	$(BIN)/pytest -n 3 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) $(QCODES)/installed
	$(BIN)/python $(INSTALL) -c constraints.txt -e ".[peers]"
	$(BIN)/python -m benchmarks --qcodes-python $(QCODES)/bin/python $(ARGS)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 15) else \
		"labctl needs Python 3.15 or later, and $(PYTHON) is %d.%d. Name another: make PYTHON=python3.15" \
		% sys.version_info[:2])'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python $(INSTALL) -c constraints.txt -e ".[dev]"
	touch $@

$(QCODES)/installed: $(READY)
	$(QCODES_PYTHON) -m venv $(QCODES)
	$(QCODES)/bin/python $(INSTALL) qcodes==0.62.0
	touch $@
