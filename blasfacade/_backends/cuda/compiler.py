"""Compiles kernels through CuPy's NVRTC binding.

CuPy's own RawKernel always flushes float32 subnormals to zero, so it cannot be used.
"""

import contextlib
import functools
import hashlib
import os
import uuid
from pathlib import Path

from blasfacade._backends.cuda.toolkit import REMEDY, load_cupy
from blasfacade._errors import BackendError

KERNELS = Path(__file__).parent / "kernels"
RECORDS = Path(__file__).parents[1]


def compile_kernel(file: str, name: str, capability: int) -> tuple[bytes, bytes]:
    """The symbol and the machine code of one instance of a template, cached on disk."""
    source = KERNELS / file
    try:
        key = f"{_digest(source.parent)} {load_cupy().cuda.nvrtc.getVersion()} {name} {capability}"
        cached = _cache_folder() / f"blasfacade-{hashlib.sha256(key.encode()).hexdigest()}"
        with contextlib.suppress(OSError):
            checksum, _, entry = cached.read_bytes().partition(b"\n")
            if checksum == _checksum(entry):
                symbol, _, code = entry.partition(b"\n")
                return symbol, code
        symbol, code = _run_nvrtc(source, name, capability)
    except (ImportError, RuntimeError) as error:
        raise BackendError(f"NVRTC could not compile {name} ({error}); {REMEDY}") from error
    _save(cached, symbol + b"\n" + code)
    return symbol, code


def _run_nvrtc(source: Path, name: str, capability: int) -> tuple[bytes, bytes]:
    nvrtc = load_cupy().cuda.nvrtc
    options = ["--std=c++17", "-default-device", f"--gpu-architecture=sm_{capability}"]
    options += [f"-I{folder}" for folder in (source.parent, KERNELS, RECORDS)]
    program = nvrtc.createProgram(source.read_text("utf-8"), source.name, [], [])
    try:
        nvrtc.addNameExpression(program, name)
        nvrtc.compileProgram(program, options)
        return nvrtc.getLoweredName(program, name).encode(), nvrtc.getCUBIN(program)
    except nvrtc.NVRTCError as error:
        raise RuntimeError(f"{error}: {nvrtc.getProgramLog(program)}") from error
    finally:
        nvrtc.destroyProgram(program)


@functools.cache
def _digest(folder: Path) -> str:
    """Of every file that a kernel in this folder could include."""
    files = [path for place in {folder, KERNELS, RECORDS} for path in place.iterdir()]
    sources = sorted(path for path in files if path.suffix in (".h", ".cuh", ".cu"))
    return _checksum(b"".join(path.read_bytes() for path in sources)).decode()


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _cache_folder() -> Path:
    return Path(os.path.expanduser(os.environ.get("CUPY_CACHE_DIR", "~/.cupy/kernel_cache")))


def _save(path: Path, entry: bytes) -> None:
    if os.environ.get("CUPY_CACHE_IN_MEMORY", "0") != "0":
        return
    # A cache that cannot be written only costs time.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_bytes(_checksum(entry) + b"\n" + entry)
        draft.replace(path)
