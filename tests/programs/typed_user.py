"""A user's program, for a type checker only. Each wrong call names the error that it must get."""

import array
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import blasfacade as bf
from blasfacade import nn

Reals = NDArray[np.float64]
Singles = NDArray[np.float32]
Complexes = NDArray[np.complex128]


class DeviceArray:
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {}


class Exported:
    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def outputs_keep_their_type(a: Reals, x: Reals, y: Singles, gpu: DeviceArray) -> None:
    assert_type(bf.gemv(a, x, y, dtype="float64"), Singles)
    assert_type(bf.dgemv(a, x, y=x, alpha=2, trans="t"), Reals)
    assert_type(bf.zherk(a, gpu, uplo="l", trans="H"), DeviceArray)
    assert_type(bf.daxpy(2, bf.gemv(a, x, trans="T"), x), Reals)
    assert_type(bf.trsm(a, a.T, uplo="U", side="r", diag="u"), Reals)
    assert_type(bf.scal(2, array.array("d", [1.0])), "array.array[float]")
    assert_type(bf.copy(Exported(), memoryview(b"")), memoryview)
    assert_type(bf.dot(x, x, out=y), Singles)
    assert_type(bf.idamax(a, axis=0, out=gpu), DeviceArray)
    assert_type(bf.gbmv(a, x, x, kl=np.argmax(x), ku=1), Reals)
    assert_type(bf.nrm2(a, axis=np.argmin(a.shape), out=x), Reals)
    assert_type(nn.tanh(x, out=y), Singles)


def new_outputs_are_of_the_first_library(a: Reals, x: Singles, gpu: DeviceArray) -> Reals:
    made = bf.gemv(a, x, dtype=np.float32)
    same: Singles = made
    print(np.sum(bf.gemm(a, a)), bf.dger(x, same).T @ a, bf.nrm2(a, axis=0)[0], bf.getrf(a)[1])
    made.cuda()  # type: ignore[union-attr]
    bf.dsymv(a, x, None, uplo="U").cuda()  # type: ignore[union-attr]
    bf.iamax(a, axis=1).cuda()  # type: ignore[union-attr]
    bf.zeros_like(a).cuda()  # type: ignore[union-attr]
    nn.ctc_loss(a, [[1]]).loss.cuda()  # type: ignore[union-attr]
    assert_type(bf.gemv(gpu, gpu), Any)
    assert_type(bf.gemv(Exported(), x), Any)
    assert_type(bf.ger(array.array("d"), memoryview(b"")), Any)
    return bf.gemv(a, bf.gemv(a, x) + nn.exp(x))


def halves_are_not_promised_their_own_dtype(h: NDArray[np.float16]) -> None:
    assert_type(bf.scal(2, h), NDArray[np.float16])
    assert_type(bf.dot(h, h), Any)
    assert_type(bf.nrm2(h), Any)


def reductions_are_numbers(x: Reals, y: Singles, z: Complexes, gpu: DeviceArray) -> float:
    assert_type(bf.dot(x, x), np.float64)
    assert_type(bf.sdot(y, y), np.float32)
    assert_type(bf.zdotc(z, z), np.complex128)
    assert_type(bf.nrm2(z), np.float64)
    assert_type(bf.sasum(y), np.float32)
    assert_type(bf.iamax(gpu), int)
    assert_type(bf.nrm2(gpu), Any)
    bf.axpy(-bf.dotc(z, z) / bf.nrm2(z) ** 2, z, z)
    bf.rot(x, x, *bf.rotg(x[bf.idamax(x)], 1)[:2])
    assert_type(bf.dot(y, y, dtype="float64"), Any)
    return float(assert_type(bf.dnrm2(x), np.float64) / 2)


@bf.jit
def conjugate_gradient(a: Reals, b: Reals, x: Reals, tolerance: float = 1e-9) -> Reals:
    r, p, q = bf.zeros_like(b), bf.zeros_like(b), bf.zeros_like(b)
    bf.copy(bf.gemv(a, x, bf.copy(b, r), -1, 1), p)

    def step(square: float) -> float:
        alpha = square / bf.dot(p, bf.gemv(a, p, q))
        bf.axpy(alpha, p, x)
        new: float = bf.nrm2(bf.axpy(-alpha, q, r)) ** 2
        bf.axpby(1, r, bf.where(new > 0, new / square, 0), p)
        return new

    bf.while_loop(lambda square: square > tolerance**2, step, bf.dot(r, r), max_steps=100)
    bf.swap(a[0], a[1 + bf.iamax(a[1:, 0])])
    bf.nrm2(x, out=r[0, ...])
    bf.callback(print, x)
    return x


def wrong_calls(a: Reals, x: Reals) -> None:
    assert_type(conjugate_gradient(a, x, x, tolerance=0.1), Reals)
    conjugate_gradient(a, x)  # type: ignore[call-arg]
    bf.gemv(a, x, trans="X")  # type: ignore[arg-type]
    bf.dgemm(a, a, trans_b=True)  # type: ignore[arg-type]
    bf.dtrsv(a, x, uplo="lower")  # type: ignore[arg-type]
    bf.trmm(a, a, uplo="L", side="U")  # type: ignore[arg-type]
    bf.trmv(a, x, uplo="L", diag="T")  # type: ignore[arg-type]
    bf.dsymv(a, x)  # type: ignore[call-arg]
    bf.dgemv(2.0, a, x)  # type: ignore[arg-type]
    bf.scal(2, [1.0])  # type: ignore[type-var]
    bf.scal("2", x)  # type: ignore[arg-type]
    bf.nrm2(x, axis=(0, 1))  # type: ignore[call-overload]
    bf.options(vendor_only="yes")  # type: ignore[arg-type]
    nn.ctc_loss(a, [[1]], kind="scores")  # type: ignore[arg-type]
