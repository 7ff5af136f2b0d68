# Products and triangular solves, with vectors or with matrices.

cdef enum:
    VECTORS = 1
    MATRICES = 2


cdef object vector_product(Call call, const Variant *variant, const Arguments *given):
    """y = alpha A x + beta y"""
    cdef Operand *a = matrix_a(call, variant, given)
    cdef Operand *x = vector(call, "x", given.x)
    cdef Operand *y = NULL if given.y == NONE else vector(call, "y", given.y)
    take_alpha(call, "alpha", given.alpha, False)
    take_beta(call, "beta", given.beta, False)
    if call.is_batched and not variant.batched:
        resolve_lines(call, a, x, a.cols, y, a.rows)
    require_length(x, a.cols, a)
    if y == NULL:
        y = new_vector(call, a.rows, x)
    require_length(y, a.rows, a)
    if variant.batched:
        require_one_axis(a, x, y)
    return multiply_vectors(call, a, x, as_output(y), False)


cdef object vector_in_place(Call call, const Variant *variant, const Arguments *given):
    """x = A x, or the solution of A x = x, for a triangular A."""
    cdef Operand *a = matrix_a(call, variant, given)
    cdef Operand *x = vector(call, "x", given.x)
    if call.is_batched:
        resolve_lines(call, a, x, a.cols, NULL, 0)
    require_length(x, a.cols, a)
    return multiply_vectors(call, a, x, as_output(x), variant.solve)


cdef object gemm(Call call, const Variant *variant, const Arguments *given):
    """C = alpha A B + beta C"""
    cdef Operand *a = transform(matrix(call, "a", given.a), "trans_a", given.trans)
    cdef Operand *b = transform(matrix(call, "b", given.b), "trans_b", given.trans_b)
    require_size(b, a.cols, b.cols, a, NULL)
    take_alpha(call, "alpha", given.alpha, False)
    take_beta(call, "beta", given.beta, False)
    if given.c == NONE:
        allow_none(call, "c")
    cdef Operand *c = output_matrix(call, "c", given.c, a.rows, b.cols, a, b)
    if variant.batched:
        require_one_axis(a, b, c)
    if c.rows == 1 and c.cols > 1:  # so that it is a product with a vector
        return multiply_from_right(call, b, a, c, False)
    return multiply_matrices(call, a, b, c, False)


cdef object sided_product(Call call, const Variant *variant, const Arguments *given):
    """C = alpha A B + beta C, with A on either side. For a triangular A, C is B and beta is 0."""
    cdef Operand *a = matrix_a(call, variant, given)
    cdef Operand *b = matrix(call, "b", given.b)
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
    """x and y have `rank` axes, after any batch axes."""
    cdef Job job
    cdef Product *task = &job.product
    cdef bint reads_y = x == y or not is_host(&call.beta, 0)
    begin_for(call, y)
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
    if call.is_batched:
        batch_over(call, &job, y, a, x)
    call.subjects[0], call.subjects[1], call.subjects[2] = y, a, x
    submit(call, &job)
    return finish(call, y)


BODIES.update(
    vector_product=<size_t>vector_product, vector_in_place=<size_t>vector_in_place,
    gemm=<size_t>gemm, sided_product=<size_t>sided_product,
)
