# The one way by which a job reaches a back end.

cdef dict REASONS = {
    NO_UNIT_STRIDE: "it has no unit stride, or a reversed axis",
    MIXED_ORDERS: "BLAS cannot take its order together with that of the other matrices",
    BAND_BY_ROWS: "BLAS needs a band in Fortran order",
    BROADCAST: "it is broadcast",
}
cdef dict WAYS = {
    OWN: "own", VENDOR: "vendor", HALVE: "halve", CONVERT: "convert", STAGE: "stage",
    TOO_LARGE: "too large",
}


cdef int submit(Call call, Job *job) except -1:
    """For a product or an update, `call.subjects` must say whose views it holds."""
    cdef Reduction *total = &job.reduction
    cdef Route route
    if job.kind == MAP:
        straighten(&job.map.z, &job.map.x, &job.map.y, &job.map.triangle, False)
    elif job.kind == REDUCTION:
        straighten(&total.x, &total.y, &total.y, &total.triangle, total.op in (IAMAX, IAMIN))
    job.tf32 = call.tf32
    call.backend.route(job, call.vendor_only, &route)
    if call.routes is not None:
        call.routes.append(WAYS[route.way])
    if route.way == OWN or route.way == VENDOR:
        return call.backend.run(job, call.vendor_only, &route)
    if route.way == HALVE:
        return submit_terms(call, job, route.leaf)
    if route.way == CONVERT:
        return submit_converted(call, job, route.room)
    return submit_staged(call, job, &route)


cdef int submit_staged(Call call, Job *job, const Route *route) except -1:
    """With one of its views moved to a temporary, as the route asks."""
    cdef const Operand *subject = call.subjects[route.role]
    cdef View *view = view_in(job, route.role)
    cdef Operand given, moved
    cdef int axis, axes = job.batch.axes
    cdef Index *batch_strides = job.batch.strides[route.role]
    if route.way == TOO_LARGE:
        raise ShapeError(
            f"{called(subject)} has a length, stride or span of {route.reach} elements, too many "
            "for the 32-bit integers of this device's BLAS"
        )
    ask_permission(call, subject, REASONS.get(route.reason))

    start_operand(&given, subject.name, subject.array, subject.library)
    given.data, given.device, given.marks.conj = view.data, call.device, view.conj
    given.ndim, given.dtype, given.itemsize = axes + 2, view.dtype, item_size(view.dtype)
    for axis in range(axes):  # what is shared stays so
        given.shape[axis] = job.batch.shape[axis] if batch_strides[axis] else 1
        given.strides[axis] = batch_strides[axis]
    given.shape[axes], given.strides[axes] = view.rows, view.row_step * given.itemsize
    given.shape[axes + 1], given.strides[axes + 1] = view.cols, view.col_step * given.itemsize
    given.marks.triangle = triangle_in(job, route.role)
    measure(&given)

    moved = given
    moved.origin, moved.marks.conj = &given, route.conj
    move_to_scratch(call, &moved, not route.by_rows, route.role != OUTPUT or reads_output(job))
    view[0] = cells_of(&moved)
    for axis in range(axes):
        batch_strides[axis] = moved.strides[axis] if batch_strides[axis] else 0
    if job.kind == PRODUCT and job.product.a.structure == TRIANGULAR:
        repeat_as_second_input(job, OUTPUT)
    elif job.kind == UPDATE and job.update.a.structure != GENERAL and job.update.rank == 1:
        repeat_as_second_input(job, FIRST_INPUT)
    submit(call, job)
    return write_back(call, &moved) if route.role == OUTPUT else 0


cdef void repeat_as_second_input(Job *job, int role) noexcept:
    cdef int axis
    view_in(job, SECOND_INPUT)[0] = view_in(job, role)[0]
    for axis in range(job.batch.axes):
        job.batch.strides[<int>SECOND_INPUT][axis] = job.batch.strides[role][axis]


cdef int triangle_in(const Job *job, int role) noexcept:
    cdef const Matrix *a = &job.product.a if job.kind == PRODUCT else &job.update.a
    return a.triangle if view_in(<Job *>job, role) == &a.cells and a.storage == DENSE else FULL


cdef bint reads_output(const Job *job) noexcept:
    if job.kind == UPDATE:
        return not is_host(&job.update.beta, 0)
    return job.product.a.structure == TRIANGULAR or not is_host(&job.product.beta, 0)


cdef int fill_zero(Call call, View target) except -1:
    cdef Job job
    start_map(&job, RESCALE, target)
    return submit(call, &job)


cdef int clear(Call call, const Operand *output) except -1:
    """All of a prepared operand, whose zero may be that of an integer."""
    cdef Operand whole = output[0]
    cdef Job job
    whole.marks.triangle = FULL
    if whole.dtype == INT32:
        whole.dtype = FLOAT32
    cdef Map *task = start_map(&job, RESCALE, cells_of(&whole))
    task.z = task.x = task.y = cover(&whole, &job.batch)
    return submit(call, &job)


cdef int rescale(Call call, Operand *output, bint real_diagonal) except -1:
    """All that is left to do when the product that beta is added to is zero."""
    cdef Job job
    prepare(call, output, not is_host(&call.beta, 0))
    if is_host(&call.beta, 1):
        return 0
    cdef Map *task = start_map(
        &job, RESCALE, vector_of(output) if output.marks.rank == 1 else cells_of(output)
    )
    if call.is_batched:
        batch_over(call, &job, output, output, output)
        for axis in range(job.batch.axes):
            job.batch.strides[<int>FIRST_FACTOR][axis] = 0
    task.beta, task.triangle, task.real_diagonal = call.beta, stored_triangle(output), real_diagonal
    task.dtype = call.dtype
    return submit(call, &job)
