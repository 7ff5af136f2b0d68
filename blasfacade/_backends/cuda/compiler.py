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
RECORDS = Path(__file__).parents[2] / "_jobs"


def compile_kernel(file: str, name: str, capability: int) -> tuple[bytes, bytes]:
    """The symbol and the code of one instance of a template, cached on disk.

    The code is machine code or, for a GPU that NVRTC does not know, PTX for the driver to finish.
    """
    source = KERNELS / file
    try:
        target = _target(capability)
        key = f"{_digest(source.parent)} {load_cupy().cuda.nvrtc.getVersion()} {name} {target}"
        cached = _cache_folder() / f"blasfacade-{hashlib.sha256(key.encode()).hexdigest()}"
        with contextlib.suppress(OSError):
            checksum, _, entry = cached.read_bytes().partition(b"\n")
            if checksum == _checksum(entry):
                symbol, _, code = entry.partition(b"\n")
                return symbol, code
        symbol, code = _run_nvrtc(source, name, target)
    except BackendError:
        raise
    except (ImportError, RuntimeError) as error:
        raise BackendError(f"NVRTC could not compile {name} ({error}); {REMEDY}") from error
    _save(cached, symbol + b"\n" + code)
    return symbol, code


def _target(capability: int) -> str:
    known = load_cupy().cuda.nvrtc.getSupportedArchs()
    if capability < min(known):
        raise BackendError(
            f"this GPU has compute capability {capability / 10}, but the installed CUDA needs "
            f"{min(known) / 10} or later; blasfacade[cuda12] works from 5.0, and older GPUs "
            "cannot be used"
        )
    if capability in known:
        return f"sm_{capability}"
    return f"compute_{max(each for each in known if each < capability)}"


def _run_nvrtc(source: Path, name: str, target: str) -> tuple[bytes, bytes]:
    nvrtc = load_cupy().cuda.nvrtc
    options = ["--std=c++17", "-default-device", f"--gpu-architecture={target}"]
    options += [f"-I{folder}" for folder in (source.parent, KERNELS, RECORDS)]
    program = nvrtc.createProgram(source.read_text("utf-8"), source.name, [], [])
    try:
        nvrtc.addNameExpression(program, name)
        nvrtc.compileProgram(program, options)
        # CuPy drops the NUL that ends PTX.
        code = nvrtc.getCUBIN(program) if "sm_" in target else nvrtc.getPTX(program) + b"\0"
        return nvrtc.getLoweredName(program, name).encode(), code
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
