# Scalar arguments: numbers, and 0-d arrays of any library and numeric dtype.

cdef object one = 1, zero = 0
cdef Argument ONE = <Argument>one, ZERO = <Argument>zero


cdef inline int take_alpha(Call call, name, Argument value, bint real) except -1:
    """The call's first scalar, alpha in most routines."""
    return take_scalar(call, name, value, real, &call.alpha, &call.alpha_on_gpu)


cdef inline int take_beta(Call call, name, Argument value, bint real) except -1:
    return take_scalar(call, name, value, real, &call.beta, &call.beta_on_gpu)


cdef inline int take_scalar(Call call, name, Argument value, bint real, Scalar *scalar,
                            Operand **on_gpu) except -1:
    if value == ONE or value == ZERO:  # the defaults
        scalar.re, scalar.im, scalar.device, scalar.real = value == ONE, 0, NULL, True
        return 0
    if not read_common_number(value, scalar) or not scalar.real:
        return take_rare_scalar(call, name, value, real, scalar, on_gpu)
    scalar.re = rounded(scalar.re, call.dtype)
    return 0


cdef int take_rare_scalar(Call call, name, Argument value, bint real, Scalar *scalar,
                          Operand **on_gpu) except -1:
    real |= not is_complex(call.dtype)
    if real or not read_common_number(value, scalar):
        if parse_scalar(call, name, value, real, scalar):
            on_gpu[0] = join(call, call.next)
            return 0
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
    raise DTypeError(
        f"{name} is of type {type(value).__name__}, but a number or a 0-d array is needed"
    )


cdef bint parse_scalar(Call call, name, Argument given, bint real, Scalar *scalar) except -1:
    """True if the value is on a GPU. It is then not read, but left described."""
    cdef Operand *operand = NULL
    value = <object>given
    if isinstance(value, (float, int, complex, cnp.generic)) or library_of(value) is None:
        scalar[0] = parse_number(name, value)
    else:
        operand = describe(call, name, given)
        if operand.ndim:
            refuse_shape(operand, "a number or a 0-d array")
        if is_read_by_numpy(operand) and not cnp.PyArray_ISOBJECT(value):
            scalar[0] = parse_number(name, value[()])
        elif operand.dtype == OTHER_DTYPE:
            raise DTypeError(f"{name} is {dtype_name(operand)}, but a number is needed")
        elif operand.device == HOST:
            scalar[0] = read_number(number_of(operand))
        else:
            scalar[0] = Scalar(0, 0, operand.data, not is_complex(operand.dtype))
    if real and not scalar.real:
        kind = type(value).__name__ if operand == NULL else dtype_name(operand)
        raise DTypeError(f"{name} is {kind}, but a real number is needed")
    return scalar.device != NULL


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
    if not parse_scalar(call, name, value, real, &scalar):
        return scalar
    backend_of(operand).fetch(fetched, operand.data, operand.itemsize)
    operand.data = fetched
    return read_number(number_of(operand))


cdef inline AnyNumber element_of(const Operand *numbers, Index index) noexcept:
    cdef AnyNumber number = number_of(numbers)
    if index:
        number.data += index * numbers.strides[0]
    return number


cdef const void *settle_numbers(Call call, const Operand *numbers) except NULL:
    """Where a GPU can read a scalar, or a short vector, contiguous and in the call's dtype.

    That is a copy if it lies otherwise, or if the call is about to overwrite it.
    """
    cdef bint in_place = numbers.dtype == call.dtype and is_usable(numbers) and is_compact(numbers)
    cdef Job job
    cdef Index i
    for i in range(count_operands(call)):
        if call.operands[i].marks.is_output and overlap(numbers, &call.operands[i]):
            in_place = False
    if in_place and not numbers.marks.conj:
        return numbers.data
    cdef char *copy = scratch(call, numbers.count * item_size(call.dtype))
    for i in range(numbers.count):
        start_job(&job, CONVERSION)
        job.conversion = Conversion(
            call.dtype, element_of(numbers, i), call.alpha, copy + i * item_size(call.dtype)
        )
        submit(call, &job)
    return copy
