# Updates of a matrix by products of vectors, or of matrices.

cdef object outer(Call call, const Variant *variant, const Arguments *given):
    """A += alpha x transpose(y)"""
    cdef Operand *x = vector(call, "x", given.x)
    cdef Operand *y = vector(call, "y", given.y)
    y.marks.conjugated = variant.conjugate and is_complex(y.dtype)
    cdef Operand *a = NULL if given.a == NONE else matrix(call, "a", given.a)
    take_alpha(call, "alpha", given.alpha, False)
    if call.is_batched and a == NULL:
        resolve_lines(call, NULL, x, ANY_LENGTH, y, ANY_LENGTH)
    elif call.is_batched:
        resolve_lines(call, a, x, a.rows, y, a.cols)
    call.beta.re = 1
    if a == NULL:
        a = allocate_items(call, "a", 2, x.rows, y.rows, new_dtype(call), False)
    require_size(a, x.rows, y.rows, x, y)
    return update(call, as_output(a), x, y, 1, given.a == NONE)


cdef object vector_update(Call call, const Variant *variant, const Arguments *given):
    """One triangle of A, by rank 1 or 2."""
    cdef Operand *x = vector(call, "x", given.x)
    cdef Operand *y = x if variant.rank == 1 else vector(call, "y", given.y)
    cdef Operand *a = matrix_a(call, variant, given)
    take_alpha(call, "alpha", given.alpha, variant.rank == 1)
    if call.is_batched:
        resolve_lines(call, a, x, a.rows, y, a.rows)
    require_length(x, a.rows, a)
    require_length(y, a.rows, a)
    call.beta.re = 1
    return update(call, as_output(a), x, y, variant.rank, False)


cdef object matrix_update(Call call, const Variant *variant, const Arguments *given):
    """One triangle of C, by rank k or 2k."""
    cdef Operand *a = matrix(call, "a", given.a)
    cdef Operand *b = a if variant.rank == 1 else matrix(call, "b", given.b)
    cdef bint hermitian = variant.structure == HERMITIAN
    cdef int triangle = parse_uplo(given.uplo), trans = parse_trans("trans", given.trans)
    if is_complex(call.dtype) and trans == (TRANSPOSED if hermitian else ADJOINED):
        choices = "on complex arrays 'N' or " + ("'C'" if hermitian else "'T'")
        refuse_flag("trans", given.trans, choices)
    require_size(b, a.rows, a.cols, a, NULL)
    transform(a, "trans", given.trans)
    if b != a:
        transform(b, "trans", given.trans)
    cdef Operand *c = output_matrix(call, "c", given.c, a.rows, a.rows, a, NULL)
    take_alpha(call, "alpha", given.alpha, hermitian and variant.rank == 1)
    take_beta(call, "beta", given.beta, hermitian)
    if given.c == NONE:
        allow_none(call, "c")
    c.marks.structure, c.marks.triangle = structure_in(variant, call.dtype), triangle
    return update(call, c, a, b, variant.rank, given.c == NONE)


cdef object gemmtr(Call call, const Variant *variant, const Arguments *given):
    """One triangle of C = alpha A B + beta C"""
    cdef Operand *a = transform(matrix(call, "a", given.a), "trans_a", given.trans)
    cdef Operand *b = transform(matrix(call, "b", given.b), "trans_b", given.trans_b)
    cdef int triangle = parse_uplo(given.uplo)
    require_size(b, a.cols, a.rows, a, NULL)
    take_alpha(call, "alpha", given.alpha, False)
    take_beta(call, "beta", given.beta, False)
    if given.c == NONE:
        allow_none(call, "c")
    cdef Operand *c = output_matrix(call, "c", given.c, a.rows, a.rows, a, b)
    c.marks.triangle = triangle
    transpose(b)
    return update(call, c, a, b, 1, given.c == NONE)


cdef object update(Call call, Operand *a, Operand *x, Operand *y, int rank, bint is_new):
    """A new output is written whole, with zeros in the other triangle."""
    cdef Job job
    cdef Update *task = &job.update
    cdef bint reads_a = not (is_new or is_host(&call.beta, 0))
    begin_for(call, a)
    if a.count == 0:
        return finish(call, a)
    prepare(call, a, reads_a)
    if is_new:
        clear(call, a)
    if x.cols == 0 or is_host(&call.alpha, 0):
        rescale(call, a, a.marks.structure == HERMITIAN and is_complex(call.dtype))
    else:
        prepare_input(call, x, a, reads_a)
        if y != x:
            prepare_input(call, y, a, reads_a)
        start_job(&job, UPDATE)
        task.dtype, task.rank = call.dtype, rank
        set_scalar(&task.alpha, &call.alpha)
        set_scalar(&task.beta, &call.beta)
        set_matrix(&task.a, a)
        set_item(&task.x, x, x.marks.rank)
        set_item(&task.y, y, y.marks.rank)
        if call.is_batched:
            batch_over(call, &job, a, x, y)
        call.subjects[0], call.subjects[1], call.subjects[2] = a, x, y
        submit(call, &job)
    if is_new:
        a.marks.triangle = FULL
    return finish(call, a)


BODIES.update(
    outer=<size_t>outer, vector_update=<size_t>vector_update, matrix_update=<size_t>matrix_update,
    gemmtr=<size_t>gemmtr,
)
