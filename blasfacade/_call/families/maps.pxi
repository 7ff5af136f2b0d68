# The routines that work element by element: most of level 1, `geam` and `dgmm`.

cdef enum:
    PARAM_LENGTH = 5


cdef object scal(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *x = as_output(admit(call, "x", given.x))
    take_alpha(call, "alpha", given.alpha, variant.real_scalar)
    return run_map(call, SCALE, x, x, True)


cdef object axpy(Call call, const Variant *variant, const Arguments *given):
    """And `axpby`, whose rank is 2."""
    cdef Operand *x = admit(call, "x", given.x)
    cdef Operand *y = paired_output(call, x, given.y)
    take_alpha(call, "alpha", given.alpha, False)
    call.beta.re = 1
    if variant.rank == 2:
        take_beta(call, "beta", given.beta, False)
    cdef int op = AXPY
    if is_host(&call.alpha, 0):
        op, x = RESCALE, y
    elif variant.rank == 2 and (call.alpha_array != NULL or not is_host(&call.beta, 1)):
        op = COMBINE
    return run_map(call, op, x, y, not is_host(&call.beta, 0))


cdef object copy(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *x = admit(call, "x", given.x)
    return run_map(call, COPY, x, paired_output(call, x, given.y), False)


cdef object swap(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *x = as_output(admit(call, "x", given.x))
    cdef Operand *y = paired_output(call, x, given.y)
    if not (same_elements(x, y) and read_alike(&x.marks, &y.marks)):
        require_disjoint(x, y)
        run_map(call, SWAP, x, y, True)


cdef object rot(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *x = as_output(admit(call, "x", given.x))
    cdef Operand *y = paired_output(call, x, given.y)
    require_disjoint(x, y)
    take_alpha(call, "c", given.c, True)
    take_beta(call, "s", given.beta, variant.real_scalar)
    run_map(call, ROTATE, x, y, True)


cdef object rotm(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *x = as_output(admit(call, "x", given.x))
    cdef Operand *y = paired_output(call, x, given.y)
    cdef Job job
    require_disjoint(x, y)
    cdef Operand *on_gpu = take_param(call, given.a, job.map.param)
    begin(call)
    if x.count:
        plan_map(call, &job, ROTM, x, y, True)
        if on_gpu != NULL:
            job.map.device_param = settle_numbers(call, on_gpu)
        submit(call, &job)
    return finish(call, NULL)


cdef object geam(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *a = transform(matrix(call, "a", given.a), "trans_a", given.trans)
    cdef Operand *b = transform(matrix(call, "b", given.b), "trans_b", given.trans_b)
    cdef Job job
    require_size(b, a.rows, a.cols, a, NULL)
    take_alpha(call, "alpha", given.alpha, False)
    take_beta(call, "beta", given.beta, False)
    cdef Operand *c = output_matrix(call, "c", given.c, a.rows, a.cols, a, NULL)
    # A term that is not read is given as the output.
    a, b = c if is_host(&call.alpha, 0) else a, c if is_host(&call.beta, 0) else b
    begin_for(call, c)
    if c.count:
        prepare(call, c, False)
        prepare_term(call, a, c, False)
        prepare_term(call, b, c, False)
        start_map(&job, COMBINE, cells_of(c))
        set_view(&job.map.x, view_of(a))
        set_view(&job.map.y, view_of(b))
        job.map.alpha, job.map.beta = call.alpha, call.beta
        if call.is_batched:
            batch_over(call, &job, c, a, b)
        submit(call, &job)
    return finish(call, c)


cdef object dgmm(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *a = matrix(call, "a", given.a)
    cdef Operand *x = vector(call, "x", given.x)
    cdef bint right = is_right(given.side)
    cdef Job job
    cdef Operand *c = NULL if given.c == NONE else matrix(call, "c", given.c)
    if call.is_batched and (c == NULL or batch_axes(c) == 0):
        resolve_lines(call, a, x, a.cols if right else a.rows, NULL, 0)
    require_length(x, a.cols if right else a.rows, a)
    if c == NULL:
        c = output_matrix(call, "c", NONE, a.rows, a.cols, a, NULL)
    require_size(c, a.rows, a.cols, a, NULL)
    as_output(c)
    begin_for(call, c)
    if c.count:
        prepare(call, c, False)
        prepare_term(call, a, c, False)
        prepare_input(call, x, c, False)
        start_map(&job, MULTIPLY, cells_of(c))
        job.map.x, job.map.y = cells_of(a), vector_of(x)
        job.map.y.cols, job.map.y.col_step = a.rows if right else a.cols, 0
        if right:
            job.map.y = transposed(job.map.y)
        if call.is_batched:
            batch_over(call, &job, c, a, x)
        submit(call, &job)
    return finish(call, c)


cdef inline Operand *paired_output(Call call, const Operand *x, Argument array) except NULL:
    cdef Operand *y = admit(call, "y", array)
    require_same_shape(x, y)
    return as_output(y)


cdef inline bint read_alike(const Marks *x, const Marks *y) noexcept:
    return x.swapped == y.swapped and x.conj == y.conj and x.neg == y.neg


cdef int require_disjoint(const Operand *x, const Operand *y) except -1:
    if overlap(x, y):
        raise ArgumentError(
            f"{called(x)} and {called(y)} overlap, but both are written, so they need to be apart"
        )
    return 0


cdef inline int prepare_term(Call call, Operand *term, Operand *z, bint reads_z) except -1:
    """An input may stay where it is if each element only feeds its own place."""
    if term != z:
        prepare(call, term, True)
        if spans_meet(term, z) and (term.marks.transposed or not same_elements(term, z)):
            separate(call, term, z, reads_z)
    return 0


cdef inline int plan_map(Call call, Job *job, int op, Operand *x, Operand *z,
                         bint reads_z) except -1:
    prepare(call, z, reads_z)
    prepare_term(call, x, z, reads_z)
    cdef Map *task = start_map(job, op, cells_of(z))
    task.dtype = call.dtype
    set_view(&task.x, cells_of(x))
    set_scalar(&task.alpha, &call.alpha)
    set_scalar(&task.beta, &call.beta)
    if call.is_batched:  # each element has factors of its own
        set_item(&task.z, z, 0)
        set_item(&task.x, x, 0)
        task.y = task.z
        batch_over(call, job, z, x, z)
    elif z.ndim > 2:
        pair_up(call, z, x, reads_z, &task.z, &task.x)
        task.y = task.z
    return 0


cdef object run_map(Call call, int op, Operand *x, Operand *z, bint reads_z):
    cdef Job job
    begin_for(call, z)
    if z.count:
        plan_map(call, &job, op, x, z, reads_z)
        if call.is_batched and (waits(call, call.alpha_array) or waits(call, call.beta_array)):
            submit_in_parts(call, &job)
        else:
            submit(call, &job)
    return finish(call, z)


cdef Operand *take_param(Call call, Argument given, double *numbers) except? NULL:
    """Read `rotm`'s five numbers. If they are on a GPU, return their operand instead."""
    cdef Operand *operand = NULL
    cdef int i
    param = <object>given
    if isinstance(param, (list, tuple)):
        if len(param) != PARAM_LENGTH:
            raise ShapeError(f"param has shape {(len(param),)}, but five numbers are needed")
    else:
        operand = describe(call, "param", given)
        if operand.ndim != 1 or operand.count != PARAM_LENGTH:
            raise ShapeError(f"param has shape {shape_of(operand)}, but five numbers are needed")
        if is_read_by_numpy(operand):
            operand = NULL
        elif is_complex(operand.dtype) or operand.dtype == OTHER_DTYPE:
            raise DTypeError(f"param is {dtype_name(operand)}, but real numbers are needed")
        elif operand.device != HOST:
            return join(call, operand)
    for i in range(PARAM_LENGTH):
        if operand == NULL:
            number = param[i]
            numbers[i] = fetch_scalar(call, "param", <Argument>number, True).re
        else:
            numbers[i] = read_number(operand.data + i * operand.strides[0], kind_of(operand)).re
    if numbers[0] not in (-2, -1, 0, 1):
        raise ArgumentError(f"param starts with {numbers[0]}, but -2, -1, 0 or 1 is needed")
    return NULL


BODIES.update(
    scal=<size_t>scal, axpy=<size_t>axpy, copy=<size_t>copy, swap=<size_t>swap, rot=<size_t>rot,
    rotm=<size_t>rotm, geam=<size_t>geam, dgmm=<size_t>dgmm,
)
