"""Conjugate gradients captured once in a CUDA graph. Scalars stay on the GPU, so nothing waits."""

from typing import Any

import blasfacade as bf


class GraphSolver:
    """A fixed number of steps towards Ax = b, for CuPy arrays.

    Each `run` starts from x = 0 and reads `a` and `b` anew, so they may be changed in place.
    """

    def __init__(self, a: Any, b: Any, steps: int) -> None:
        import cupy

        # A graph holds addresses only, so the solver keeps every array alive.
        self.a, self.b = a, b
        self.x, self._gradient, self._direction, self._product = cupy.empty((4, len(b)), b.dtype)
        self._scalars = [cupy.empty((), b.dtype) for _ in range(4)]
        # Steps after exact convergence would divide 0 by 0.
        self._divide = cupy.ElementwiseKernel("T p, T q", "T r", "r = q == T(0) ? T(0) : p / q")
        self._solve(1)  # compiles the kernels
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            self._solve(steps)
            self._graph = stream.end_capture()

    def run(self) -> Any:
        """Queue the solve on the current stream, and return `x` without waiting for it."""
        self._graph.launch()
        return self.x

    def _solve(self, steps: int) -> None:
        x, gradient, direction, product = self.x, self._gradient, self._direction, self._product
        square, previous, curvature, ratio = self._scalars
        bf.axpby(0, self.b, 0, x)
        bf.axpby(-1, self.b, 0, gradient)  # Ax - b
        bf.copy(self.b, direction)
        bf.dotc(gradient, gradient, out=square)
        for _ in range(steps):
            bf.gemv(self.a, direction, product)
            self._divide(square, bf.dotc(direction, product, out=curvature), ratio)
            bf.axpy(ratio, direction, x)
            bf.axpy(ratio, product, gradient)
            previous, square = square, previous
            self._divide(bf.dotc(gradient, gradient, out=square), previous, ratio)
            bf.axpby(-1, gradient, ratio, direction)


def main() -> None:
    from conjugate_gradient import positive_definite_system
    from libraries import libraries

    gpus = [library for library in libraries() if library[0] == "CuPy"]
    if not gpus:
        print("This example needs CuPy and a GPU.")
    a, b = positive_definite_system(1024)
    for name, send, fetch in gpus:
        solver = GraphSolver(send(a), send(b), steps=40)
        x = fetch(solver.run())
        print(f"{name}: |Ax - b| / |b| = {bf.nrm2(a @ x - b) / bf.nrm2(b):.1e}")


if __name__ == "__main__":
    main()
