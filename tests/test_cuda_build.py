"""What can be known of the GPU code without a GPU: its symbols resolve and its kernels compile."""

import ctypes
import importlib
import pkgutil
import subprocess
from pathlib import Path

import pytest
from harness.tools import run_python

import blasfacade as bf
from blasfacade._backends.cuda import backend, compiler, toolkit

cupy = pytest.importorskip("cupy", reason="needs CuPy with its CUDA libraries, but no GPU")

for module in pkgutil.walk_packages(bf.__path__, "blasfacade."):
    if module.name.startswith("blasfacade.nn"):
        importlib.import_module(module.name)

INSTANCES = {name: kernel.file for kernel in backend.KERNELS for name in kernel.names if name}
TEMPLATES = {next(filter(None, kernel.names)): kernel.file for kernel in backend.KERNELS}
SMALL = "scalar.cu", "move_numbers<float>"
KNOWN = sorted(cupy.cuda.nvrtc.getSupportedArchs())
HOPPER = 90
MAJOR = cupy.cuda.nvrtc.getVersion()[0]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("CUPY_CACHE_IN_MEMORY", raising=False)
    return tmp_path


def test_every_cublas_symbol_resolves():
    symbols = backend.resolve_cublas()
    assert {"cublasSgemv_v2_64", "cublasZher2k_v2_64", "cublasCgemmStridedBatched_64"} < {*symbols}


def test_the_version_of_cublas_is_three_numbers():
    expected = [ctypes.c_int() for _ in range(3)]
    for kind, number in enumerate(expected):
        assert toolkit.load_cublas().cublasGetProperty(kind, ctypes.byref(number)) == 0
    assert toolkit.cublas_version() == (MAJOR, expected[1].value, expected[2].value)


def test_cublas_of_another_cuda_is_never_taken(tmp_path):
    """As when PyTorch has loaded its own. With a system-wide CUDA the right one may be found."""
    other = tmp_path / f"libcublas.so.{ {12: 13, 13: 12}[MAJOR] }"
    command = ["cc", "-shared", "-xc", "-", f"-Wl,-soname,{other.name}", "-o", other]
    subprocess.run(command, input=b"int cublasGetVersion_v2(void) { return 0; }", check=True)
    program = f"""
        import ctypes, blasfacade as bf
        from blasfacade._backends.cuda.toolkit import cublas_version
        ctypes.CDLL("{other}", ctypes.RTLD_GLOBAL)
        try:
            print(cublas_version()[0])
        except bf.BackendError as error:
            print(error)
    """
    shown = run_python(program)
    assert shown.split() == [str(MAJOR)] or ("install blasfacade[" in shown and "PyTorch" in shown)


@pytest.mark.parametrize("name", INSTANCES)
def test_every_instance_compiles(name):
    symbol, code = compiler.compile_kernel(INSTANCES[name], name, HOPPER)
    assert code.startswith(b"\x7fELF")
    assert symbol in code


@pytest.mark.parametrize("capability", [KNOWN[0], KNOWN[-1]])
@pytest.mark.parametrize("name", TEMPLATES)
def test_template_compiles_for_the_oldest_and_the_newest_gpu(name, capability):
    symbol, code = compiler.compile_kernel(TEMPLATES[name], name, capability)
    assert code.startswith(b"\x7fELF")
    assert symbol in code


@pytest.mark.parametrize("name", TEMPLATES)
def test_template_compiles_to_ptx_for_a_gpu_newer_than_nvrtc(name):
    symbol, code = compiler.compile_kernel(TEMPLATES[name], name, KNOWN[-1] + 10)
    assert b".target sm_%d\n" % KNOWN[-1] in code
    assert b".entry " + symbol in code
    assert code.index(b"\0") == len(code) - 1


@pytest.mark.parametrize("capability", [KNOWN[0], HOPPER])
@pytest.mark.parametrize("kernel", ["run_fused", "run_loop"])
def test_a_group_of_each_kind_of_member_compiles(kernel, capability):
    # As in tape.h: iamax, a gather of float64s by an int64, a quotient, an axpy, and a loop's test.
    codes = [0x301, 0x0404010101010105, 0x0101010100010805, 0x300, 255]
    codes[4:4] = 0x0E0E0E0D01010005, 0x0D0D0D0E00010805  # 16-bit floats, assigned and divided
    source = Path(INSTANCES["run_fused<double>"])
    if kernel == "run_loop":
        source = source.with_name("loop.cu")
        codes.insert(0, 0x100000102)  # a symv
    name = f"{kernel}<double, {', '.join(f'{code}ull' for code in codes)}>"
    symbol, code = compiler.compile_kernel(str(source), name, capability)
    assert code.startswith(b"\x7fELF")
    assert symbol in code


@pytest.mark.parametrize("capability", [KNOWN[0], HOPPER])
@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("dense_product.cu", "row_sums<float, 1, Complex<Half>, Complex<float>, BFloat16>"),
        ("dense_product.cu", "column_sums<Complex<double>, 1, true, float, Half, Complex<float>>"),
        ("dense_update.cu", "update_columns<Complex<float>, Complex<Half>, Complex<Half>, Half>"),
        ("map.cu", "map_short<double, COMBINE, double, BFloat16>"),
        ("reduction.cu", "reduce_vector<Complex<float>, DOT, Half, Complex<double>>"),
        ("item_products.cu", "multiply_items<float, 1, Half, BFloat16, double>"),
    ],
)
def test_instances_for_other_storage_types_compile(file, name, capability):
    symbol, code = compiler.compile_kernel(file, name, capability)
    assert code.startswith(b"\x7fELF")
    assert symbol in code


def test_ptx_is_for_the_nearest_older_gpu_and_is_cached_apart(cache):
    ptx, binary = (compiler.compile_kernel(*SMALL, each) for each in (HOPPER + 1, HOPPER))
    assert b".target sm_90\n" in ptx[1]
    assert binary[1].startswith(b"\x7fELF")
    assert [compiler.compile_kernel(*SMALL, each) for each in (HOPPER + 2, HOPPER)] == [ptx, binary]
    assert len([*cache.iterdir()]) == 2


def test_a_gpu_older_than_nvrtc_gets_the_remedy():
    with pytest.raises(bf.BackendError, match=r"^this GPU has compute capability 3\.7.*\[cuda12\]"):
        compiler.compile_kernel(*SMALL, 37)


def test_a_damaged_cache_entry_is_replaced(cache):
    compiled = compiler.compile_kernel(*SMALL, HOPPER)
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-100])
    assert compiler.compile_kernel(*SMALL, HOPPER) == compiled
    assert entry.read_bytes() == whole
