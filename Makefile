# `make run` and `make test` need only Python 3.11 or later and a C compiler.
# For a GPU, add EXTRAS=cuda12 or EXTRAS=cuda13.
PYTHON ?= python3
VENV ?= .venv
EXTRAS ?=
BIN := $(VENV)/bin
PIP := $(BIN)/pip install -q --no-compile --disable-pip-version-check
INSTALLED := $(VENV)/installed-$(EXTRAS)
BUILT := $(VENV)/built
TESTABLE := $(VENV)/testable

.PHONY: run test bench sanitize lint build clean

run: build
	$(BIN)/python -m blasfacade

test: build $(TESTABLE)
	$(BIN)/python -m pytest -n auto --maxprocesses 8 $(ARGS)

bench: build $(TESTABLE)
	$(BIN)/python -m benchmarks $(ARGS)

sanitize: $(TESTABLE)
	tests/sanitize.sh $(BIN)/python $(ARGS)

lint: build
	$(PIP) ruff cython-lint mypy scipy-stubs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH=$(abspath $(BIN)):$$PATH cython-lint $$(find blasfacade -name '*.pyx' -o -name '*.px[di]')
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --ignore-missing-stub --mypy-config-file pyproject.toml \
	    $$(find blasfacade -name '*.pyi' | sed 's/.pyi$$//; s|/|.|g')

# A stale extension module would silently stand in for its edited source.
build: $(INSTALLED)
	@if [ -n "$$(find setup.py blasfacade -type f -newer $(BUILT) ! -name '*.so' ! -name '*.pyc')" ]; \
	then $(BIN)/python setup.py -q build_ext --inplace && touch $(BUILT); fi

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'setuptools>=77' 'Cython>=3.3' 'numpy>=2'
	$(PIP) --no-build-isolation -e '.$(EXTRAS:%=[%])'
	touch $@ $(BUILT)

# pip would build the package again to install its own extra.
$(TESTABLE): $(INSTALLED)
	$(PIP) $$($(BIN)/python -c 'import tomllib; \
	    print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["test"])')
	touch $@

clean:
	rm -rf build dist *.egg-info $(VENV)
	find blasfacade -name '*.so' -delete
