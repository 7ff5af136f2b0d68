# Products and triangular solves, with vectors or with matrices.

cdef enum:
    VECTORS = 1
    MATRICES = 2


cdef object vector_product(Call call, const Variant *variant, const Arguments *given):
    """y = alpha A x + beta y"""
    cdef Operand *a = matrix_a(call, variant, given)
    cdef Operand *x
    cdef Operand *y
    x = vector_stack(call, "x", given.x) if variant.batched else vector(call, "x", given.x)
    require_length(x, a.cols, a)
    take_alpha(call, "alpha", given.alpha, False)
    take_beta(call, "beta", given.beta, False)
    if variant.batched:
        y = output_stack(call, "y", given.y, VECTORS, a, x)
    else:
        y = output_vector(call, given.y, a, x)
    return multiply_vectors(call, a, x, y, False)


cdef object vector_in_place(Call call, const Variant *variant, const Arguments *given):
    """x = A x, or the solution of A x = x, for a triangular A."""
    cdef Operand *a = matrix_a(call, variant, given)
    cdef Operand *x = vector(call, "x", given.x)
    require_length(x, a.cols, a)
    return multiply_vectors(call, a, x, as_output(x), variant.solve)


cdef object gemm(Call call, const Variant *variant, const Arguments *given):
    """C = alpha A B + beta C"""
    cdef bint batched = variant.batched
    cdef Operand *a = transform(matrix(call, "a", given.a, batched), "trans_a", given.trans)
    cdef Operand *b = transform(matrix(call, "b", given.b, batched), "trans_b", given.trans_b)
    cdef Operand *c
    require_size(b, a.cols, b.cols, a, NULL)
    take_alpha(call, "alpha", given.alpha, False)
    take_beta(call, "beta", given.beta, False)
    if given.c == NONE:
        allow_none(call, "c")
    if batched:
        c = output_stack(call, "c", given.c, MATRICES, a, b)
    else:
        c = output_matrix(call, "c", given.c, a.rows, b.cols, a, b)
    if c.rows == 1 and c.cols > 1:  # so that it is a product with a vector
        return multiply_from_right(call, b, a, c, False)
    return multiply_matrices(call, a, b, c, False)


cdef object sided_product(Call call, const Variant *variant, const Arguments *given):
    """C = alpha A B + beta C, with A on either side. For a triangular A, C is B and beta is 0."""
    cdef Operand *a = matrix_a(call, variant, given)
    cdef Operand *b = matrix(call, "b", given.b, False)
    cdef Operand *c
    cdef bint right = is_right(given.side)
    require_size(b, b.rows if right else a.rows, a.rows if right else b.cols, a, NULL)
    take_alpha(call, "alpha", given.alpha, False)
    if variant.structure == TRIANGULAR:
        c = as_output(b)
    else:
        take_beta(call, "beta", given.beta, False)
        if given.c == NONE:
            allow_none(call, "c")
        c = output_matrix(call, "c", given.c, b.rows, b.cols, a, b)
    if right:
        return multiply_from_right(call, a, b, c, variant.solve)
    return multiply_matrices(call, a, b, c, variant.solve)


cdef object multiply_from_right(Call call, Operand *a, Operand *x, Operand *y, bint solve):
    transpose(a)
    transpose(y)
    if x != y:
        transpose(x)
    return multiply_matrices(call, a, x, y, solve)


cdef object multiply_vectors(Call call, Operand *a, Operand *x, Operand *y, bint solve):
    return multiply(call, a, x, y, VECTORS, solve)


cdef object multiply_matrices(Call call, Operand *a, Operand *x, Operand *y, bint solve):
    return multiply(call, a, x, y, MATRICES, solve)


cdef inline object multiply(Call call, Operand *a, Operand *x, Operand *y, int rank, bint solve):
    """x and y have `rank` axes, after any batch axis."""
    cdef Job job
    cdef Product *task = &job.product
    cdef bint reads_y = x == y or not is_host(&call.beta, 0)
    begin(call)
    if y.count == 0:
        return finish(call, y)
    if a.cols == 0 or is_host(&call.alpha, 0):
        rescale(call, y, False)
        return finish(call, y)
    prepare(call, y, reads_y)
    prepare_input(call, a, y, reads_y)
    if x != y:
        prepare_input(call, x, y, reads_y)

    start_job(&job, PRODUCT)
    task.dtype, task.solve = call.dtype, solve
    set_scalar(&task.alpha, &call.alpha)
    set_scalar(&task.beta, &call.beta)
    set_matrix(&task.a, a)
    set_item(&task.x, x, rank)
    set_item(&task.y, y, rank)
    if y.ndim > rank and y.shape[0] > 1:
        job.batch.axes, job.batch.shape[0] = 1, y.shape[0]
        job.batch.strides[<int>OUTPUT][0] = y.strides[0]
        job.batch.strides[<int>FIRST_INPUT][0] = a.strides[0] if a.ndim > 2 else 0
        job.batch.strides[<int>SECOND_INPUT][0] = x.strides[0] if x.ndim > rank else 0
    call.subjects[0], call.subjects[1], call.subjects[2] = y, a, x
    submit(call, &job)
    return finish(call, y)


BODIES.update(
    vector_product=<size_t>vector_product, vector_in_place=<size_t>vector_in_place,
    gemm=<size_t>gemm, sided_product=<size_t>sided_product,
)
