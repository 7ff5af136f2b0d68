# Admitting arrays as vectors and matrices, and checking that their sizes agree.

cdef enum:
    FLAT, AS_ROW, AS_COLUMN

cdef enum:
    ANY_LENGTH = -1


cdef inline Operand *vector(Call call, name, Argument array) except NULL:
    """Its last axis, unless `resolve_lines` then takes it for a row or a column."""
    cdef Operand *found = admit(call, name, array)
    if found.ndim != 1:
        take_batch(call, found, 1, "a vector or a batch of vectors")
    found.rows, found.cols, found.marks.rank = found.shape[found.ndim - 1], 1, 1
    return found


cdef inline Operand *matrix(Call call, name, Argument array) except NULL:
    cdef Operand *found = admit(call, name, array)
    if found.ndim != 2:
        take_batch(call, found, 2, "a matrix or a batch of matrices")
    found.rows, found.cols = found.shape[found.ndim - 2], found.shape[found.ndim - 1]
    found.marks.rank = 2
    return found


cdef int take_batch(Call call, const Operand *operand, int rank, str needed) except -1:
    if operand.ndim < rank:
        refuse_shape(operand, needed)
    note_batch(call)
    return 0


cdef inline void transpose(Operand *operand) noexcept:
    operand.marks.transposed ^= 1
    operand.rows, operand.cols = operand.cols, operand.rows


cdef inline Operand *transform(Operand *operand, name, Argument flag) except NULL:
    """Apply a `trans` flag."""
    cdef int trans = parse_trans(name, flag)
    if trans != AS_IS:
        transpose(operand)
        operand.marks.conjugated = trans == ADJOINED and is_complex(operand.dtype)
    return operand


cdef inline Operand *matrix_a(Call call, const Variant *variant,
                              const Arguments *given) except NULL:
    """The argument `a`, `ab` or `ap`, with the storage and structure of the routine's."""
    cdef Operand *a
    if variant.storage == PACKED:
        a = packed_triangle(call, given.a)
    elif variant.storage == BAND:
        a = matrix(call, "ab", given.a)
    else:
        a = matrix(call, "a", given.a)
    a.marks.storage, a.marks.structure = variant.storage, structure_in(variant, call.dtype)
    if variant.structure != GENERAL:
        if variant.storage == DENSE and a.rows != a.cols:
            refuse_shape(a, "a square matrix")
        a.marks.triangle = parse_uplo(given.uplo)
    if variant.storage == BAND:
        set_diagonals(a, given)
    if variant.structure == TRIANGULAR:
        a.marks.unit_diagonal = is_unit(given.diag)
    if variant.structure == GENERAL or variant.structure == TRIANGULAR:
        return transform(a, "trans", given.trans)
    return a


cdef inline int structure_in(const Variant *variant, int dtype) noexcept:
    if variant.structure == SYMMETRIC and not is_complex(dtype):
        return HERMITIAN
    return variant.structure


cdef Operand *packed_triangle(Call call, Argument array) except NULL:
    cdef Operand *packed = vector(call, "ap", array)
    cdef Index n = <Index>sqrt(2.0 * packed.rows)
    if n * (n + 1) // 2 != packed.rows:
        refuse_shape(packed, "a last axis of length n(n + 1)/2")
    packed.rows = packed.cols = n
    return packed


cdef int set_diagonals(Operand *band, const Arguments *given) except -1:
    """Its `rows` turn from those of `ab` into those of the matrix."""
    if band.marks.structure != GENERAL:
        if band.rows == 0:
            refuse_shape(band, "at least one row, the diagonal,")
        band.ku = band.rows - 1 if band.marks.triangle == UPPER else 0
        band.kl, band.rows = band.rows - 1 - band.ku, band.cols
        return 0
    band.kl, band.ku = parse_size("kl", given.kl), parse_size("ku", given.ku)
    if band.rows != band.kl + band.ku + 1:
        raise ShapeError(
            f"ab is {band.rows} x {band.cols}, but kl is {band.kl} and ku is {band.ku}, "
            f"so ab needs {band.kl + band.ku + 1} rows"
        )
    band.rows = band.cols if given.m == NONE else parse_size("m", given.m)
    return 0


cdef inline int stored_triangle(const Operand *operand) noexcept:
    """The part of its array that is in use."""
    return operand.marks.triangle if operand.marks.storage == DENSE else FULL


cdef inline int require_length(const Operand *found, Index length, const Operand *reason) except -1:
    if found.rows != length:
        refuse_size(found, (length,), reason, NULL)
    return 0


cdef inline int require_size(const Operand *found, Index rows, Index cols, const Operand *first,
                             const Operand *second) except -1:
    if found.rows != rows or found.cols != cols:
        refuse_size(found, (rows, cols), first, second)
    return 0


cdef int allow_none(Call call, name) except -1:
    if not is_host(&call.beta, 0):
        raise ArgumentError(
            f"{name} is None, so beta needs to be a zero on the host; to use another beta, "
            f"pass {name}"
        )
    return 0


cdef Operand *new_vector(Call call, Index length, const Operand *x) except NULL:
    """The y of a product, which is a row or a column if x is."""
    cdef Index shape[3]
    allow_none(call, "y")
    if x.marks.upright == FLAT:
        return allocate_items(call, "y", 1, length, 1, new_dtype(call), False)
    shape[:] = [1, length, 1]
    cdef Operand *y = allocate(
        call, "y", 2, shape + (x.marks.upright != AS_ROW), new_dtype(call), False
    )
    y.marks.rank, y.cols = 1, 1
    flatten(y)
    return y


cdef inline Operand *output_matrix(Call call, name, Argument array, Index rows, Index cols,
                                   const Operand *first, const Operand *second) except NULL:
    """`first` and `second` set its size. A new one takes the order of a matrix `first`."""
    if array == NONE:
        return allocate_items(call, name, 2, rows, cols, new_dtype(call), is_fortran(first))
    cdef Operand *found = matrix(call, name, array)
    require_size(found, rows, cols, first, second)
    return as_output(found)


cdef int require_one_axis(const Operand *a, const Operand *x, const Operand *y) except -1:
    """The rule of `gemv_batched` and `gemm_batched`: an input has the whole batch, or none."""
    cdef const Operand *each
    cdef const Operand *first = NULL
    cdef const Operand *operands[3]
    operands[0], operands[1], operands[2] = a, x, y
    for each in operands[:3]:
        if batch_axes(each) > 1:
            refuse_shape(each, "at most one batch axis")
        if batch_axes(each) and first != NULL and each.shape[0] != first.shape[0]:
            raise ShapeError(
                f"{size_of(each)}, but {size_of(first)}, so {called(each)} needs a batch of "
                f"{first.shape[0]}{'' if each == y else ' or none'}"
            )
        if batch_axes(each) and first == NULL:
            first = each
    return 0


cdef str crossed(tuple shape):
    return " x ".join(map(str, shape))


cdef str size_of(const Operand *operand):
    shape, suffix = shape_of(operand), " and transposed" if operand.marks.transposed else ""
    if operand.marks.storage != DENSE:
        rows, cols = operand.rows, operand.cols
        shape = (cols, rows) if operand.marks.transposed else (rows, cols)
        return f"{called(operand)} holds a matrix that is {crossed(shape)}{suffix}"
    if operand.ndim == 1:
        return f"{called(operand)} has length {shape[0]}"
    return f"{called(operand)} is {crossed(shape)}{suffix}"


cdef int refuse_size(const Operand *wrong, tuple needed, const Operand *first,
                     const Operand *second) except -1:
    """`needed` is the shape of one item, after any transposition."""
    reasons = size_of(first) if second == NULL else f"{size_of(first)} and {size_of(second)}"
    needed = shape_of(wrong)[: -len(needed)] + (needed[::-1] if wrong.marks.transposed else needed)
    need = f"length {needed[0]}" if len(needed) == 1 else f"to be {crossed(needed)}"
    raise ShapeError(f"{size_of(wrong)}, but {reasons}, so {called(wrong)} needs {need}")
