"""Builds the compiled core. It needs a C compiler, and nothing from CUDA."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = Path("blasfacade")
BACKENDS = PACKAGE / "_backends"
# The folders whose C files are linked into a module, by that module's source.
C_FOLDERS = {
    BACKENDS / "cpu/backend.pyx": [BACKENDS / "cpu", BACKENDS / "vendor", PACKAGE / "_jit/cpu"],
    BACKENDS / "cuda/backend.pyx": [BACKENDS / "vendor"],
    PACKAGE / "nn/_call.pyx": [PACKAGE / "nn/native"],
}
INCLUDES = [np.get_include(), PACKAGE, PACKAGE / "_jobs", BACKENDS / "cuda/kernels"]
FLAGS = ["-g0", "-fvisibility=hidden", "-fno-math-errno", "-Wno-unused-function"]
FLAGS += ["-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION", "-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION"]
# Outside the loops, vectors only pair fields that were just stored one by one, and stall. Cython
# cannot mark a function as cold, so one that is inlined unasked slows its caller's entry.
FOR_SHORT_PATHS = ["-O2", "-fno-tree-vectorize", "-fno-tree-slp-vectorize"]
FOR_SHORT_PATHS += ["-fno-inline-functions", "-fno-inline-functions-called-once"]
# Unless these are named, symbols get no version: they bind to glibc's oldest, unseen by auditwheel.
LIBRARIES = ["m", "dl", "pthread"]
BY_FOLDER = {"loops": ["-O3"], "native": ["-O3"], "nn": ["-O1"]}
CYTHON = [sys.executable, "-m", "cython", "-3", "-I", "."]
CYTHON += ["-X", "auto_pickle=False,binding=False,cdivision=True"]


def files(folder: Path, *suffixes: str) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in suffixes)


class BuildInParallel(build_ext):
    """Compiles file by file on every core, where setuptools would go module by module."""

    def build_extensions(self) -> None:
        sources = {Path(name) for module in self.extensions for name in module.sources}
        slowest_first = sorted(sources, key=lambda path: (path.suffix != ".pyx", path))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = dict(zip(slowest_first, pool.map(self.compile, slowest_first), strict=True))
        for module in self.extensions:
            parts = [objects[Path(name)] for name in module.sources]
            target = self.get_ext_fullpath(module.name)
            self.compiler.link_shared_object(parts, target, libraries=LIBRARIES)

    def compile(self, source: Path) -> str:
        is_cython = source.suffix == ".pyx"
        c_file = Path(self.build_temp, source).with_suffix(".c") if is_cython else source
        (made,) = self.compiler.object_filenames([str(c_file)], output_dir=self.build_temp)
        inputs = [source, Path(__file__), *files(PACKAGE, ".h")]
        if is_cython:
            inputs += files(PACKAGE, ".pxd") + files(source.parent, ".pxi")
            inputs += files(PACKAGE / "_jit" / source.parent.name, ".pxi")
        newest = max(path.stat().st_mtime for path in inputs)
        if self.force or not os.path.exists(made) or os.path.getmtime(made) <= newest:
            if is_cython:
                c_file.parent.mkdir(parents=True, exist_ok=True)
                self.spawn([*CYTHON, str(source), "-o", str(c_file)])
            self.compiler.compile(
                [str(c_file)],
                self.build_temp,
                include_dirs=list(map(str, INCLUDES)),
                extra_postargs=FLAGS + BY_FOLDER.get(source.parent.name, FOR_SHORT_PATHS),
            )
        return made


def extension(source: Path) -> Extension:
    c_files = [path for folder in C_FOLDERS.get(source, ()) for path in files(folder, ".c")]
    return Extension(".".join(source.with_suffix("").parts), list(map(str, [source, *c_files])))


setup(
    ext_modules=[extension(source) for source in files(PACKAGE, ".pyx")],
    cmdclass={"build_ext": BuildInParallel},
)
