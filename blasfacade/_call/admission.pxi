# Admitting arrays of any shape. Each check is tiny, and a function apart writes its message.

cdef str called(const Operand *operand):
    return <str>operand.name


cdef tuple shape_of(const Operand *operand):
    return as_tuple(operand.shape, operand.ndim)


cdef Operand *describe(Call call, name, Argument array) except NULL:
    """In the next free place, which it keeps only if it then joins the call."""
    cdef Operand *operand = call.next
    start_operand(operand, <PyObject *>name, array, <PyObject *>NUMPY)
    if read_plain_ndarray(operand):
        return operand
    library = library_of(<object>array)
    if library is None:
        raise not_an_array(name, <object>array)
    call.is_eventful, operand.library = True, <PyObject *>library
    if call.checked_library != operand.library:
        library.check_mode()
        call.checked_library = operand.library
    operand.marks.is_new = array == <Argument>call.made
    owner = library.describe(operand)
    if owner is not None:
        keep(call, owner)
    measure(operand)
    return operand


cdef inline Operand *join(Call call, Operand *operand) except NULL:
    """Admit the operand just described, with any dtype."""
    if operand.device != call.operands[0].device:
        refuse_device(operand, &call.operands[0])
    call.next += 1
    return operand


cdef Operand *admit(Call call, name, Argument array) except NULL:
    """An array of the call's dtype and device."""
    cdef Operand *operand = call.next
    start_operand(operand, <PyObject *>name, array, <PyObject *>NUMPY)
    if not (
        read_plain_ndarray(operand)
        and call.dtypes >> operand.dtype & 1
        and call.operands[0].device == HOST
    ):
        return admit_any(call, name, array)
    call.dtype, call.dtypes, call.next = operand.dtype, 1 << operand.dtype, operand + 1
    return operand


cdef Operand *admit_any(Call call, name, Argument array) except NULL:
    cdef Operand *operand = describe(call, name, array)
    if names_dtype(call):
        admit_mixed(call, operand)
    elif call.dtypes >> operand.dtype & 1:
        call.dtype, call.dtypes = widened(operand.dtype), 1 << operand.dtype
    else:
        refuse_dtype(call, operand)
    return join(call, operand)


cdef inline Operand *as_output(Operand *operand) except NULL:
    if operand.marks.read_only or overlaps_itself(operand):
        refuse_output(operand)
    operand.marks.is_output = True
    return operand


cdef Operand *allocate(Call call, name, int ndim, const Index *shape, int dtype,
                       bint fortran) except NULL:
    """A new, uninitialised output in the first array's library."""
    cdef const Operand *first = &call.operands[0]
    if call.made is not None:
        keep(call, call.made)
    call.made = (<Library>first.library).empty(first, ndim, shape, dtype, fortran)
    cdef Operand *operand = join(call, describe(call, name, <Argument>call.made))
    operand.marks.is_output = True
    return operand


cdef inline int require_same_shape(const Operand *first, const Operand *second) except -1:
    cdef int axis
    cdef bint differs = first.ndim != second.ndim
    for axis in range(0 if differs else first.ndim):
        differs |= first.shape[axis] != second.shape[axis]
    return refuse_unequal(first, second) if differs else 0


cdef str place_of(const Operand *operand):
    return "the host" if operand.device == HOST else f"GPU {operand.device}"


cdef int refuse_device(const Operand *operand, const Operand *first) except -1:
    raise DeviceError(
        f"{called(operand)} is on {place_of(operand)}, but {called(first)} is on "
        f"{place_of(first)}; a call takes one device"
    )


cdef int refuse_dtype(Call call, const Operand *operand) except -1:
    cdef const Operand *first = &call.operands[0]
    cdef const Variant *variant = <const Variant *>call.variant
    found = f"{called(operand)} is {dtype_name(operand)}"
    if operand != first and FLOATING >> operand.dtype & 1:
        raise DTypeError(
            f"{found}, but {called(first)} is {dtype_name(first)}; a call takes one dtype"
            + (", unless dtype= names the one to compute in" if variant and variant.mixes else "")
        )
    if variant != NULL and variant.demand != NULL and operand.dtype < BLAS_DTYPES:
        raise DTypeError(f"{found}, but {<object>variant.demand}")
    return refuse_among(operand, call.dtypes)


cdef int refuse_among(const Operand *operand, unsigned dtypes) except -1:
    *others, last = [name_of(dtype) for dtype in range(OTHER_DTYPE) if dtypes >> dtype & 1]
    needed = f"{', '.join(others)} or {last}" if others else last
    raise DTypeError(f"{called(operand)} is {dtype_name(operand)}, but {needed} is needed")


cdef int refuse_output(const Operand *operand) except -1:
    if operand.marks.read_only:
        raise ArgumentError(
            f"{called(operand)} is read-only or immutable, but it is an output, "
            "so a writable array is needed"
        )
    raise ArgumentError(
        f"{called(operand)} overlaps itself (shape {shape_of(operand)}, strides "
        f"{as_tuple(operand.strides, operand.ndim)} bytes), but an output needs separate memory "
        "for each element"
    )


cdef int refuse_unequal(const Operand *first, const Operand *second) except -1:
    raise ShapeError(
        f"{called(second)} has shape {shape_of(second)}, but {called(first)} has shape "
        f"{shape_of(first)}, and they need to be equal"
    )


cdef int refuse_shape(const Operand *operand, str needed) except -1:
    raise ShapeError(f"{called(operand)} has shape {shape_of(operand)}, but {needed} is needed")
