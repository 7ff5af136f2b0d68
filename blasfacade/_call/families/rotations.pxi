# Setting up plane rotations, on the host, with the conventions of reference BLAS. They are computed
# in double precision, and single-precision results are rounded once, at the end.

# The weights of a modified rotation are kept within a factor of GAMMA squared of 1.
cdef double GAMMA = 4096
cdef tuple SINGLE_TYPES = (np.float32, np.complex64)


cdef bint has_single_dtype(Argument given) except -1:
    value = <object>given
    if type(value) is float or isinstance(value, (float, int, complex)):
        return False
    if type(value) in SINGLE_TYPES:
        return True
    dtype = getattr(value, "dtype", "")
    return str(getattr(dtype, "name", dtype)).endswith(("float32", "complex64"))


cdef inline Scalar read_rounded(Call call, name, Argument value, bint real, int part) except *:
    cdef Scalar scalar
    if not (read_common_number(value, &scalar) and (scalar.real or not real)):
        scalar = fetch_scalar(call, name, value, real)
    scalar.re, scalar.im = rounded(scalar.re, part), rounded(scalar.im, part)
    return scalar


cdef object number(double re, double im, int dtype):
    cdef StoredScalar slot
    cdef Scalar scalar = Scalar(re, im, NULL, False)
    return numpy_scalar(store_scalar(&slot, &scalar, dtype), dtype)


cdef tuple monitored(tuple results):
    if not settings_alive:
        return results
    settings = get_value(current_settings)
    for monitor in () if settings is None else settings.monitors:
        if not np.isfinite(np.hstack(results)).all():
            flag_of(monitor, HOST_BACKEND).raised[0] = 1
    return results


cdef object rotg(Call call, const Variant *variant, const Arguments *given):
    """(c, s, r). A typed name fixes the dtype; else the arguments do."""
    cdef int dtype = variant.dtype
    if dtype == OTHER_DTYPE:
        dtype = FLOAT32 if has_single_dtype(given.a) and has_single_dtype(given.b) else FLOAT64
    cdef int part = real_dtype(dtype)
    cdef Scalar f = read_rounded(call, "a", given.a, variant.dtype == part, part)
    cdef Scalar g = read_rounded(call, "b", given.b, variant.dtype == part, part)
    if not (f.real and g.real):
        dtype = COMPLEX64 if part == FLOAT32 else COMPLEX128
    cdef Rotation made = rotation_of(
        complex_number(f.re, f.im), complex_number(g.re, g.im), dtype != part
    )
    return monitored((
        number(made.cosine.re, 0, part),
        number(made.sine.re, made.sine.im, dtype),
        number(made.radius.re, made.radius.im, dtype),
    ))


cdef double rebalance(double *weight) noexcept:
    """Bring a weight into range, and return the factor for its row of the rotation."""
    cdef double factor = 1
    while weight[0] != 0 and fabs(weight[0]) <= 1 / (GAMMA * GAMMA):
        weight[0], factor = weight[0] * GAMMA * GAMMA, factor / GAMMA
    while isfinite(weight[0]) and fabs(weight[0]) >= GAMMA * GAMMA:
        weight[0], factor = weight[0] / GAMMA / GAMMA, factor * GAMMA
    return factor


cdef object rotmg(Call call, const Variant *variant, const Arguments *given):
    """(d1, d2, x1, param), with zeros in `param` for the entries that its flag implies."""
    cdef int dtype = variant.dtype
    if dtype == OTHER_DTYPE:
        single = has_single_dtype(given.a) and has_single_dtype(given.b)
        single = single and has_single_dtype(given.x) and has_single_dtype(given.y)
        dtype = FLOAT32 if single else FLOAT64
    cdef double p = read_rounded(call, "d1", given.a, True, dtype).re
    cdef double q = read_rounded(call, "d2", given.b, True, dtype).re
    cdef double x = read_rounded(call, "x1", given.x, True, dtype).re
    cdef double y = read_rounded(call, "y1", given.y, True, dtype).re
    cdef double[PARAM_LENGTH] param
    cdef double h11 = 1, h21 = -1, h12 = 1, h22 = 1, growth = 0, top, bottom
    cdef int flag = -1
    if p >= 0 and q * y == 0:
        flag, growth = -2, 1
    elif not p < 0 and fabs(p * x * x) > fabs(q * y * y):
        flag, h21, h12 = 0, -y / x, q * y / (p * x)
        growth = 1 - h12 * h21
    elif not (p < 0 or q * y * y < 0):
        flag, h11, h22 = 1, p * x / (q * y), x / y
        growth = 1 + h11 * h22
        p, q, x = q, p, y

    if growth <= 0:  # no real rotation exists
        p = q = x = 0
        param = [-1, 0, 0, 0, 0]
    elif flag == -2:
        param = [-2, 0, 0, 0, 0]
    else:
        p, q = p / growth, q / growth
        top, bottom = rebalance(&p), rebalance(&q)
        x *= growth * top
        if top != 1 or bottom != 1:
            param = [-1, h11 * top, h21 * bottom, h12 * top, h22 * bottom]
        elif flag:
            param = [1, h11, 0, 0, h22]
        else:
            param = [0, 0, h21, h12, 0]
    return monitored(
        (number(p, 0, dtype), number(q, 0, dtype), number(x, 0, dtype), param_array(param, dtype))
    )


cdef object param_array(const double *param, int dtype):
    cdef Index i, length = PARAM_LENGTH
    array = new_ndarray(1, &length, dtype, False)
    cdef void *data = cnp.PyArray_DATA(array)
    for i in range(length):
        if dtype == FLOAT32:
            (<float *>data)[i] = param[i]
        else:
            (<double *>data)[i] = param[i]
    return array


BODIES.update(rotg=<size_t>rotg, rotmg=<size_t>rotmg)
