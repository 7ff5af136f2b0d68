# The arguments of one call: its arrays and floats, and the key that finds its record.

cdef enum:
    MAX_NESTING = 32

cdef dict FLOAT_TYPES = {
    float: FLOAT64, complex: COMPLEX128, np.float32: FLOAT32, np.float64: FLOAT64,
    np.complex64: COMPLEX64, np.complex128: COMPLEX128, np.float16: FLOAT16,
}
cdef object AN_ARRAY = object(), A_FLOAT = object()


cpdef bint is_sequence(value) except -1:
    """Whether it is searched for arrays, and can be made again from its items."""
    return type(value) is tuple or type(value) is list or (
        isinstance(value, tuple) and hasattr(value, "_make")
    )


cdef int by_lowest_address(const void *first, const void *second) noexcept nogil:
    cdef Index a = (<Operand **>first)[0].low, b = (<Operand **>second)[0].low
    return (a > b) - (a < b)


@cython.final
@cython.no_gc
cdef class Arguments:
    cdef readonly list arrays, floats  # the arrays that the call makes follow its own
    cdef readonly list overlaps  # (i, j, the bytes from i to j, whether they are one object)
    cdef readonly int device
    cdef list others, owners
    cdef Operand *operands
    cdef Py_ssize_t count
    cdef int release

    def __dealloc__(self):
        PyMem_Free(self.operands)

    cdef int take(self, value, int depth) except -1:
        kind = type(value)
        if kind is not cnp.ndarray and kind in FLOAT_TYPES:
            if value:
                self.floats.append(value)
            self.others.append(A_FLOAT if value else repr(value))  # which tells 0.0 from -0.0
        elif library_of(value) is not None:
            self.arrays.append(value)
            kind = AN_ARRAY
        elif is_sequence(value):
            if depth == MAX_NESTING:
                raise ArgumentError("jit: an argument is nested too deeply, or contains itself")
            self.others.append(len(value))
            for item in value:
                self.take(item, depth + 1)
        elif isinstance(value, cnp.generic) and kind.__name__ == "bfloat16":
            FLOAT_TYPES[kind] = BFLOAT16  # that of ml_dtypes, which is never imported here
            return self.take(value, depth)
        else:
            require_hashable(value)
            self.others.append(value)
        self.others.append(kind)
        return 0

    cdef int describe_arrays(self) except -1:
        cdef Operand *operand
        cdef Library library, checked = None
        cdef Py_ssize_t i
        self.count, self.device = len(self.arrays), HOST
        self.operands = <Operand *>PyMem_Malloc(self.count * (sizeof(Operand) + sizeof(Operand *)))
        if self.operands == NULL:
            raise MemoryError
        for i, array in enumerate(self.arrays):
            operand, library = &self.operands[i], library_of(array)
            start_operand(operand, <PyObject *>ARGUMENT, <PyObject *>array, <PyObject *>library)
            if library is not checked:
                library.check_mode()
                checked = library
            if library is not NUMPY or not read_plain_ndarray(operand):
                self.owners.append(library.describe(operand))
                measure(operand)
            if i and operand.device != self.device:
                raise DeviceError(
                    "jit: the arrays are on several devices, but a function takes one; move them, "
                    "or pass a number as a float"
                )
            if operand.dtype == OTHER_DTYPE:
                self.others.append(dtype_name(operand))
            self.device, self.release = operand.device, max(self.release, operand.marks.release)
        return self.find_overlaps()

    cdef int find_overlaps(self) except -1:
        cdef Operand **rising = <Operand **>(self.operands + self.count)
        cdef Operand *first
        cdef Operand *second
        cdef Py_ssize_t i, j
        for i in range(self.count):
            rising[i] = &self.operands[i]
        qsort(rising, self.count, sizeof(Operand *), by_lowest_address)
        self.overlaps = []
        for i in range(self.count):
            for j in range(i + 1, self.count):
                if rising[j].low > rising[i].high:
                    break
                first, second = min(rising[i], rising[j]), max(rising[i], rising[j])
                if first.array == second.array or overlap(first, second):
                    self.overlaps.append((
                        first - self.operands, second - self.operands, second.data - first.data,
                        first.array == second.array,
                    ))
        self.overlaps.sort()
        return 0

    cdef tuple make_key(self):
        cdef const Operand *each
        cdef Py_ssize_t i, axis, count = 0
        for i in range(self.count):
            count += 2 + 2 * self.operands[i].ndim
        layouts = PyBytes_FromStringAndSize(NULL, count * sizeof(Index))
        cdef Index *words = <Index *>PyBytes_AS_STRING(layouts)
        for i in range(self.count):
            each = &self.operands[i]
            words[0] = <Index>each.library
            words[1] = (
                <Index>(each.device + 1) << 32 | each.ndim << 16 | kind_of(each) << 8
                | each.marks.read_only << 4 | <Index>each.data & each.itemsize - 1 & 15
            )
            for axis in range(each.ndim):
                words[2 + 2 * axis], words[3 + 2 * axis] = each.shape[axis], each.strides[axis]
            words += 2 + 2 * each.ndim
        return layouts, tuple(self.others), tuple(self.overlaps), read_options()

    def layout_of(self, Py_ssize_t number):
        """Of an array: its address, shape, strides, kind, item size, and if it is read-only."""
        cdef Operand each = self.operands[number]
        if each.high - each.low >= <Index>1 << WINDOW_BITS - 2:
            raise ShapeError("jit: an array spans 256 GiB or more; pass it in parts")
        each.marks.misaligned = False
        return (
            <size_t>each.data, as_tuple(each.shape, each.ndim), as_tuple(each.strides, each.ndim),
            kind_of(&each), each.itemsize, each.marks.read_only,
        )

    cdef char *add_new_array(self, tuple recipe) except? NULL:
        cdef Operand made
        cdef bytes shape
        cdef int like, dtype
        cdef bint fortran
        like, shape, dtype, fortran = recipe
        cdef const Index *sizes = <const Index *>PyBytes_AS_STRING(shape)
        cdef int ndim = len(shape) // sizeof(Index)
        if like < 0:
            array = NUMPY.empty(NULL, ndim, sizes, dtype, fortran)
        else:
            library = <Library>self.operands[like].library
            array = library.empty(&self.operands[like], ndim, sizes, dtype, fortran)
        self.arrays.append(array)
        library = library_of(array)
        start_operand(&made, <PyObject *>ARGUMENT, <PyObject *>array, <PyObject *>library)
        made.marks.is_new = True
        library.describe(&made)
        return made.data

    cdef Backend find_backend(self):
        """On the arrays' streams, as for a plain call."""
        cdef Py_ssize_t i
        if self.device == HOST:
            return backend_on(HOST)
        backend = backend_of(self.operands)
        for i in range(1, self.count):
            if self.operands[i].library != self.operands[0].library:
                library = <Library>self.operands[i].library
                backend = backend.shared_with(library.stream(self.device))
        return backend

    cdef int hand_back(self, Backend backend) except -1:
        """Let the arrays' owners go on after what has been queued."""
        backend.release()
        if self.release == AT_ONCE or backend.is_capturing():
            return 0
        if self.release == WAIT_UNTIL_DONE:
            return backend.synchronize()
        return backend.keep_alive(self.owners + self.arrays)


cdef str ARGUMENT = "jit: an argument"


cdef Arguments read_arguments(tuple values, dict keywords):
    cdef Arguments given = Arguments.__new__(Arguments)
    given.arrays, given.floats, given.others, given.owners = [], [], [], []
    for value in values:
        given.take(value, 0)
    for name, value in keywords.items():
        given.others.append(name)
        given.take(value, 0)
    given.describe_arrays()
    return given


cdef int require_hashable(value) except -1:
    try:
        hash(value)
    except TypeError:
        if isinstance(value, np.ndarray):
            raise not_an_array(ARGUMENT, value) from None
        raise ArgumentError(
            f"{ARGUMENT} is a {type(value).__name__}, which is no array, tuple or list, and cannot "
            "be hashed to find its record; pass arrays in a tuple, or for a sparse matrix pass a "
            "function that applies it, and give that to bf.callback"
        ) from None
    return 0


cpdef int read_options() except -1:
    """Those in force, as a number. It refuses those that cannot be recorded."""
    settings = SETTINGS.get() if settings_alive else None
    if settings is None:
        return 0
    if settings.monitors:
        raise ArgumentError(
            "jit: a monitor cannot be recorded; call the function outside the block, and test its "
            "results"
        )
    if settings.offload is not None:
        raise ArgumentError("jit: offload cannot be recorded; move the arrays to the GPU instead")
    return (not settings.allow_copies) | settings.vendor_only << 1 | settings.tf32 << 2
