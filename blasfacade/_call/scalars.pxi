# Factors: numbers, and arrays of any library and numeric dtype.

cdef enum:
    MANY_NUMBERS = 4096

cdef object one = 1, zero = 0
cdef Argument ONE = <Argument>one, ZERO = <Argument>zero


cdef inline int take_alpha(Call call, name, Argument value, bint real) except -1:
    """The call's first scalar, alpha in most routines."""
    return take_scalar(call, name, value, real, &call.alpha, &call.alpha_array)


cdef inline int take_beta(Call call, name, Argument value, bint real) except -1:
    return take_scalar(call, name, value, real, &call.beta, &call.beta_array)


cdef inline int take_scalar(Call call, name, Argument value, bint real, Scalar *scalar,
                            Operand **array) except -1:
    if value == ONE or value == ZERO:  # the defaults
        scalar.re, scalar.im, scalar.device, scalar.real = value == ONE, 0, NULL, True
        return 0
    if not read_common_number(value, scalar) or not scalar.real:
        return take_rare_scalar(call, name, value, real, scalar, array)
    scalar.re = rounded(scalar.re, call.dtype)
    return 0


cdef int take_rare_scalar(Call call, name, Argument value, bint real, Scalar *scalar,
                          Operand **array) except -1:
    real |= not is_complex(call.dtype)
    cdef const Variant *variant = <const Variant *>call.variant
    cdef bint may_vary = variant != NULL and not variant.batched and variant.op != SDSDOT
    if real or not read_common_number(value, scalar):
        if parse_scalar(call, name, value, real, may_vary, scalar):
            call.next.marks.is_factor = call.is_eventful = True
            call.is_batched |= call.next.ndim > 0
            if scalar.device != NULL:
                array[0] = join(call, call.next)
                return 0
            join(call, call.next)
    scalar.re, scalar.im = rounded(scalar.re, call.dtype), rounded(scalar.im, call.dtype)
    scalar.real = scalar.im == 0
    return 0


cdef Scalar parse_number(name, value) except *:
    if isinstance(value, (complex, cnp.complexfloating)):
        number = complex(value)
        return Scalar(number.real, number.imag, NULL, False)
    if isinstance(value, (np.bool_, numbers.Real)) and type(value) is not np.timedelta64:
        try:
            return host_scalar(value)
        except OverflowError:
            raise ArgumentError(f"{name} is too large for a floating-point number") from None
    if isinstance(value, cnp.generic) and value.dtype.name == "bfloat16":
        return host_scalar(value)
    raise DTypeError(
        f"{name} is of type {type(value).__name__}, but a number or a 0-d array is needed"
        + advice_on_object(name, value)
    )


cdef bint parse_scalar(Call call, name, Argument given, bint real, bint may_vary,
                       Scalar *scalar) except -1:
    """True if it is left described, since it has axes or is on a GPU. If it is then not read,
    `scalar.device` is not NULL."""
    cdef Operand *operand = NULL
    value = <object>given
    if isinstance(value, (float, int, complex, cnp.generic)) or library_of(value) is None:
        scalar[0] = parse_number(name, value)
    else:
        operand = describe(call, name, given)
        if operand.ndim and not may_vary:
            refuse_shape(operand, "a number or a 0-d array")
        if is_read_by_numpy(operand) and value.dtype.kind in "biufc":
            distinct = value[(*[slice(None if step else 1) for step in value.strides], ...)]
            distinct = distinct.astype(complex if value.dtype.kind == "c" else float)
            value = np.broadcast_to(distinct, value.shape)
            keep(call, value)
            operand = describe(call, name, <Argument>value)
        if operand.dtype == OTHER_DTYPE:
            raise DTypeError(f"{name} is {dtype_name(operand)}, but a number is needed")
        if operand.device == HOST and operand.count and (
            operand.high - operand.low == operand.itemsize
        ):
            scalar[0] = read_number(operand.data, kind_of(operand))
        else:
            scalar[0] = Scalar(0, 0, operand, not is_complex(operand.dtype))
    if real and not scalar.real:
        kind = type(value).__name__ if operand == NULL else dtype_name(operand)
        raise DTypeError(f"{name} is {kind}, but a real number is needed")
    return operand != NULL and (operand.ndim or operand.device != HOST)


cdef inline bint is_read_by_numpy(const Operand *operand) noexcept:
    """It knows every byte order and precision."""
    return operand.library == <PyObject *>NUMPY and (
        operand.marks.swapped or operand.dtype == OTHER_DTYPE
    )


cdef Scalar fetch_scalar(Call call, name, Argument value, bint real) except *:
    """The value on the host, waiting for its GPU if need be."""
    cdef Scalar scalar
    cdef char fetched[16]
    cdef Operand *operand = call.next
    if not parse_scalar(call, name, value, real, False, &scalar):
        return scalar
    backend_of(operand).fetch(fetched, operand.data, operand.itemsize)
    return read_number(fetched, kind_of(operand) | UNALIGNED)


cdef bint is_overwritten(Call call, const Operand *numbers) except -1:
    cdef int i
    for i in range(count_operands(call)):
        if call.operands[i].marks.is_output and overlap(numbers, &call.operands[i]):
            return True
    return False


cdef const void *settle_numbers(Call call, Operand *numbers) except? NULL:
    """Where the back end can read factors in the call's dtype. A copy in C order takes their place
    if they lie otherwise, or if the call is about to overwrite them."""
    cdef bint in_place = numbers.dtype == call.dtype and is_usable(numbers)
    in_place &= not is_overwritten(call, numbers)
    if numbers.count == 0 or in_place and not numbers.marks.conj and (
        numbers.marks.is_factor or is_compact(numbers)
    ):
        return numbers.data if numbers.count else <char *>numbers
    return convert_numbers(call, numbers)


cdef const void *convert_numbers(Call call, Operand *numbers) except NULL:
    cdef Operand given = numbers[0]
    cdef const Operand *roles[ROLES]
    cdef Job job
    cdef int axis
    for axis in range(numbers.ndim if numbers.marks.is_factor else 0):  # what is shared stays so
        numbers.shape[axis] = given.shape[axis] if given.strides[axis] else 1
    numbers.dtype, numbers.itemsize, numbers.marks.conj = call.dtype, item_size(call.dtype), False
    measure(numbers)
    move_to_scratch(call, numbers, False, False)
    roles[:] = [numbers, &given, NULL, NULL, NULL]
    set_batch(&job.batch, numbers, roles)
    assign_numbers(call, &job, numbers.data, given.data, &given)
    return numbers.data


cdef int assign_numbers(Call call, Job *job, char *target, char *source,
                        const Operand *given) except -1:
    """Over the batch that the job has. A copy takes many floats far sooner than a formula does."""
    cdef Batch *batch = &job.batch
    cdef int axis, axes = batch.axes
    if items_in(batch) < MANY_NUMBERS or not FLOATING >> given.dtype & 1 or not is_usable(given):
        start_assignment(job, target, call.dtype, source, kind_of(given))
        batch.axes = axes
        return submit(call, job)
    cdef View z = compact_view(target, batch.shape[axes - 1], 1, call.dtype)
    cdef Index step = batch.strides[<int>FIRST_INPUT][axes - 1] // given.itemsize
    start_map(job, COPY, z).x = View(source, z.rows, 1, step, 0, given.marks.conj, given.dtype)
    batch.axes = axes - 1
    for axis in range(batch.axes):
        batch.strides[<int>SECOND_INPUT][axis] = batch.strides[<int>OUTPUT][axis]
    return submit(call, job)


cdef int upload_factor(Call call, Operand *factor, Scalar *scalar) except -1:
    if factor != NULL and factor.count:
        prepare(call, factor, True)
        scalar.device = factor.data
    return 0
