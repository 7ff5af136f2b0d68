# Calls to the 64-bit entry points of the cuBLAS that CuPy loaded, on handles of our own. CuPy's
# cannot be captured in a graph, and its code relies on their pointer mode.

# On 64-bit Linux, x86 or Arm, an enum, an integer and a pointer each travel as one 64-bit word,
# and a function ignores any words that follow its own. So one prototype serves every routine.
ctypedef Index W
ctypedef int (*Routine)(
    Handle, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W
) noexcept nogil

cdef enum:
    MAX_WORDS = 22
    DEFAULT_MATH = 0
    PEDANTIC_MATH = 2
    TF32_MATH = 3
    WIDE_SUMS_MATH = 16  # or parts of a sum may be added in 16 bits
    COMPUTE_IN_FLOAT32 = 68
    DEFAULT_ALGORITHM = -1
    # As much as a handle has by itself on Hopper, the most on any GPU. Less would change the bits.
    WORKSPACE_BYTES = 32 << 20
    MAX_RESIDENT_WORKSPACES = 8
    # A handle takes 64 MiB, and is never destroyed, because that would wait. There are several
    # since a call holds its handle while its stream's backlog is full.
    HANDLES = 4
    # Some of its kernels cross a tile of this many lines with 32-bit offsets.
    TILE_LINES = 64
    PANEL_ELEMENTS = 1 << 26

cdef int (*create_handle)(Handle *) noexcept nogil
cdef int (*set_stream)(Handle, Handle) noexcept nogil
cdef int (*set_workspace)(Handle, void *, size_t) noexcept nogil
cdef int (*set_pointer_mode)(Handle, int) noexcept nogil
cdef int (*set_math_mode)(Handle, int) noexcept nogil
cdef const char *(*status_name)(int) noexcept nogil
cdef Routine routines[FAMILIES][BLAS_DTYPES][2]
cdef Routine half_gemms[2]
cdef tuple HALF_GEMMS = ("cublasGemmEx_64", "cublasGemmStridedBatchedEx_64")


cdef str symbol_of(int family, int dtype, bint batched):
    cdef const char *name = BLAS_TABLE[family].names[dtype]
    if name == NULL or batched and family != BLAS_GEMV and family != BLAS_GEMM:
        return None
    is_extension = family == BLAS_GEAM or family == BLAS_DGMM
    suffix = "StridedBatched" if batched else "" if is_extension else "_v2"
    return f"cublas{name.decode().capitalize()}{suffix}_64"


cdef inline bint has_halves(const BlasCall *call) noexcept:
    return call.inputs != call.dtype


cdef str symbol_for(const BlasCall *call):
    if has_halves(call):
        return HALF_GEMMS[call.batch > 1]
    return symbol_of(call.family, call.dtype, call.batch > 1)


def resolve_cublas():
    """Resolve every symbol that the package calls, and return their names. It needs no GPU."""
    library, symbols = load_cublas(), []
    slots = [
        (<size_t>&create_handle, "cublasCreate_v2"),
        (<size_t>&set_stream, "cublasSetStream_v2"),
        (<size_t>&set_workspace, "cublasSetWorkspace_v2"),
        (<size_t>&set_pointer_mode, "cublasSetPointerMode_v2"),
        (<size_t>&set_math_mode, "cublasSetMathMode"),
        (<size_t>&status_name, "cublasGetStatusName"),
        (<size_t>&half_gemms[0], HALF_GEMMS[0]),
        (<size_t>&half_gemms[1], HALF_GEMMS[1]),
    ] + [
        (<size_t>&routines[family][dtype][batched], symbol_of(family, dtype, batched))
        for family in range(FAMILIES)
        for dtype in range(BLAS_DTYPES)
        for batched in range(2)
    ]
    for slot, symbol in slots:
        if symbol is not None:
            if not hasattr(library, symbol):
                raise BackendError(f"this cuBLAS has no {symbol}; install version 12 or later")
            bind(library, <void *><size_t>slot, symbol)
            symbols.append(symbol)
    return symbols


cdef struct Modes:
    Handle stream
    char *workspace
    int device_pointers, math

cdef struct SharedHandle:
    Handle handle  # made at its first use
    PyThread_type_lock lock
    Modes modes


cdef int take_modes(SharedHandle *shared, Modes wanted) noexcept nogil:
    cdef int status = 0 if shared.handle != NULL else create_handle(&shared.handle)
    cdef Modes old = shared.modes
    if wanted.stream != old.stream or wanted.workspace != old.workspace:
        status = status or set_stream(shared.handle, wanted.stream)  # which drops the workspace
        if wanted.workspace != NULL:
            status = status or set_workspace(shared.handle, wanted.workspace, WORKSPACE_BYTES)
    if wanted.device_pointers != old.device_pointers:
        status = status or set_pointer_mode(shared.handle, wanted.device_pointers)
    if wanted.math != old.math:
        status = status or set_math_mode(shared.handle, wanted.math)
    shared.modes = Modes(<Handle>-1, NULL, -1, -1) if status else wanted
    return status


@cython.final
cdef class Cublas:
    """What a GPU keeps for cuBLAS."""

    cdef SharedHandle handles[HANDLES]
    cdef int double_math
    cdef dict workspaces  # by a stream's identity
    cdef Device device
    cdef object profile
    cdef Limits known_limits

    def __init__(self, Device device):
        resolve_cublas()
        self.device, self.workspaces = device, {}
        for i in range(HANDLES):
            self.handles[i].lock = PyThread_allocate_lock()
        # Only the pedantic mode ignores variables that lower the precision. It is as fast in
        # single precision, and up to a fifth slower in double.
        is_emulated = os.environ.get("CUBLAS_EMULATE_DOUBLE_PRECISION", "0") != "0"
        self.double_math = PEDANTIC_MATH if is_emulated else DEFAULT_MATH

    cdef const Limits *limits(self) except NULL:
        profile = self.device.profile
        if profile is not self.profile:
            version = profile.cublas or cublas_version()
            self.known_limits = Limits(
                lacks=1ull << BLAS_NRM2,  # it loses subnormals, and lets an infinity hide a NaN
                largest_integer=INT_MAX,  # with more, some of its kernels read out of bounds
                lines_crossed=TILE_LINES - 1,
                output_lines_crossed=TILE_LINES - 1,
                takes_any_length=True,
                takes_batches=True,
                shares_in_batches=profiles.shares_in_batches(profile.capability, version),
                spoils_infinities=True,
                longest_transpose=profiles.longest_transpose(version),
                triangle_leaf=1024,
            )
            self.profile = profile
        return &self.known_limits

    cdef bint multiplies(self, const Product *job) except -1:
        """Of a mixed product."""
        cdef int stored = job.x.dtype
        if job.dtype != FLOAT32 or job.a.cells.dtype != stored:
            return False
        return job.y.dtype in (stored, FLOAT32) and (
            stored == FLOAT16 or stored == BFLOAT16 and self.device.profile.capability >= 80
        )

    cdef int math_for(self, const BlasCall *call) noexcept:
        if has_halves(call):
            return WIDE_SUMS_MATH
        if is_single(call.dtype):
            return TF32_MATH if call.tf32 else PEDANTIC_MATH
        return self.double_math

    cdef Scratch workspace_for(self, Queue queue, unsigned long long *identity):
        """Streams that share the handle's own do not repeat bit for bit, so each call brings one.

        The first few streams keep theirs. In a graph, cuBLAS allocates one only if it needs it.
        """
        cdef Scratch workspace
        if queue.lender is not None:
            return queue.scratch(WORKSPACE_BYTES)
        if queue.is_capturing():
            return None
        visit = self.device.enter()
        check(self.device.leave(visit, driver.stream_id(queue.stream, identity)), "find a stream")
        workspace = self.workspaces.get(identity[0])
        if workspace is None and len(self.workspaces) < MAX_RESIDENT_WORKSPACES:
            workspace = Scratch()
            visit = self.device.enter()
            status = driver.allocate_plainly(&workspace.data, WORKSPACE_BYTES)
            check_allocation(self.device, self.device.leave(visit, status), WORKSPACE_BYTES)
            self.workspaces[identity[0]] = workspace
        return queue.scratch(WORKSPACE_BYTES) if workspace is None else workspace

    cdef int call(self, Queue queue, const BlasCall *call, const W *w,
                  bint device_pointers) except -1:
        cdef unsigned long long identity = 0
        workspace = self.workspace_for(queue, &identity)
        # Always the same for a stream, so that calls which share a workspace never interleave.
        cdef SharedHandle *shared = &self.handles[identity % HANDLES]
        if launches is not None and not queue.is_rehearsal:
            launches.append(symbol_for(call))
        cdef int status
        cdef Modes modes = Modes(queue.stream, NULL, device_pointers, self.math_for(call))
        cdef Routine routine = routines[call.family][call.dtype][call.batch > 1]
        if has_halves(call):
            routine = half_gemms[call.batch > 1]
        if workspace is not None:
            modes.workspace = workspace.data
        with nogil:
            PyThread_acquire_lock(shared.lock, WAIT_LOCK)
            visit = self.device.enter()
            status = take_modes(shared, modes)
            if not status and not queue.is_rehearsal:
                status = routine(
                    shared.handle, w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9],
                    w[10], w[11], w[12], w[13], w[14], w[15], w[16], w[17], w[18], w[19], w[20],
                    w[21],
                )
            self.device.leave(visit, status)
            PyThread_release_lock(shared.lock)
        if not status:
            return 0
        failed = symbol_for(call) if shared.handle else "cuBLAS"
        raise BackendError(
            f"{failed} failed on GPU {self.device.number} with {status_name(status).decode()}; "
            "check that it has free memory"
        )


cdef inline Cublas cublas_of(Device device):
    if device.cublas is None:
        made = Cublas(device)  # which may let another thread do the same
        device.cublas = device.cublas or made
    return device.cublas


cdef bint takes(const BlasCall *call, char kind) noexcept:
    cdef const char *kinds = BLAS_TABLE[call.family].arguments
    while kinds[0] != END and kinds[0] != kind:
        kinds += 1
    return kinds[0] == kind


cdef inline int cuda_type(int dtype) noexcept:
    return 2 if dtype == FLOAT16 else 14 if dtype == BFLOAT16 else 0


cdef void arrange(const BlasCall *call, const void *alpha, const void *beta, W *words) noexcept:
    cdef const char *kinds = BLAS_TABLE[call.family].arguments
    cdef const BlasArray *array
    cdef int n = 0, kind
    while kinds[0] != END:
        kind = ARRAY_B if kinds[0] == B_AGAIN else kinds[0]
        if kind == TRANS:
            words[n] = call.trans
        elif kind == TRANS_B:
            words[n] = call.trans_b
        elif kind == UPLO:
            words[n] = call.triangle == UPPER
        elif kind == DIAG:
            words[n] = call.unit_diagonal
        elif kind == SIDE:
            words[n] = call.right
        elif kind <= SIZE_KU:
            words[n] = call.sizes[kind - SIZE_M]
        elif kind <= ARRAY_Y:
            array = &call.arrays[kind - ARRAY_A]
            words[n] = <W>array.data
            if has_halves(call):
                n += 1
                words[n] = cuda_type(call.output if kind == ARRAY_C else call.inputs)
            words[n + 1], words[n + 2] = array.step, array.batch_step
            n += 2 if call.batch > 1 else 1
        elif kind == ALPHA:
            words[n] = <W>alpha
        elif kind == BETA:
            words[n] = <W>beta
        elif kind == PACKED_A:
            words[n] = <W>call.a.data
        elif kind == PARAM:
            words[n] = <W>call.device_param or <W>&call.param
        else:
            words[n] = <W>call.result
        n += 1
        kinds += 1
    words[n] = call.batch
    if has_halves(call):
        n += call.batch > 1
        words[n], words[n + 1] = COMPUTE_IN_FLOAT32, DEFAULT_ALGORITHM


cdef Scratch upload_scalar(Queue queue, Scalar value, int dtype):
    """As a kernel's argument: a captured copy from the host would replay a dead address."""
    cdef Scratch scratch = queue.scratch(item_size(dtype))
    cdef Job job
    start_assignment(&job, scratch.data, dtype, NULL, dtype)
    job.formula.given[0] = encode(complex_number(value.re, value.im), dtype)
    move_numbers(queue, &job)
    return scratch


cdef inline const void *address_of(const Scalar *scalar, StoredScalar *slot, int dtype) noexcept:
    return scalar.device if scalar.device != NULL else store_scalar(slot, scalar, dtype)


cdef int call_cublas(Queue queue, const BlasCall *call) except -1:
    cdef StoredScalar host_alpha, host_beta
    cdef Scratch device_alpha, device_beta
    cdef W words[MAX_WORDS]
    cdef const void *alpha = address_of(&call.alpha, &host_alpha, call.dtype)
    cdef const void *beta = address_of(&call.beta, &host_beta, call.dtype)
    cdef bint on_device = call.alpha.device != NULL or call.beta.device != NULL
    # If it can see that beta is 1, cuBLAS rounds the product to 16 bits before it adds C.
    on_device |= call.output != call.dtype and is_host(&call.beta, 1)
    # One pointer mode covers both scalars.
    if on_device and call.alpha.device == NULL:
        device_alpha = upload_scalar(queue, call.alpha, call.dtype)
        alpha = device_alpha.data
    if on_device and call.beta.device == NULL and takes(call, BETA):
        device_beta = upload_scalar(queue, call.beta, call.dtype)
        beta = device_beta.data
    on_device |= takes(call, RESULT) or takes(call, PARAM) and call.device_param != NULL
    memset(words, 0, sizeof(words))
    arrange(call, alpha, beta, words)
    return cublas_of(device_of(queue)).call(queue, call, words, on_device)


cdef bint is_unfit_for_loops(const Job *job) noexcept:
    """With a factor on the GPU, herk and her2k add nodes that the body of a loop may not have."""
    cdef const Update *update = &job.update
    if job.kind != UPDATE or update.a.structure != HERMITIAN or not is_complex(update.dtype):
        return False
    return is_level3(job) and (update.alpha.device != NULL or update.beta.device != NULL)


cdef int run_cublas(Queue queue, BlasCall *call, const Job *job) except -1:
    call.inputs, call.output, call.tf32 = call.dtype, call.dtype, job.tf32
    if is_mixed(job):
        call.inputs, call.output = job.product.x.dtype, job.product.y.dtype
    cdef bint in_place = call.family == BLAS_TRMM or call.family == BLAS_TRSM
    if in_place and call.b.step * call.n > INT_MAX >> is_complex(call.dtype):
        return call_by_panels(queue, call[0])
    return call_cublas(queue, call)


cdef int call_by_panels(Queue queue, BlasCall call) except -1:
    """In place, cuBLAS can misread a B that spans more than 32 bits, so it gets compact parts."""
    cdef Index size = item_size(call.dtype), first = 0
    cdef View whole = View(call.b.data, call.m, call.n, 1, call.b.step, False, call.dtype)
    if not call.right:
        whole = transposed(whole)  # its rows are independent problems either way
    cdef Index height = max(1, PANEL_ELEMENTS // whole.cols)
    cdef Scratch scratch = queue.scratch(height * whole.cols * size)
    cdef View part = whole, panel
    while first < whole.rows:
        part.data = whole.data + first * whole.row_step * size
        part.rows = min(height, whole.rows - first)
        call.m, call.n = (part.rows, part.cols) if call.right else (part.cols, part.rows)
        call.b = BlasArray(scratch.data, call.m, 0)
        panel = compact_view(scratch.data, call.m, call.n, call.dtype)
        copy_view(queue, part if call.right else transposed(part), panel)
        call_cublas(queue, &call)
        copy_view(queue, panel, part if call.right else transposed(part))
        first += height
    return 0


cdef int copy_view(Queue queue, View source, View target) except -1:
    cdef Job job
    cdef Map *copy = start_map(&job, COPY, target)
    copy.x = source
    straighten(&copy.z, &copy.x, &copy.y, &copy.triangle, False)
    return run_map(queue, copy)
