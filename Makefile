# `make run` and `make test` need only Python 3.11 or later and a C compiler.
# For a GPU, add EXTRAS=cuda12 or EXTRAS=cuda13.
PYTHON ?= python3
VENV ?= .venv
EXTRAS ?=
BIN := $(VENV)/bin
PIP := $(BIN)/pip install -q --disable-pip-version-check
INSTALLED := $(VENV)/installed-$(EXTRAS)
BUILT := $(VENV)/built
TESTABLE := $(VENV)/testable
TESTERS ?= /usr/lib/$(shell gcc -print-multiarch)/blas
DIST ?= dist
TOOLCHAIN := build/toolchain
WHEEL_CC := $(abspath $(TOOLCHAIN))/bin/x86_64-conda-linux-gnu-gcc

.PHONY: run test netlib bench sanitize lint build wheel clean

run: build
	$(BIN)/python -m blasfacade

test: build $(TESTABLE)
	$(BIN)/python -m pytest -n auto --maxprocesses 8 $(ARGS)

# Needs Debian's libblas-test, or TESTERS=a folder with its files. For a GPU, add ARGS=--gpu.
netlib: build
	$(BIN)/python tests/netlib $(TESTERS) $(ARGS)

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

# The wheel is built from the sdist, so it shows that nothing is missing there.
wheel: $(WHEEL_CC)
	rm -rf build/wheel
	$(PYTHON) -m venv build/wheel
	build/wheel/bin/pip install -q --no-compile build auditwheel
	CC=$< LDSHARED='$< -shared' build/wheel/bin/python -m build -q --outdir build/wheel
	PATH=$(<D):$$PATH build/wheel/bin/auditwheel repair --plat manylinux_2_17_x86_64 \
	    --wheel-dir $(DIST) build/wheel/*.whl

# A wheel needs a glibc as new as the one it was linked to, so this compiler brings an old one.
# Its specs would also write its own folder into each module's search path.
$(WHEEL_CC):
	micromamba create -qy -p $(abspath $(TOOLCHAIN)) -c conda-forge \
	    gcc_impl_linux-64=12 sysroot_linux-64=2.17 patchelf
	sed -i 's/-rpath [^}]*//' $$($@ -print-file-name=specs)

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
