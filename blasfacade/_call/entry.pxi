# Public names. Each hands its arguments to a body, and puts itself at the head of any error.

cdef extern from "Python.h":
    """
    #define ENABLE_VECTORCALL(instance, slot) do { \\
        Py_TYPE(instance)->tp_vectorcall_offset = (char *)(slot) - (char *)(instance); \\
        Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL; \\
    } while (0)
    """
    void ENABLE_VECTORCALL(object instance, void *slot)
    PyObject *PyObject_Vectorcall(object function, Argument *values, size_t count, PyObject *names)
    object PyVectorcall_Call(object function, tuple values, dict keywords)
    Py_ssize_t PyVectorcall_NARGS(size_t count)
    void PyErr_Fetch(PyObject **kind, PyObject **error, PyObject **trace)
    void PyErr_NormalizeException(PyObject **kind, PyObject **error, PyObject **trace)
    void PyErr_Restore(PyObject *kind, PyObject *error, PyObject *trace)


# A body finds each argument under its parameter's name, or under the one that ALIASES gives.
cdef struct Arguments:
    Argument a, b, c, x, y, alpha, beta, out, trans, trans_b, uplo, diag, side, kl, ku, m, axis
    Argument dtype

cdef list FIELDS = (
    "a b c x y alpha beta out trans trans_b uplo diag side kl ku m axis dtype"
).split()
cdef dict ALIASES = {
    "ab": "a", "ap": "a", "trans_a": "trans", "s": "beta", "sb": "alpha", "param": "a",
    "d1": "a", "d2": "b", "x1": "x", "y1": "y", "pivots": "c", "info": "out",
}

cdef enum:
    MAX_PARAMETERS = 18

cdef union Slots:
    Arguments named
    Argument numbered[MAX_PARAMETERS]

# What tells apart the routines that share a body.
cdef struct Variant:
    int op, storage, structure, rank
    bint conjugate, solve, batched, real_scalar
    int dtype  # OTHER_DTYPE, unless the name fixes it
    unsigned dtypes  # a bit for each that the first array may have
    bint mixes, is_level3  # the first says whether it takes `dtype=`
    PyObject *demand  # says in a message which dtypes the first array may have, if not NULL

ctypedef object (*Body)(Call call, const Variant *variant, const Arguments *given)
ctypedef PyObject *(*RawBody)(Call, const Variant *, const Arguments *) noexcept

cdef dict WORDS = {
    "dense": DENSE, "band": BAND, "packed": PACKED,
    "general": GENERAL, "hermitian": HERMITIAN, "triangular": TRIANGULAR, "symmetric": SYMMETRIC,
    "dot": DOT, "dsdot": DSDOT, "sdsdot": SDSDOT, "nrm2": NRM2, "asum": ASUM,
    "iamax": IAMAX, "iamin": IAMIN,
}
# A prefix gives the arrays' dtype. After "cs" and "zd" the last scalar is real.
cdef dict PREFIXES = {
    "s": FLOAT32, "d": FLOAT64, "c": COMPLEX64, "z": COMPLEX128,
    "sc": COMPLEX64, "dz": COMPLEX128, "cs": COMPLEX64, "zd": COMPLEX128,
}
cdef tuple LEVEL3 = ("gemm", "gemmtr", "sided_product", "matrix_update")
cdef dict BODIES = {}  # each file in families/ adds its own

cdef Call spare_call = Call()  # setting one up would cost more than a small call
cdef bint spare_is_taken = False


@cython.final
cdef class Routine:
    cdef void *vectorcall  # a wrapper that took *args would double the cost of a small call
    cdef readonly object function
    cdef RawBody body  # if NULL, the function itself runs
    cdef Variant variant
    cdef unsigned required
    cdef object demand
    cdef int count, positional
    cdef readonly tuple names  # of its parameters, if it has a body
    cdef Argument defaults[MAX_PARAMETERS]  # which the function keeps alive
    cdef unsigned char slots[MAX_PARAMETERS]
    cdef dict __dict__
    cdef object __weakref__

    def __init__(self, function):
        self.function, self.vectorcall = function, <void *>enter
        ENABLE_VECTORCALL(self, &self.vectorcall)
        functools.update_wrapper(self, function)
        self.__annotations__ = function.__annotations__  # it skips these from Python 3.14 on
        self.__module__ = function.__module__.partition("._")[0]

    def __call__(self, *values, **keywords):
        return PyVectorcall_Call(self, values, keywords)

    def __get__(self, instance, owner):
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self):
        return self.__qualname__

    def __repr__(self):
        return f"<function {self.__module__}.{self.__qualname__}>"

    cdef int take_body(self, RawBody body, Variant variant) except -1:
        cdef int i
        self.body, self.variant = body, variant
        # The function only declares, so nobody must be led to call it.
        del self.__wrapped__
        self.__signature__ = inspect.signature(self.function)
        self.__globals__ = self.function.__globals__  # for `typing.get_type_hints`
        parameters = list(self.__signature__.parameters.values())
        self.names = tuple([each.name for each in parameters])
        self.count, self.variant.mixes = len(parameters), "dtype" in self.names
        for i, each in enumerate(parameters):
            self.slots[i] = FIELDS.index(ALIASES.get(each.name, each.name))
            default = each.default
            self.defaults[i] = <Argument>default
            self.required |= <bint>(each.default is each.empty) << i
            self.positional += each.kind != each.KEYWORD_ONLY
        return 0

    cdef int limit_to(self, int dtype, str holder) except -1:
        self.variant.dtype = dtype
        return self.admit_only(1 << dtype, f"this {holder} takes {name_of(dtype)}")

    cdef int admit_only(self, unsigned dtypes, str demand) except -1:
        self.variant.dtypes, self.demand, self.variant.demand = dtypes, demand, <PyObject *>demand
        return 0

    cdef inline bint bind(self, Slots *slots, Argument *values, Py_ssize_t given,
                          PyObject *keywords) noexcept:
        """False if they do not fit the signature."""
        cdef Py_ssize_t i, place
        if given > self.positional:
            return False
        cdef unsigned bound = (1u << given) - 1
        slots.named.dtype = NONE
        for i in range(given):
            slots.numbered[self.slots[i]] = values[i]
        for i in range(given, self.count):
            slots.numbered[self.slots[i]] = self.defaults[i]
        for i in range(0 if keywords == NULL else PyTuple_GET_SIZE(<object>keywords)):
            place = self.place_of(PyTuple_GET_ITEM(<object>keywords, i), given)
            if place < 0:
                return False
            slots.numbered[self.slots[place]] = values[given + i]
            bound |= 1u << place
        return not self.required & ~bound

    cdef Py_ssize_t place_of(self, PyObject *keyword, Py_ssize_t first) noexcept:
        cdef Py_ssize_t place
        for place in range(first, self.count):
            if PyTuple_GET_ITEM(self.names, place) == keyword:
                return place
        for place in range(first, self.count):  # a name that was built at run time
            if <str>PyTuple_GET_ITEM(self.names, place) == <str>keyword:
                return place
        return -1


cdef PyObject *enter(Routine self, Argument *values, size_t count, PyObject *keywords) noexcept:
    """Returns NULL with an exception set, because a try block would show in a small call."""
    cdef Slots slots
    cdef PyObject *result
    if recordings_alive and is_diverted():
        return (<RawDiversion>divert)(self, values, count, keywords)
    if self.body == NULL or not self.bind(&slots, values, PyVectorcall_NARGS(count), keywords):
        result = PyObject_Vectorcall(self.function, values, count, keywords)
    elif spare_is_taken:
        result = run_apart(self, &slots.named)
    else:
        result = run_on_spare(self, &slots.named)
    if result == NULL:
        name_error(self)
    return result


cdef inline PyObject *run_body(Routine self, Call call, const Arguments *given) noexcept:
    call.next, call.variant, call.named_dtype = call.operands, &self.variant, given.dtype
    call.dtypes = 0 if names_dtype(call) else self.variant.dtypes  # for `admit`'s quick way
    call.alpha, call.beta = host_scalar(1), host_scalar(0)
    return self.body(call, &self.variant, given)


cdef inline PyObject *run_on_spare(Routine self, const Arguments *given) noexcept:
    global spare_is_taken
    spare_is_taken = True
    cdef PyObject *result = run_body(self, <Call><PyObject *>spare_call, given)
    if spare_call.made is not None:
        spare_call.made = None
    if spare_call.is_eventful:
        reset(spare_call)
    spare_is_taken = False
    return result


cdef PyObject *run_apart(Routine self, const Arguments *given) noexcept:
    return run_body(self, Call.__new__(Call), given)


cdef void name_error(Routine self) noexcept:
    cdef PyObject *kind
    cdef PyObject *error
    cdef PyObject *trace
    PyErr_Fetch(&kind, &error, &trace)
    PyErr_NormalizeException(&kind, &error, &trace)
    if self.body != NULL and self.variant.dtype != OTHER_DTYPE:
        add_signature(self, <object>error)
    if isinstance(<object>error, BlasError):
        (<object>error).args = (f"{self.__qualname__}: {<object>error}",)
    PyErr_Restore(kind, error, trace)


def routine(function):
    """Make a function or method public."""
    return Routine(function)


def implement(function, str body, *, str op="dot", str storage="dense", str structure="general",
              int rank=1, bint conjugate=False, bint solve=False, bint batched=False,
              bint halves=False, str dtype=None, str for_complex=None):
    """The routine that `function` declares. `_routines.blas` explains the rest."""
    cdef Routine made = Routine(function)
    made.take_body(<RawBody><size_t>BODIES[body], Variant(
        WORDS[op], WORDS[storage], WORDS[structure], rank, conjugate, solve, batched, False,
        OTHER_DTYPE, FLOATING if halves else FLOATING & ~HALVES, False, body in LEVEL3, NULL,
    ))
    if dtype is not None:
        made.limit_to(dtype_code(dtype), "routine")
    elif for_complex is not None:
        advice = f"this routine takes real arrays; use {for_complex}"
        made.admit_only(made.variant.dtypes & ~(1 << COMPLEX64 | 1 << COMPLEX128), advice)
    return made


cdef object declared_as(function, str name):
    """Its copy under that name, without a last parameter `dtype`."""
    code = function.__code__
    kept = tuple([each for each in code.co_varnames if each != "dtype"])
    code = code.replace(
        co_name=name, co_qualname=name, co_varnames=kept, co_nlocals=len(kept),
        co_kwonlyargcount=len(kept) - code.co_argcount,
    )
    made = types.FunctionType(code, function.__globals__, name, function.__defaults__)
    made.__kwdefaults__, made.__annotations__ = [
        {key: value for key, value in (each or {}).items() if key != "dtype"}
        for each in (function.__kwdefaults__, function.__annotations__)
    ]
    return made


def typed_name(Routine generic, str prefix):
    name = generic.__name__
    cdef Routine named = Routine(
        declared_as(generic.function, f"i{prefix}amax" if name == "iamax" else prefix + name)
    )
    named.take_body(generic.body, generic.variant)
    named.limit_to(PREFIXES[prefix], "name")
    named.variant.real_scalar = prefix in ("cs", "zd")
    return named
