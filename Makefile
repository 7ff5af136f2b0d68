# `make run` and `make test` need only Python 3.11 or later and a C compiler.
# For a GPU, add EXTRAS=cuda12 or EXTRAS=cuda13.
PYTHON ?= python3
VENV ?= .venv
EXTRAS ?=
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed-$(EXTRAS)
BUILT := $(VENV)/built

.PHONY: run test bench lint build clean

run: build
	$(BIN)/python -m blasfacade

test: build
	$(BIN)/python -m pytest -n auto --maxprocesses 8 $(ARGS)

bench: build
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(INSTALLED)
	$(BIN)/pip install -q ruff cython-lint mypy scipy-stubs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH=$(abspath $(BIN)):$$PATH cython-lint $$(find blasfacade -name '*.pyx' -o -name '*.pxd')
	$(BIN)/mypy

# A stale extension module would silently stand in for its edited source.
build: $(INSTALLED)
	@if [ -n "$$(find setup.py blasfacade -type f -newer $(BUILT) ! -name '*.so' ! -name '*.pyc')" ]; \
	then $(BIN)/python setup.py -q build_ext --inplace && touch $(BUILT); fi

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q 'setuptools>=77' 'Cython>=3.1' 'numpy>=2'
	$(BIN)/pip install -q --no-build-isolation -e '.[test$(EXTRAS:%=,%)]'
	touch $@ $(BUILT)

clean:
	rm -rf build dist *.egg-info $(VENV)
	find blasfacade -name '*.so' -delete
