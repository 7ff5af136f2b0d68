# Replacing an operand by a compact temporary, and writing an output back.

cdef inline int prepare(Call call, Operand *operand, bint reads) except -1:
    """Make an operand that the call will use aligned, native and local to the back end."""
    operand.marks.is_written = operand.marks.is_output
    if operand.device != call.device or not is_usable(operand):
        make_usable(call, operand, reads)
    return 0


cdef int make_usable(Call call, Operand *operand, bint reads) except -1:
    return stage(call, operand, is_fortran(operand), reads, why_unusable(call, operand))


cdef inline int separate(Call call, Operand *source, Operand *target, bint reads_target) except -1:
    """If a prepared input and output overlap, stage the smaller."""
    return overlap(source, target) and stage_smaller(call, source, target, reads_target)


cdef int stage_smaller(Call call, Operand *source, Operand *target, bint reads_target) except -1:
    if source.count <= target.count:
        return stage(call, source, is_fortran(source), True, "it overlaps " + called(target))
    return stage(call, target, is_fortran(target), reads_target, "it overlaps " + called(source))


cdef inline int prepare_input(Call call, Operand *source, Operand *target,
                              bint reads_target) except -1:
    prepare(call, source, True)
    return separate(call, source, target, reads_target)


cdef str why_unusable(Call call, const Operand *operand):
    if operand.device != call.device:
        return None
    if operand.marks.swapped:
        return "its bytes are swapped"
    if <Index>operand.data % alignment_of(operand):
        return "it is not aligned"
    if operand.marks.misaligned:
        return "its strides are no multiple of its item size, so its elements are not aligned"
    return "it is a lazily negated or conjugated view"


cdef int ask_permission(Call call, const Operand *operand, str why) except -1:
    """With no `why`, the copy needs none."""
    if why is not None and operand.ndim and operand.origin == NULL and not call.allow_copies:
        raise ArgumentError(
            f"{called(operand)} needs a temporary copy because {why}, but allow_copies is False"
        )
    return 0


cdef char *scratch(Call call, Index size) except NULL:
    """Valid until the call ends."""
    memory = call.backend.scratch(size)
    keep(call, memory)
    return memory.data


cdef int stage(Call call, Operand *operand, bint fortran, bint reads, str why) except -1:
    ask_permission(call, operand, why)
    origin = PyBytes_FromStringAndSize(<char *>operand, sizeof(Operand))
    keep(call, origin)
    operand.origin = <Operand *>PyBytes_AS_STRING(origin)
    operand.marks.conj = False
    return move_to_scratch(call, operand, fortran, reads)


cdef int move_to_scratch(Call call, Operand *operand, bint fortran, bint reads) except -1:
    """`fortran` is the order of the last two axes; any before them stay the slowest."""
    cdef Index stride = operand.itemsize
    cdef int place, axis, last = operand.ndim - 1
    if operand.count > (<Index>1 << 58):  # only if broadcast, and then its bytes would overflow
        raise MemoryError(f"{called(operand)} is too large to copy")
    operand.data, operand.device = scratch(call, operand.count * operand.itemsize), call.device
    operand.marks.swapped = operand.marks.neg = False
    for place in range(operand.ndim):
        axis = last - (place ^ 1 if fortran and place < 2 and last > 0 else place)
        operand.strides[axis] = stride
        stride *= operand.shape[axis]
    measure(operand)
    # A batch of triangles travels whole, so it must bring the other halves.
    reads |= operand.ndim > 2 and stored_triangle(operand) != FULL and not operand.marks.is_new
    return transfer(call, operand, stored_triangle(operand), True) if reads and operand.count else 0


cdef int write_back(Call call, const Operand *operand) except -1:
    """Through every temporary that it passed on the way in."""
    cdef int triangle = stored_triangle(operand)
    while operand.origin != NULL:
        transfer(call, operand, triangle, False)
        operand = operand.origin
    return 0


cdef int transfer(Call call, const Operand *staged, int triangle, bint inward) except -1:
    cdef const Operand *origin = staged.origin
    cdef Job job
    cdef Transfer *copy = &job.transfer
    cdef Axes axes
    cdef int axis
    start_job(&job, TRANSFER)
    copy.triangle = flipped(triangle) if is_fortran(staged) else triangle
    if staged.count == 1 or staged.ndim > 2:
        copy.triangle = FULL
    sort_axes(&axes, staged, origin, copy.triangle == FULL)
    copy.ndim, copy.diagonal = axes.ndim, 0
    for axis in range(axes.ndim):
        copy.shape[axis] = axes.shape[axis]
        copy.source_strides[axis] = axes.other[axis] if inward else axes.lead[axis]
        copy.target_strides[axis] = axes.lead[axis] if inward else axes.other[axis]
    copy.source = origin.data if inward else staged.data
    copy.target = staged.data if inward else origin.data
    copy.direction = WITHIN if staged.device == origin.device else UPLOAD if inward else DOWNLOAD
    copy.source_swapped = origin.marks.swapped and inward
    copy.target_swapped = origin.marks.swapped and not inward
    copy.parts = 1 + is_complex(origin.dtype)
    copy.part_size, copy.flip_real = origin.itemsize // copy.parts, origin.marks.neg
    copy.flip_imag = copy.parts == 2 and origin.marks.neg ^ origin.marks.conj ^ staged.marks.conj
    return submit(call, &job)
