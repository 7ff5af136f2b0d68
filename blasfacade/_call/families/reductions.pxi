# The routines that reduce arrays to one number.

cdef union HostResult:
    double parts[2]
    Index index


cdef object dot(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *x = admit(call, "x", given.x)
    cdef Operand *y = admit(call, "y", given.y)
    require_same_shape(x, y)
    x.marks.conjugated = variant.conjugate and is_complex(x.dtype)
    if variant.op == SDSDOT:
        take_alpha(call, "sb", given.alpha, True)
    elif variant.op == DOT and given.axis != NONE:
        return reduce_along(call, DOT, x, y, given, call.dtype)
    return reduce(call, variant.op, x, y, given.out, FLOAT64 if variant.op == DSDOT else call.dtype)


cdef object norm(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *x = admit(call, "x", given.x)
    if given.axis != NONE:
        return reduce_along(call, variant.op, x, x, given, real_dtype(call.dtype))
    return reduce(call, variant.op, x, x, given.out, real_dtype(call.dtype))


cdef object search(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *x = admit(call, "x", given.x)
    if given.axis != NONE:
        return reduce_along(call, variant.op, x, x, given, INT64)
    if not is_line(x):
        refuse_shape(x, "a vector (1-D, a single row or a single column), or axis=,")
    flatten(x)
    if x.count == 0:
        raise ShapeError("x has length 0, but an index needs at least one element")
    return reduce(call, variant.op, x, x, given.out, INT64)


cdef object reduce(Call call, int op, Operand *x, Operand *y, Argument out, int dtype):
    cdef Operand *result = NULL if out == NONE else take_out(call, out, dtype, ())
    cdef HostResult number
    begin(call)
    if result != NULL or call.device != HOST or call.is_eventful and call.monitors:
        return reduce_to_array(call, op, x, y, result, dtype)
    reduce_into(call, &number, op, x, y)
    return number.index if dtype == INT64 else numpy_scalar(&number, dtype)


cdef Operand *take_out(Call call, Argument out, int dtype, tuple shape) except NULL:
    cdef Operand *result = describe(call, "out", out)
    if result.dtype != dtype:
        raise DTypeError(f"out is {dtype_name(result)}, but the result is {name_of(dtype)}")
    if (result.ndim or shape) and shape_of(result) != shape:
        refuse_shape(result, f"shape {shape}" if shape else "a 0-d array")
    return as_output(join(call, result))


cdef object reduce_to_array(Call call, int op, Operand *x, Operand *y, Operand *result, int dtype):
    cdef Index index
    cdef char *on_gpu
    if result == NULL and dtype == INT64 and call.device != HOST:
        on_gpu = scratch(call, sizeof(Index))
        reduce_into(call, on_gpu, op, x, y)
        finish(call, NULL)
        call.backend.fetch(&index, on_gpu, sizeof(Index))
        return index

    cdef bint wants_number = result == NULL and x.device == HOST
    if wants_number:
        call.made = new_ndarray(0, NULL, dtype, False)
        result = take_out(call, <Argument>call.made, dtype, ())
    elif result == NULL:
        result = allocate(call, "out", 0, NULL, dtype, False)
    prepare(call, result, False)
    if overlap(result, x) or overlap(result, y):
        stage(call, result, False, False, None)
    reduce_into(call, result.data, op, x, y)
    array = finish(call, result)
    if not wants_number:
        return array
    return array.item() if dtype == INT64 else array[()]


cdef inline int reduce_into(Call call, void *result, int op, Operand *x, Operand *y) except -1:
    cdef Job job
    cdef Reduction *task = &job.reduction
    start_job(&job, REDUCTION)
    task.op, task.dtype, task.triangle, task.result = op, call.dtype, FULL, result
    set_scalar(&task.addend, &call.alpha)
    if x.count == 0:  # back ends take no empty job, and one zero has the same sums
        task.x = task.y = compact_view(scratch(call, item_size(call.dtype)), 1, 1, call.dtype)
        fill_zero(call, task.x)
        return submit(call, &job)
    prepare(call, x, True)
    prepare(call, y, True)
    set_view(&task.x, cells_of(x))
    set_view(&task.y, cells_of(y))
    if x.ndim > 2:
        pair_up(call, x, y, True, &task.x, &task.y)
    return submit(call, &job)


cdef object reduce_along(Call call, int op, Operand *x, Operand *y, const Arguments *given,
                         int dtype):
    cdef int axis = parse_axis(given.axis, x)
    cdef const Operand *roles[ROLES]
    cdef Operand *result
    cdef Job job
    if x.shape[axis] == 0 and dtype == INT64:
        raise ShapeError(f"x has shape {shape_of(x)}, but an index needs at least one element")
    make_last(x, axis)
    if y != x:
        make_last(y, axis)
    if given.out == NONE:
        result = allocate(call, "out", x.ndim - 1, x.shape, dtype, False)
    else:
        result = take_out(call, given.out, dtype, batch_shape(x))
    begin(call)
    if result.count == 0:
        return finish(call, result)
    prepare(call, result, False)
    if x.count == 0:
        clear(call, result)
        return finish(call, result)
    prepare(call, x, True)
    prepare(call, y, True)
    if overlap(result, x) or overlap(result, y):
        stage(call, result, False, False, "it overlaps an input")
    start_job(&job, REDUCTION)
    job.reduction = Reduction(
        op, call.dtype, vector_of(x), vector_of(y), call.alpha, FULL, result.data
    )
    roles[:] = [result, x, y, NULL, NULL]
    set_batch(&job.batch, x, roles)
    submit(call, &job)
    return finish(call, result)


cdef void make_last(Operand *operand, int axis) noexcept:
    """From here on it is a batch of vectors along that axis."""
    cdef Index length = operand.shape[axis], stride = operand.strides[axis]
    cdef int later, last = operand.ndim - 1
    for later in range(axis, last):
        operand.shape[later] = operand.shape[later + 1]
        operand.strides[later] = operand.strides[later + 1]
    operand.shape[last], operand.strides[last], operand.marks.rank = length, stride, 1


BODIES.update(dot=<size_t>dot, norm=<size_t>norm, search=<size_t>search)
