# The back end of stand-ins, which keeps the jobs that it is given, and the library that they have.

cdef enum:
    MAX_JOBS = 1_000_000
    SLOT_BYTES = 16  # room for a number of any dtype

# For the Python side.
CODES = types.SimpleNamespace(
    ASSIGN=ASSIGN, GATHER=GATHER, SCATTER=SCATTER, IMAGINARY=IMAGINARY, ABSOLUTE=ABSOLUTE,
    PLUS=PLUS, MINUS=MINUS, TIMES=TIMES, OVER=OVER, POWER=POWER, BIT_AND=BIT_AND, BIT_OR=BIT_OR,
    LESS=LESS, AT_MOST=AT_MOST, EQUAL=EQUAL, UNEQUAL=UNEQUAL, COSINE=COSINE, SINE=SINE,
    RADIUS=RADIUS, SELECT=SELECT, INTEGERS=INTEGERS, REALS=REALS, COMPLEXES=COMPLEXES,
    DTYPE_BITS=DTYPE_BITS, CONJUGATED=CONJUGATED, NEGATED=NEGATED,
    UNALIGNED=UNALIGNED, ENTER=ENTER, REPEAT=REPEAT, CALLBACK=CALLBACK, HOST=HOST,
    WINDOW_BITS=WINDOW_BITS, FIRST_NUMBER=origin_of(NUMBERS), FLOATING=FLOATING,
    MAX_AXES=MAX_AXES,
)
# Of the dtypes that values and new arrays may have, by their codes.
DTYPE_NAMES = tuple([name_of(code) for code in range(OTHER_DTYPE)])


def dtype_in_numpy(int code):
    return numpy_dtype(code)


cdef inline Step *step_in(bytearray stored) noexcept:
    return <Step *>PyByteArray_AS_STRING(stored)


cdef bytearray stored_job(const Job *job, bint vendor_only):
    stored = PyByteArray_FromStringAndSize(NULL, size_of_step(job.kind, job.batch.axes))
    store_job(step_in(stored), job, vendor_only)
    return stored


cdef bytearray stored_control(int kind, size_t condition, int number):
    stored = bytearray(size_of_step(kind, 0))
    cdef Step *step = step_in(stored)
    step.kind, step.size = kind, len(stored)
    if kind != STOP:
        step.control.condition, step.control.number = <char *>condition, number
    return stored


cdef inline bint writes_x(const Step *step) noexcept:
    return step.kind == MAP and step.map.op in (SWAP, ROTATE, ROTM)


cdef bint may_pass(const Step *formula, const Step *earlier) noexcept:
    """Whether a formula for a new value may go before a map or a reduction."""
    cdef int place, written
    if earlier.kind != MAP and earlier.kind != REDUCTION:
        return False
    for written in range(1 + writes_x(earlier)):
        buffer = buffer_of(address_at(earlier, written)[0])
        for place in range(1, 4):
            if buffer_of(formula.formula.cells[place]) == buffer:
                return False
    return True


@cython.final
cdef class Recorder(Backend):
    cdef Backend real
    cdef readonly int device
    cdef list steps, prologue  # the second computes on the host, before a replay
    cdef list sizes  # of each buffer
    cdef dict on_host  # the address of each piece of scratch that a host number stands in for
    cdef dict conversions  # those numbers, by their source and dtype
    cdef bytearray constants
    cdef bytes residues
    cdef Index number_bytes, floor  # no step is put before that one

    def __init__(self, int device, bytes residues):
        """Each argument's data lies its residue past the origin of its buffer."""
        self.real, self.device, self.residues = backend_on(device), device, residues
        self.steps, self.prologue, self.on_host, self.constants = [], [], {}, bytearray()
        self.conversions = {}
        self.sizes = [0] * (FIRST_ARRAY + len(residues))

    cdef int route(self, const Job *job, bint vendor_only, Route *route) except -1:
        """Only the staging counts, as each replay routes again."""
        cdef Job blind
        if job.kind != PRODUCT or not job.product.solve:
            return self.real.route(job, vendor_only, route)
        select_item(&blind, job, 0, 0)
        blind.product.a.unit_diagonal = True  # or a route may look at the diagonal
        return self.real.route(&blind, vendor_only, route)

    cdef int run(self, const Job *job, bint vendor_only, Route *route) except -1:
        stored = stored_job(job, vendor_only)
        cdef Formula *conversion = &step_in(stored).formula
        if job.kind == FORMULA and is_on_host(conversion.cells[1]):
            key = <size_t>conversion.cells[1], conversion.kinds[0]
            is_known = key in self.conversions
            if not is_known:
                self.conversions[key] = self.new_number()
            self.on_host[buffer_of(conversion.cells[0])] = self.conversions[key]
            if is_known:
                return 0
            conversion.cells[0] = <char *><size_t>self.conversions[key]
        return self.add(stored, job.kind == FORMULA and not job.batch.axes)

    cdef Scratch scratch(self, Index size):
        cdef Scratch scratch = Scratch.__new__(Scratch)
        scratch.data = <char *><size_t>self.new_buffer(size)
        return scratch

    cdef int add(self, bytearray stored, bint is_new_value) except -1:
        """A new value is computed as early as may be, so that it parts no maps that could join."""
        cdef const Step *step = step_in(stored)
        cdef Index place = len(self.steps), lowest = max(self.floor, place - MAX_CHAIN)
        if step.kind == FORMULA and is_on_host(step.formula.cells[0]):
            self.prologue.append(stored)
            return 0
        if place >= MAX_JOBS:
            raise ArgumentError(
                "the record has over a million jobs; write the outer loop with bf.while_loop, or "
                "decorate one step of it"
            )
        while is_new_value and place > lowest and may_pass(step, step_in(self.steps[place - 1])):
            place -= 1
        self.steps.insert(place, stored)
        return 0

    def address_of_argument(self, Py_ssize_t number):
        return origin_of(FIRST_ARRAY + number) + self.residues[number]

    cpdef new_buffer(self, size):
        if size >= <Index>1 << WINDOW_BITS - 2 or len(self.sizes) >= 1 << 63 - WINDOW_BITS:
            raise MemoryError("jit: the function's temporaries are too large or too many")
        self.sizes.append(size)
        return origin_of(len(self.sizes) - 1)

    cpdef new_number(self):
        self.number_bytes += SLOT_BYTES
        return origin_of(NUMBERS) + self.number_bytes - SLOT_BYTES

    def new_constant(self, bytes data):
        self.constants += data.ljust(SLOT_BYTES, b"\0")
        return origin_of(CONSTANTS) + len(self.constants) - SLOT_BYTES

    def add_formula(self, int op, int domain, cells, bint is_new_value, Index stride=0, axes=()):
        """A cell is an address and a kind. An axis is a length, and two strides."""
        cdef Job job
        cdef Formula *formula = start_assignment(&job, NULL, 0, NULL, 0)
        cdef int place, axis, kind = 0
        cdef size_t address
        formula.op, formula.domain, formula.stride = op, domain, stride
        for place in range(4):
            if place < len(cells):
                address, kind = cells[place]
                formula.cells[place] = <char *>address
            formula.kinds[place] = kind
        job.batch.axes = len(axes)
        for axis, (length, to_stride, from_stride) in enumerate(axes):
            job.batch.shape[axis] = length
            for place in range(ROLES):
                job.batch.strides[place][axis] = 0
            job.batch.strides[<int>OUTPUT][axis] = to_stride
            job.batch.strides[<int>FIRST_INPUT][axis] = from_stride
        merge_axes(&job.batch)
        self.add(stored_job(&job, False), is_new_value)

    def add_control(self, int kind, size_t condition=0, int number=0):
        self.add(stored_control(kind, condition, number), False)

    def mark(self):
        self.floor = len(self.steps)
        return self.floor

    def rewind(self, Index mark):
        del self.steps[mark:]
        self.floor = mark


cdef int read_place(Operand *operand, place) except -1:
    cdef int axis, kind = place.kind
    cdef tuple shape = place.shape, strides = place.strides
    operand.data, operand.ndim = <char *><size_t>place.address, len(shape)
    for axis in range(operand.ndim):
        operand.shape[axis], operand.strides[axis] = shape[axis], strides[axis]
    operand.dtype, operand.itemsize = kind & DTYPE_BITS, place.itemsize
    operand.marks.conj, operand.marks.neg = kind & CONJUGATED != 0, kind & NEGATED != 0
    operand.marks.swapped, operand.marks.read_only = kind & SWAPPED != 0, place.read_only
    return 0


cdef Operand *measured(Operand *operand, place) except NULL:
    start_operand(operand, NULL, NULL, NULL)
    read_place(operand, place)
    operand.device = RECORDED_GPU
    measure(operand)
    return operand


def places_overlap(first, second):
    cdef Operand a, b
    return overlap(measured(&a, first), measured(&b, second))


def place_overlaps_itself(place):
    cdef Operand operand
    return overlaps_itself(measured(&operand, place))


@cython.final
cdef class StandInLibrary(Library):
    cdef object describe(self, Operand *operand):
        stand_in = <object>operand.array
        read_place(operand, stand_in._use())
        operand.device = RECORDED_HOST if RECORDING.get().is_on_cpu else RECORDED_GPU

    cdef object empty(self, const Operand *like, int ndim, const Index *shape, int dtype,
                      bint fortran):
        return (<object>like.array)._empty(as_tuple(shape, ndim), dtype, fortran)

    cdef void *stream(self, int device) except? NULL:
        """The back end itself."""
        recorder = RECORDING.get().recorder
        return <void *>recorder

    cdef int note_write(self, const Operand *operand) except -1:
        (<object>operand.array)._note_write()
        return 0


def register_stand_in(kind):
    register_library(kind, StandInLibrary())


def is_array(value):
    return library_of(value) is not None


cdef object describe_real(Operand *operand, str name, array):
    """Returns what must be kept while the operand is used."""
    cdef Library library = library_of(array)
    if library is None:
        raise not_an_array(name, array)
    start_operand(operand, <PyObject *>name, <PyObject *>array, <PyObject *>library)
    operand.marks.is_new = True  # only its layout is used, so autograd loses nothing
    return library.describe(operand)


def inspect_array(str name, array):
    """Its device, the code of its dtype, and its shape."""
    cdef Operand operand
    describe_real(&operand, name, array)
    return operand.device, operand.dtype, as_tuple(operand.shape, operand.ndim)


def empty_like(array, tuple shape, int dtype):
    """A new array in C order, in the library and on the device of a real one."""
    cdef Operand like
    cdef Index sizes[MAX_AXES]
    describe_real(&like, ARGUMENT, array)
    for axis, size in enumerate(shape):
        sizes[axis] = size
    return (<Library>like.library).empty(&like, len(shape), sizes, dtype, False)
