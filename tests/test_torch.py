"""What is particular to PyTorch tensors. The conformance suite covers their layouts."""

import numpy as np
import pytest
from harness import ROUTINES, check, check_sample, on
from harness.arena import Arena
from harness.checks import all_given, draw
from harness.streams import held
from numpy.testing import assert_array_equal

import blasfacade as bf

tensors = on("torch_cpu", "torch_cuda")
cuda_tensors = on("torch_cuda")


@tensors
def test_requiring_grad_is_refused_while_grad_mode_is_on(backend, torch):
    x, y, alpha = backend.array([1.0, 2]), backend.array([0.0, 0]), backend.array(2.0)
    for name, tensor in {"x": x, "y": y, "alpha": alpha}.items():
        tensor.requires_grad_(True)
        with pytest.raises(bf.ArgumentError, match=rf"^axpy: {name}\b.*grad"):
            bf.axpy(alpha, x, y)
        with torch.no_grad():
            bf.axpy(alpha, x, y)
        tensor.requires_grad_(False)
    assert y.tolist() == [6, 12]


@tensors
def test_parameters_and_inference_tensors(backend, torch):
    weights = torch.nn.Parameter(backend.array([1.0, 2]))
    with torch.inference_mode():
        y = backend.array([1.0, 1]).clone()
        assert bf.axpy(2, weights, y).tolist() == [3, 5]
    with torch.no_grad():
        assert bf.scal(2, weights) is weights
    assert weights.tolist() == [2, 4]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_tensors_without_plain_memory_are_refused(torch):
    dense = torch.eye(2)
    for kind, tensor in [
        ("sparse", dense.to_sparse()),
        ("sparse", dense.to_sparse_csr()),
        ("meta", dense.to("meta")),
        ("float8", dense.to(torch.float8_e4m3fn)),
    ]:
        with pytest.raises(bf.BlasError, match=f"^gemv: a.*{kind}"):
            bf.gemv(tensor, torch.ones(2))


def test_a_tensor_of_implicit_zeros_is_read_as_zeros_or_refused(torch):
    zeros = torch._efficientzerotensor(3)  # autograd makes these; their address is NULL
    try:
        assert bf.axpy(2, zeros, torch.ones(3)).tolist() == [1, 1, 1]
    except bf.BlasError as error:
        assert str(error).startswith("axpy: x")


@tensors
def test_lazy_scalars_and_the_imaginary_part_of_a_lazy_conjugate(backend):
    z = backend.array([1 + 2j, 3 - 4j])
    imaginary = z.conj().imag
    assert imaginary.is_neg()
    assert bf.axpy(imaginary[0], imaginary, backend.array([0.0, 0])).tolist() == [4, -8]
    assert bf.scal(z.conj()[0], backend.array([1 + 0j])).tolist() == [1 - 2j]
    total = backend.array(0j)
    bf.dotu(z[:1], z[:1], out=total.conj())
    assert total.item() == -3 - 4j
    bf.copy(backend.array([5.0, 6]), imaginary)
    assert z.tolist() == [1 - 5j, 3 - 6j]


@tensors
def test_a_write_advances_the_version_of_outputs_only(backend):
    for name, routine in ROUTINES.items():
        for layout in ("C", "neg"):
            pinned = {"m": 3, "n": 2, "k": 2, "batch": 2, "flag": -1} | all_given(name, layout)
            arena = Arena(draw(backend, name, routine.dtypes[0], **pinned))
            # `.data` gives each view a counter of its own.
            own = {key: arena.arguments[key].data for key in arena.operands}
            arena.call(getattr(bf, name), **own)
            advanced = {key for key, tensor in own.items() if tensor._version}
            assert advanced == own.keys() & arena.case.outputs, (name, layout)


def test_backward_notices_that_a_saved_tensor_was_overwritten(torch):
    weights, x = torch.ones(2, requires_grad=True), torch.ones(2)
    loss = (weights * x).sum()
    bf.scal(2, x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_new_output_belongs_to_the_first_array(torch):
    assert isinstance(bf.gemv(torch.eye(2), np.ones(2, "float32")), torch.Tensor)
    assert isinstance(bf.gemv(np.eye(2, dtype="float32"), torch.ones(2)), np.ndarray)


def test_overlap_is_seen_across_libraries(torch):
    x = np.ones(4)
    bf.axpy(1, x[:-1], torch.from_numpy(x)[1:])
    assert_array_equal(x, [1, 2, 2, 2])


@cuda_tensors
def test_cpu_tensors_can_be_offloaded(backend, torch):
    with bf.options(offload=0):
        y = bf.gemv(2 * torch.eye(2), torch.ones(2))
    assert (y.device.type, y.tolist()) == ("cpu", [2, 2])


@cuda_tensors
def test_calls_follow_the_current_stream_without_waiting(backend, torch, cupy):
    side = torch.cuda.Stream()
    stream = cupy.cuda.Stream.from_external(side)

    def behind_a_long_kernel(arena, function):
        fresh = arena.memory.clone()
        arena.call(function)
        arena.memory.fill_(0xFF)
        with held(stream) as assert_nothing_waited:
            arena.memory.copy_(fresh)
            returned = arena.call(function)
            assert_nothing_waited()
        return returned

    with torch.cuda.stream(side):
        for name in ("axpy", "gemv", "gemm", "nrm2", "trsv"):
            pinned = {"m": 33, "n": 40, "k": 5, "alpha_from": "device"} | all_given(name, "conj")
            check(backend, name, "complex64", runner=behind_a_long_kernel, **pinned)


@cuda_tensors
def test_calls_can_be_captured_by_torch(backend, torch):
    def replayed(arena, function):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            returned = arena.call(function)
        assert arena.collect()[1] is None, "work ran during the capture"
        graph.replay()
        torch.cuda.synchronize()
        return returned

    for name in ("axpy", "gemv", "gemm", "dotc"):
        check_sample(backend, name, "complex64", 3, replayed, extent="ordinary", alpha="any", m=9)


def test_a_forward_mode_tangent_is_refused(torch):
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.ones(2), torch.ones(2))
        with pytest.raises(bf.ArgumentError, match="^scal: x .*tangent"):
            bf.scal(3, dual)
        assert bf.asum(dual.detach()) == 2
