# Calls whose arrays are not stored in the dtype that they compute in.

cdef dict dtypes_by_name = {}  # of those that `dtype=` has had: NumPy is slow to parse them


cdef inline bint names_dtype(Call call) noexcept:
    return call.named_dtype != NONE


cdef inline int new_dtype(Call call) noexcept:
    """Of an output that the call makes."""
    return call.dtype if names_dtype(call) else call.operands[0].dtype


cdef int parse_dtype(value) except -1:
    is_torch = type(value).__module__ == "torch" and type(value).__name__ == "dtype"
    if not (is_torch or isinstance(value, (str, type, np.dtype))):
        raise DTypeError(f"dtype is of type {type(value).__name__}, but a dtype is needed")
    if value in dtypes_by_name:
        return dtypes_by_name[value]
    try:
        name = str(value).removeprefix("torch.") if is_torch else np.dtype(value).name
    except (TypeError, ValueError, SyntaxError):
        name = repr(value)
    if dtype_code(name) >= BLAS_DTYPES:
        raise DTypeError(
            f"dtype is {name}, but float32, float64, complex64 or complex128 is needed: it names "
            "the dtype to compute in"
        )
    return dtypes_by_name.setdefault(value, dtype_code(name))


cdef int admit_mixed(Call call, const Operand *operand) except -1:
    cdef const Variant *variant = <const Variant *>call.variant
    if operand == call.operands:
        call.dtype, call.is_eventful = parse_dtype(<object>call.named_dtype), True
        if not variant.dtypes >> call.dtype & 1:
            raise DTypeError(f"dtype is {name_of(call.dtype)}, but {<object>variant.demand}")
    if not FLOATING >> operand.dtype & 1:
        refuse_among(operand, FLOATING)
    if is_complex(operand.dtype) and not is_complex(call.dtype):
        raise DTypeError(
            f"{called(operand)} is {dtype_name(operand)}, but dtype is {name_of(call.dtype)}, "
            "which would drop its imaginary part"
        )
    return 0


cdef int require_room_for_result(Call call, const Operand *output) except -1:
    if is_complex(call.dtype) and not is_complex(output.dtype):
        raise DTypeError(
            f"{called(output)} is {dtype_name(output)}, but dtype is {name_of(call.dtype)}, so "
            "the result would lose its imaginary part"
        )
    return 0
