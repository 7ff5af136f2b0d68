"""Lowers the matrix-matrix routines to BLAS, which wants its output in Fortran order.

An output in C order is handled by transposing the whole equation, here called a flip. Of the two
ways, the one that stages fewer elements is taken.
"""

cimport cython

from blasfacade._arrays.operand cimport batch_step_of, cells_of, count_of, is_empty, view_of
from blasfacade._backends cimport vendor
from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.records cimport (
    Index,
    View,
    flipped,
    is_complex,
    is_host,
    item_size,
    transposed,
)
from blasfacade._backends.vendor cimport ADJOINT, PLAIN, TRANSPOSE, first_form, forms_of
from blasfacade._core.flags cimport is_right, parse_trans, parse_uplo
from blasfacade._core.jobs cimport is_in_range, matrix_reach, product_reach, tile_reach
from blasfacade._core.matrices cimport mismatch

from blasfacade._errors import ArgumentError


cdef enum:
    ONLY_PLAIN = 1 << PLAIN
    ANY_FORM = 1 << PLAIN | 1 << TRANSPOSE | 1 << ADJOINT
    PANEL_ELEMENTS = 1 << 26


cdef inline View turned(Operand matrix, bint flip) noexcept:
    return transposed(view_of(matrix)) if flip else view_of(matrix)


cdef inline Index staged(Operand matrix, bint flip, int allowed) noexcept:
    """The elements to copy so that it has one of the allowed forms."""
    return 0 if forms_of(turned(matrix, flip)) & allowed else count_of(matrix)


cdef inline bint should_flip(Operand a, int a_forms, Operand b, int b_forms, Operand c) noexcept:
    cdef Index cost[2]
    cdef int flip
    for flip in range(2):
        cost[flip] = staged(a, flip, a_forms) + staged(c, flip, ONLY_PLAIN)
        if b is not None:
            cost[flip] += staged(b, flip, b_forms)
    return cost[True] < cost[False]


cdef inline int stored_triangle(Operand matrix, bint flip, int form) noexcept:
    """The triangle that is in use, of the matrix that BLAS is given."""
    if matrix.transposed ^ flip ^ (form != PLAIN):
        return flipped(matrix.triangle)
    return matrix.triangle


cdef inline int require_inner(Operand a, Operand b) except -1:
    if b.rows != a.cols:
        batch = (b.shape[0],) if b.ndim == 3 else ()
        raise mismatch(b, (*batch, a.cols, b.cols), a, None)
    return 0


cdef inline int require_side(Operand a, Operand b, bint right) except -1:
    if (b.cols if right else b.rows) != a.rows:
        raise mismatch(b, (b.rows, a.rows) if right else (a.rows, b.cols), a, None)
    return 0


cdef inline Index factors_staged(Operand a, Operand b, int form) noexcept:
    return staged(a, False, 1 << form) + (0 if b is a else staged(b, False, 1 << form))


@cython.final
@cython.no_gc
cdef class Level3(MatrixCall):
    cpdef product(self, Operand a, Operand b, c, alpha, beta):
        """C = alpha A B + beta C"""
        require_inner(a, b)
        self.take_alpha("alpha", alpha)
        self.take_beta("beta", beta)
        if c is None:
            self.allow_none("c")
        return self.multiply(a, b, self.output_matrix("c", c, a.rows, b.cols, a, b))

    cpdef batched_product(self, Operand a, Operand b, c, alpha, beta):
        require_inner(a, b)
        self.take_alpha("alpha", alpha)
        self.take_beta("beta", beta)
        return self.multiply(a, b, self.output_stack("c", c, (a.rows, b.cols), a, b))

    cpdef symmetric_product(self, Operand a, b, c, alpha, beta, side, bint hermitian):
        cdef Operand other = self.matrix("b", b)
        cdef bint right = is_right(side)
        require_side(a, other, right)
        self.take_alpha("alpha", alpha)
        self.take_beta("beta", beta)
        if c is None:
            self.allow_none("c")
        cdef Operand target = self.output_matrix("c", c, other.rows, other.cols, a, other)
        if not self.begin_product(a, other, target, False):
            return self.finish(target)

        # These forms leave a matrix of this kind unchanged, so BLAS need not be told of them.
        hermitian &= is_complex(self.dtype)
        cdef int a_forms = ONLY_PLAIN | 1 << (ADJOINT if hermitian else TRANSPOSE)
        cdef bint flip = should_flip(a, a_forms, other, ONLY_PLAIN, target)
        cdef BlasCall call
        vendor.start(&call, vendor.BLAS_HEMM if hermitian else vendor.BLAS_SYMM, self.dtype)
        call.triangle = stored_triangle(a, flip, self.place(&call, &call.a, a, flip, a_forms, True))
        self.place(&call, &call.b, other, flip, ONLY_PLAIN, True)
        self.place(&call, &call.c, target, flip, ONLY_PLAIN, not is_host(&self.beta, 0))
        call.m, call.n = (target.cols, target.rows) if flip else (target.rows, target.cols)
        call.right, call.alpha, call.beta = right != flip, self.alpha, self.beta
        self.backend.call(&call)
        return self.finish(target)

    cpdef rank_update(self, Operand a, Operand b, c, alpha, beta, uplo, trans, bint hermitian):
        """One triangle of C, by rank k if b is a, else by rank 2k."""
        cdef int triangle = parse_uplo(uplo), form = parse_trans("trans", trans)
        if is_complex(self.dtype) and form == (TRANSPOSE if hermitian else ADJOINT):
            raise ArgumentError(
                f"trans is {trans!r}, but on complex arrays 'N' or "
                f"{'C' if hermitian else 'T'!r} is needed"
            )
        self.same_shape(a, b)
        self.transform(a, "trans", trans)
        if b is not a:
            self.transform(b, "trans", trans)
        cdef Operand target = self.output_matrix("c", c, a.rows, a.rows, a, None)
        self.take_alpha("alpha", alpha, hermitian and b is a)
        self.take_beta("beta", beta, hermitian)
        if c is None:  # it is written whole, with zeros in the other triangle
            self.allow_none("c")
        else:
            target.triangle = triangle
        hermitian &= is_complex(self.dtype)
        if self.begin_product(a, b, target, hermitian):
            self.update_triangle(a, b, target, triangle, hermitian, c is None)
        return self.finish(target)

    cpdef in_place(self, Operand a, b, alpha, side, bint solve):
        """B = alpha A B, or the solution of A X = alpha B, for a triangular A on either side."""
        cdef Operand target = self.matrix("b", b)
        cdef bint right = is_right(side)
        require_side(a, target, right)
        self.take_alpha("alpha", alpha)
        self.output(target)
        self.begin()
        if is_empty(target):
            return self.finish(target)
        if is_host(&self.alpha, 0):
            self.rescale(target, False)
            return self.finish(target)
        self.prepare(a, True)
        self.prepare(target, True)
        self.separate(a, target, True)

        cdef bint flip = should_flip(a, ANY_FORM, None, 0, target)
        cdef BlasCall call
        vendor.start(&call, vendor.BLAS_TRSM if solve else vendor.BLAS_TRMM, self.dtype)
        call.trans = self.place(&call, &call.a, a, flip, ANY_FORM, True)
        self.place(&call, &call.b, target, flip, ONLY_PLAIN, True)
        call.triangle, call.unit_diagonal = stored_triangle(a, flip, call.trans), a.unit_diagonal
        call.m, call.n = (target.cols, target.rows) if flip else (target.rows, target.cols)
        call.right, call.alpha = right != flip, self.alpha
        if self.gpu is None or is_in_range(self.backend, call.b.step * call.n, self.dtype):
            self.backend.call(&call)
        else:
            self.call_by_panels(call)
        return self.finish(target)

    cdef int call_by_panels(self, BlasCall call) except -1:
        """cuBLAS's trsm can misread a B that spans more than 32 bits, so it gets compact parts."""
        cdef Index size = item_size(self.dtype), first = 0
        cdef View whole = View(call.b.data, call.m, call.n, 1, call.b.step, False)
        if not call.right:
            whole = transposed(whole)  # its rows are independent problems either way
        cdef Index height = max(1, PANEL_ELEMENTS // whole.cols)
        cdef Scratch scratch = self.backend.scratch(height * whole.cols * size)
        cdef View part = whole, panel
        while first < whole.rows:
            part.data = whole.data + first * whole.row_step * size
            part.rows = min(height, whole.rows - first)
            if call.right:
                call.m, panel = part.rows, View(scratch.data, part.rows, call.n, 1, part.rows, 0)
            else:
                call.n, panel = part.rows, View(scratch.data, part.rows, call.m, call.m, 1, 0)
            call.b = BlasArray(scratch.data, call.m, 0)
            self.copy_view(part, panel)
            self.backend.call(&call)
            self.copy_view(panel, part)
            first += height
        return 0

    cdef multiply(self, Operand a, Operand b, Operand c):
        if not self.begin_product(a, b, c, False):
            return self.finish(c)
        cdef bint flip = should_flip(a, ANY_FORM, b, ANY_FORM, c)
        cdef BlasCall call
        vendor.start(&call, vendor.BLAS_GEMM, self.dtype)
        call.trans = self.place(&call, &call.a, b if flip else a, flip, ANY_FORM, True)
        call.trans_b = self.place(&call, &call.b, a if flip else b, flip, ANY_FORM, True)
        self.place(&call, &call.c, c, flip, ONLY_PLAIN, not is_host(&self.beta, 0))
        call.m, call.n = (c.cols, c.rows) if flip else (c.rows, c.cols)
        if self.gpu is None:
            self.require_range(c, product_reach(turned(c, flip)), False)
        call.k, call.alpha, call.beta = a.cols, self.alpha, self.beta
        call.batch = c.shape[0] if c.ndim == 3 else 1
        self.backend.call(&call)
        return self.finish(c)

    cdef int update_triangle(self, Operand a, Operand b, Operand c, int triangle, bint hermitian,
                             bint is_new) except -1:
        """Both factors need one form. A flip only conjugates them, if they are Hermitian's."""
        cdef bint flip = staged(c, True, ONLY_PLAIN) < staged(c, False, ONLY_PLAIN)
        cdef int form = PLAIN
        cdef Index kept
        if hermitian:
            kept = staged(c, False, ONLY_PLAIN) + factors_staged(a, b, ADJOINT * a.conjugated)
            a.conjugated = b.conjugated = not a.conjugated
            flip = staged(c, True, ONLY_PLAIN) + factors_staged(a, b, ADJOINT * a.conjugated) < kept
            if flip:
                a, b = b, a
            else:
                a.conjugated = b.conjugated = not a.conjugated
            form = ADJOINT * a.conjugated
        elif factors_staged(a, b, TRANSPOSE) < factors_staged(a, b, PLAIN):
            form = TRANSPOSE

        cdef BlasCall call
        cdef int family = vendor.BLAS_SYRK if b is a else vendor.BLAS_SYR2K
        vendor.start(&call, family + hermitian, self.dtype)
        self.place(&call, &call.a, a, False, 1 << form, True)
        self.place(&call, &call.b, b, False, 1 << form, True)
        self.place(&call, &call.c, c, flip, ONLY_PLAIN, not is_host(&self.beta, 0))
        call.trans, call.triangle = form, flipped(triangle) if flip else triangle
        call.n, call.k, call.alpha, call.beta = a.rows, a.cols, self.alpha, self.beta
        if is_new:
            self.fill_zero(cells_of(c), self.dtype)
        return self.backend.call(&call)

    cdef bint begin_product(self, Operand a, Operand b, Operand c, bint real_diagonal) except -1:
        """Prepare the operands and return True, or do the little that an idle product leaves."""
        cdef bint reads_c = not is_host(&self.beta, 0)
        self.begin()
        if is_empty(c):
            return False
        if a.cols == 0 or is_host(&self.alpha, 0):
            self.rescale(c, real_diagonal)
            return False
        self.prepare(c, reads_c)
        self.prepare(a, True)
        self.separate(a, c, reads_c)
        if b is not a:
            self.prepare(b, True)
            self.separate(b, c, reads_c)
        return True

    cdef int place(self, BlasCall *call, BlasArray *array, Operand matrix, bint flip, int allowed,
                   bint reads) except -1:
        """Describe a matrix to BLAS, staging it if it has no allowed form. Return its form."""
        cdef View v = cells_of(matrix)
        self.require_range(matrix, matrix_reach(v) if self.gpu is None else tile_reach(v), reads)
        v = turned(matrix, flip)
        cdef int form = ADJOINT if matrix.conjugated else first_form(allowed)
        if forms_of(v) & allowed and batch_step_of(matrix) >= 0:
            form = first_form(forms_of(v) & allowed)
        else:
            why = "it has no unit stride, or a reversed axis"
            if forms_of(v) | forms_of(transposed(v)) and batch_step_of(matrix) >= 0:
                why = "BLAS cannot take its order together with that of the other matrices"
            self.stage(matrix, matrix.transposed ^ flip ^ (form == PLAIN), reads, why)
            v = turned(matrix, flip)
        array[0] = vendor.blas_factor(call, v, form, batch_step_of(matrix))
        return form
