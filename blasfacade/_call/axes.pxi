# Putting the axes of two arrays of one shape in the order in which they are best walked.

cdef struct Axes:
    int ndim
    Index shape[MAX_AXES]
    Index lead[MAX_AXES]  # strides
    Index other[MAX_AXES]


cdef void sort_axes(Axes *axes, const Operand *lead, const Operand *other, bint merge) noexcept:
    """Slowest first for `lead`, without those of length 1. Neighbours may be merged into one."""
    cdef int axis, place, n = 0
    for axis in range(lead.ndim):
        if lead.shape[axis] != 1:
            place = n
            while place and magnitude(axes.lead[place - 1]) < magnitude(lead.strides[axis]):
                put(axes, place, axes.shape[place - 1], axes.lead[place - 1], axes.other[place - 1])
                place -= 1
            put(axes, place, lead.shape[axis], lead.strides[axis], other.strides[axis])
            n += 1
    axes.ndim = n
    if n == 0:
        put(axes, 0, 1, lead.itemsize, other.itemsize)
        axes.ndim = 1
    elif merge:
        merge_neighbours(axes)


cdef inline void put(Axes *axes, int place, Index length, Index lead, Index other) noexcept:
    axes.shape[place], axes.lead[place], axes.other[place] = length, lead, other


cdef void merge_neighbours(Axes *axes) noexcept:
    cdef int axis, last = 0
    cdef Index length
    for axis in range(1, axes.ndim):
        length = axes.shape[axis]
        if (
            axes.lead[last] == length * axes.lead[axis]
            and axes.other[last] == length * axes.other[axis]
        ):
            length *= axes.shape[last]
        else:
            last += 1
        put(axes, last, length, axes.lead[axis], axes.other[axis])
    axes.ndim = last + 1


cdef View last_two(const Axes *axes, const Index *strides, const Operand *operand) noexcept:
    """The fastest axis as rows, and any before it as columns."""
    cdef int last = axes.ndim - 1
    cdef View v = cells_of(operand)
    v.rows, v.row_step, v.cols = axes.shape[last], strides[last] // operand.itemsize, 1
    if last:
        v.cols, v.col_step = axes.shape[last - 1], strides[last - 1] // operand.itemsize
    return v


cdef View cover(const Operand *operand, Batch *batch) noexcept:
    """A prepared operand of any rank, as a view and the batch that moves it in each view's role."""
    cdef Axes axes
    cdef int axis, role
    cdef const Operand *roles[ROLES]
    if operand.ndim <= 2:
        return cells_of(operand)
    if stored_triangle(operand) != FULL:
        roles[:] = [operand, operand, operand, NULL, NULL]
        set_batch(batch, operand, roles)
        return cells_of(operand)
    sort_axes(&axes, operand, operand, True)
    batch.axes = max(axes.ndim - 2, 0)
    for axis in range(batch.axes):
        batch.shape[axis] = axes.shape[axis]
        for role in range(ROLES):
            batch.strides[role][axis] = axes.lead[axis] if role < VIEW_ROLES else 0
    return last_two(&axes, axes.lead, operand)


cdef int pair_up(Call call, Operand *lead, Operand *other, bint reads_lead, View *lead_view,
                 View *other_view) except -1:
    """Two prepared operands of one shape and three or more axes, as views that pair the same."""
    cdef Axes axes
    sort_axes(&axes, lead, other, True)
    if axes.ndim > 2:
        why = "it has three or more axes and is not in C order"
        if not is_compact(lead):
            stage(call, lead, False, reads_lead, why)
        if not is_compact(other):
            stage(call, other, False, True, why)
        sort_axes(&axes, lead, other, True)
    lead_view[0] = last_two(&axes, axes.lead, lead)
    other_view[0] = last_two(&axes, axes.other, other)
    return 0
