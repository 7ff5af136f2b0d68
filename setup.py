"""Builds the compiled core. It needs a C compiler, and nothing from CUDA."""

import os
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

PACKAGE = Path("blasfacade")
BACKENDS = PACKAGE / "_backends"
# C files that are linked into a module, by that module's source.
C_SOURCES = {
    BACKENDS / "cpu/backend.pyx": BACKENDS / "cpu/loops",
    PACKAGE / "nn/_call.pyx": PACKAGE / "nn/native",
}
FLAGS = ["-O3", "-g0", "-fvisibility=hidden", "-fno-math-errno", "-Wno-unused-function"]


def extension(source: Path) -> Extension:
    folder = C_SOURCES.get(source)
    c_files = sorted(folder.glob("*.c")) if folder else []
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(path) for path in (source, *c_files)],
        include_dirs=[
            np.get_include(),
            *map(str, (BACKENDS, BACKENDS / "cuda/kernels", source.parent)),
        ],
        depends=[str(path) for path in (folder.glob("*.h") if folder else ())],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=FLAGS,
    )


if __name__ == "__main__":
    # A routine's .py is compiled when it has a .pxd, and stays readable to type checkers.
    typed_python = [path.with_suffix(".py") for path in PACKAGE.rglob("*.pxd")]
    sources = sorted([*PACKAGE.rglob("*.pyx"), *filter(Path.exists, typed_python)])
    processes = os.cpu_count() or 1
    setup(
        ext_modules=cythonize(
            [extension(source) for source in sources],
            build_dir="build/cython",
            nthreads=processes,
            compiler_directives={
                "language_level": 3,
                "annotation_typing": False,
                "auto_pickle": False,
                "cdivision": True,
            },
        ),
        options={"build_ext": {"parallel": processes}},
    )
