"""Admitting arrays as vectors and matrices, and checking that their sizes agree."""

cimport cython

from blasfacade._arrays.operand cimport cells_of, count_of, shape_of
from blasfacade._backends.records cimport (
    BAND,
    DENSE,
    HERMITIAN,
    PACKED,
    RESCALE,
    TRIANGULAR,
    UPPER,
    Map,
    View,
    is_complex,
    is_host,
)
from blasfacade._backends.vendor cimport ADJOINT, PLAIN
from blasfacade._core.axes cimport Axes, last_two, sort_axes
from blasfacade._core.flags cimport is_unit, parse_size, parse_trans, parse_uplo
from blasfacade._core.jobs cimport is_in_range, packed_order
from blasfacade._core.staging cimport is_fortran

from blasfacade._errors import ArgumentError, ShapeError


cdef str crossed(tuple shape):
    return " x ".join(map(str, shape))


cdef str size_of(Operand operand):
    shape, suffix = shape_of(operand), " and transposed" if operand.transposed else ""
    if operand.storage != DENSE:
        rows, cols = operand.rows, operand.cols
        shape = (cols, rows) if operand.transposed else (rows, cols)
        return f"{operand.name} holds a matrix that is {crossed(shape)}{suffix}"
    if operand.ndim == 1:
        return f"{operand.name} has length {shape[0]}"
    return f"{operand.name} is {crossed(shape)}{suffix}"


cdef object mismatch(Operand wrong, tuple needed, Operand first, Operand second):
    reasons = size_of(first) if second is None else f"{size_of(first)} and {size_of(second)}"
    if wrong.transposed:
        needed = (*needed[:-2], needed[-1], needed[-2])
    need = f"length {needed[0]}" if len(needed) == 1 else f"to be {crossed(needed)}"
    return ShapeError(f"{size_of(wrong)}, but {reasons}, so {wrong.name} needs {need}")


cdef object wrong_shape(Operand operand, str needed):
    return ShapeError(f"{operand.name} has shape {shape_of(operand)}, but {needed} is needed")


cdef int require_square(Operand matrix) except -1:
    if matrix.rows != matrix.cols:
        raise wrong_shape(matrix, "a square matrix")
    return 0


@cython.no_gc
cdef class MatrixCall(Call):
    cpdef Operand vector(self, str name, array):
        """From here on it has one axis, even if it came as a row or a column."""
        cdef Operand vector = self.input(name, array)
        if vector.ndim == 2 and vector.shape[1] == 1:
            vector.upright = AS_COLUMN
        elif vector.ndim == 2 and vector.shape[0] == 1:
            vector.upright = AS_ROW
            vector.shape[0], vector.strides[0] = vector.shape[1], vector.strides[1]
        elif vector.ndim != 1:
            raise wrong_shape(vector, "a vector (1-D, a single row or a single column)")
        vector.ndim, vector.rows = 1, vector.shape[0]
        return vector

    cpdef Operand matrix(self, str name, array):
        cdef Operand matrix = self.input(name, array)
        if matrix.ndim != 2:
            raise wrong_shape(matrix, "a matrix")
        matrix.rows, matrix.cols = matrix.shape[0], matrix.shape[1]
        return matrix

    cpdef Operand stack(self, str name, array):
        cdef Operand stack = self.input(name, array)
        if not 2 <= stack.ndim <= 3:
            raise wrong_shape(stack, "a matrix or a batch of matrices")
        stack.rows, stack.cols = stack.shape[stack.ndim - 2], stack.shape[stack.ndim - 1]
        return stack

    cdef Operand vector_stack(self, str name, array):
        cdef Operand stack = self.input(name, array)
        if not 1 <= stack.ndim <= 2:
            raise wrong_shape(stack, "a vector or a batch of vectors")
        stack.rows = stack.shape[stack.ndim - 1]
        return stack

    cpdef Operand general_band(self, ab, kl, ku, m):
        cdef Operand band = self.matrix("ab", ab)
        band.storage, band.kl, band.ku = BAND, parse_size("kl", kl), parse_size("ku", ku)
        if band.rows != band.kl + band.ku + 1:
            raise ShapeError(
                f"ab is {band.rows} x {band.cols}, but kl is {band.kl} and ku is {band.ku}, "
                f"so ab needs {band.kl + band.ku + 1} rows"
            )
        band.rows = band.cols if m is None else parse_size("m", m)
        return band

    cpdef Operand dense_triangle(self, a, uplo):
        """This and the next two stand for a Hermitian matrix, until made `triangular`."""
        cdef Operand matrix = self.matrix("a", a)
        require_square(matrix)
        matrix.structure, matrix.triangle = HERMITIAN, parse_uplo(uplo)
        return matrix

    cpdef Operand band_triangle(self, ab, uplo):
        cdef Operand band = self.matrix("ab", ab)
        if band.rows == 0:
            raise wrong_shape(band, "at least one row, the diagonal,")
        band.storage, band.structure, band.triangle = BAND, HERMITIAN, parse_uplo(uplo)
        band.ku = band.rows - 1 if band.triangle == UPPER else 0
        band.kl, band.rows = band.rows - 1 - band.ku, band.cols
        return band

    cpdef Operand packed_triangle(self, ap, uplo):
        cdef Operand packed = self.input("ap", ap)
        cdef Index n = packed_order(packed.shape[0]) if packed.ndim == 1 else -1
        if n < 0:
            raise wrong_shape(packed, "one axis of length n(n + 1)/2")
        packed.storage, packed.structure, packed.triangle = PACKED, HERMITIAN, parse_uplo(uplo)
        packed.rows = packed.cols = n
        return packed

    cpdef Operand transform(self, Operand matrix, str name, flag):
        """Apply a `trans` flag."""
        cdef int trans = parse_trans(name, flag)
        if trans != PLAIN:
            matrix.transposed, matrix.rows, matrix.cols = True, matrix.cols, matrix.rows
        return self.conjugate(matrix) if trans == ADJOINT else matrix

    cpdef Operand conjugate(self, Operand operand):
        operand.conjugated ^= is_complex(self.dtype)
        return operand

    cpdef Operand triangular(self, Operand triangle, trans, diag):
        triangle.structure, triangle.unit_diagonal = TRIANGULAR, is_unit(diag)
        return self.transform(triangle, "trans", trans)

    cdef int allow_none(self, str name) except -1:
        if not is_host(&self.beta, 0):
            raise ArgumentError(
                f"{name} is None, so beta needs to be a zero on the host; to use another beta, "
                f"pass {name}"
            )
        return 0

    cdef Operand output_matrix(self, str name, array, Index rows, Index cols, Operand first,
                               Operand second):
        """`first` and `second` set its size. A new one takes the order of a matrix `first`."""
        cdef Operand matrix
        if array is None:
            matrix = self.allocate(name, (rows, cols), self.dtype, is_fortran(first))
            matrix.rows, matrix.cols = rows, cols
            return matrix
        matrix = self.matrix(name, array)
        if matrix.rows != rows or matrix.cols != cols:
            raise mismatch(matrix, (rows, cols), first, second)
        return self.output(matrix)

    cdef Operand output_stack(self, str name, array, tuple shape, Operand first, Operand second):
        """`shape` is that of one member. The inputs have a batch axis before it, or are shared."""
        cdef Operand stack
        cdef Index batch = first.shape[0] if first.ndim == 3 else NO_BATCH
        if second.ndim > len(shape):
            if batch not in (NO_BATCH, second.shape[0]):
                raise ShapeError(
                    f"{size_of(second)}, but {size_of(first)}, "
                    f"so {second.name} needs a batch of {batch} or none"
                )
            batch = second.shape[0]
        needed = shape if batch == NO_BATCH else (batch, *shape)
        if array is None:
            self.allow_none(name)
            fortran = batch == NO_BATCH and is_fortran(first)
            stack = self.allocate(name, needed, self.dtype, fortran)
        else:
            stack = self.input(name, array)
            found = shape_of(stack)
            if found != needed and (batch != NO_BATCH or found[1:] != shape):
                raise ShapeError(
                    f"{name} has shape {found}, but {size_of(first)} and {size_of(second)}, "
                    f"so {name} needs shape {needed}"
                )
            self.output(stack)
        stack.rows, stack.cols = shape[0], shape[-1]
        return stack

    cdef int require_range(self, Operand operand, Index reach, bint reads) except -1:
        """Past the vendor's integers a CPU refuses. A GPU takes any length, once compact."""
        if is_in_range(self.backend, reach, self.dtype):
            return 0
        if self.gpu is None:
            raise ShapeError(
                f"{operand.name} has a length, stride or span of {reach} elements, too many for "
                "the 32-bit integers of SciPy's BLAS"
            )
        if count_of(operand) < reach:
            self.stage(operand, is_fortran(operand), reads, None)
        return 0

    cdef int rescale(self, Operand output, bint real_diagonal) except -1:
        """All that is left to do when the product that beta is added to is zero."""
        cdef Map job
        cdef Axes axes
        cdef Index _
        self.prepare(output, not is_host(&self.beta, 0))
        cdef View z = cells_of(output)
        axes.ndim = 2
        if output.ndim == 3:
            sort_axes(&axes, output, output, True)
            z = last_two(&axes, axes.lead, output)
        for _ in range(axes.shape[0] if axes.ndim == 3 else 1):
            self.start_map(&job, RESCALE, z)
            job.triangle, job.real_diagonal = output.triangle, real_diagonal
            self.submit(&job)
            if axes.ndim == 3:
                z.data += axes.lead[0]
        return 0
