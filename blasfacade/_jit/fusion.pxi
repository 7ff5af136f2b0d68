# Finding the neighbours that can run as one, and laying the steps out as a tape.

cdef enum:
    # Of a vector. On a GPU one block takes so many sooner than a launch of its own would.
    MAX_SHORT_BYTES = 32 << 10
    # Of a matrix. A larger one leaves the cache, and its product outlasts a loop's launches.
    MAX_LOOPED_BYTES = 32 << 20
    # On a CPU, shorter ones stay in the cache without help.
    MIN_CPU_CHAIN_BYTES = 1 << 20
    # A kernel takes about a second to compile, so only what runs this often gets its own.
    HOT_WEIGHT = 16
    MAX_HOT_KERNELS = 8
    MAX_INT = 0x7ff00000  # that kernel counts lengths and strides in 32 bits


cdef Index bytes_in(const Step *step) noexcept:
    """Of the vector of a map or a reduction that could be joined, else 0."""
    if step.kind != MAP and step.kind != REDUCTION or step.axes or step.vendor_only:
        return 0
    if step.kind == MAP and (
        step.map.op == ROTM or step.map.triangle != FULL or step.map.real_diagonal
    ):
        return 0
    if step.kind == REDUCTION and step.reduction.op > IAMIN or lead_of(step).cols > 1:
        return 0
    if is_mixed_step(step):
        return 0
    cdef Index size = item_size(lead_of(step).dtype)
    cdef int place
    for place in range(step.kind == REDUCTION, VIEW_ROLES):
        vector = used_by(step, place)
        if max(vector.rows, magnitude(vector.row_step) * size) > MAX_INT:
            return 0
    return lead_of(step).rows * size


cdef bint is_short(const Step *step) noexcept:
    if step.kind != FORMULA:
        return 0 < bytes_in(step) <= MAX_SHORT_BYTES
    cdef const Axis *axis = axes_of(step)
    return step.axes == 0 or step.axes == 1 and axis.length * 8 <= MAX_SHORT_BYTES and (
        max(magnitude(axis.strides[0]), magnitude(axis.strides[1])) <= MAX_INT
    )


cdef Index count_group(list steps, Index first) except -1:
    """A block runs its members one after another, so they may overlap in any way."""
    cdef Index count = 0
    cdef int dtype = OTHER_DTYPE
    cdef const Step *step
    while count < MAX_GROUP:
        step = step_in(steps[first + count])
        if not is_short(step):
            break
        if step.kind != FORMULA:
            if dtype != OTHER_DTYPE and dtype != lead_of(step).dtype:
                break
            dtype = lead_of(step).dtype
        count += 1
    # A lone vector has a quicker kernel of its own.
    return 0 if count == 1 and dtype != OTHER_DTYPE else count


cdef bint is_small_product(const Step *step) noexcept:
    if step.kind != PRODUCT or step.axes or step.vendor_only or is_mixed_step(step):
        return False
    cdef const Matrix *a = &step.product.a
    cdef Index size = item_size(step.product.dtype), reach = max(
        magnitude(a.cells.row_step), magnitude(a.cells.col_step),
        magnitude(step.product.x.row_step), magnitude(step.product.y.row_step),
    )
    if a.storage != DENSE or a.structure == TRIANGULAR or step.product.y.cols > 1:
        return False
    return max(a.rows, a.cols) * size <= MAX_SHORT_BYTES and reach * size <= MAX_INT and (
        a.rows * a.cols * size <= MAX_LOOPED_BYTES
    )


cdef bint fits_one_kernel(list body) except -1:
    """A GPU then runs the whole loop without a launch, which takes longer than such steps do."""
    cdef const Step *step
    if len(body) > MAX_GROUP:
        return False
    dtypes = set()
    for each in body:
        step = step_in(each)
        if not is_short(step) and not is_small_product(step):
            return False
        if step.kind != FORMULA:
            dtypes.add(lead_of(step).dtype)
    return len(dtypes) <= 1


cdef View used_by(const Step *step, int place) noexcept:
    """What lies at one of the addresses of a map or a reduction. A number has one row."""
    if step.kind == MAP and place < VIEW_ROLES:
        return step.map.z if place == 0 else step.map.x if place == 1 else step.map.y
    if step.kind == REDUCTION and 0 < place < VIEW_ROLES:
        return step.reduction.x if place == 1 else step.reduction.y
    cdef int dtype = lead_of(step).dtype
    if place == 0 and step.reduction.op != DOT:
        dtype = real_dtype(dtype)
    return compact_view(address_at(step, place)[0], 1, 1, dtype)


cdef bint are_apart(View a, View b) noexcept:
    cdef Index a_size = item_size(a.dtype), b_size = item_size(b.dtype), period, gap
    if a.row_step < 0:
        reverse_rows(&a)
    if b.row_step < 0:
        reverse_rows(&b)
    if a.data + ((a.rows - 1) * a.row_step + 1) * a_size <= b.data:
        return True
    if b.data + ((b.rows - 1) * b.row_step + 1) * b_size <= a.data:
        return True
    period = a.row_step * a_size
    if period == 0 or period != b.row_step * b_size:
        return False
    gap = ((b.data - a.data) % period + period) % period  # as with two columns of a matrix
    return a_size <= gap <= period - b_size


cdef bint may_follow(const Step *earlier, const Step *later) noexcept:
    """Whether each element can go through both before the next goes through either."""
    cdef int i, j
    cdef View a, b
    for i in range(count_addresses(earlier)):
        for j in range(count_addresses(later)):
            # A sum is stored once the whole chain is done.
            if i > writes_x(earlier) and (j > writes_x(later) or later.kind == REDUCTION):
                continue
            a, b = used_by(earlier, i), used_by(later, j)
            if a.data == NULL or b.data == NULL or are_apart(a, b):
                continue
            if a.rows == 1 or b.rows == 1 or a.data != b.data or a.row_step != b.row_step:
                return False
    return True


cdef Index count_chain(list steps, Index first, Index least_bytes) except -1:
    cdef const Step *head = step_in(steps[first])
    cdef const Step *step
    cdef Index k, count = 0
    while count < MAX_CHAIN:
        step = step_in(steps[first + count])
        if bytes_in(step) < least_bytes or step.kind == REDUCTION and step.reduction.op > ASUM:
            break
        if lead_of(step).rows != lead_of(head).rows or lead_of(step).dtype != lead_of(head).dtype:
            break
        for k in range(count):
            if not may_follow(step_in(steps[first + k]), step):
                return count if count > 1 else 0
        count += 1
    return count if count > 1 else 0


cdef Tape make_tape(Recorder recorder):
    cdef Tape tape = Tape.__new__(Tape)
    cdef list steps = recorder.steps + [stored_control(STOP, 0, 0)], laid = [], loops = []
    cdef bint on_gpu = recorder.device != HOST
    cdef Index first = 0, count, at = 0
    cdef int kind
    cdef Step *step
    weights, headers = collections.Counter(), []
    while first < len(steps):
        kind, count = GROUP, count_group(steps, first) if on_gpu else 0
        if not count:
            kind = CHAIN
            count = count_chain(steps, first, MAX_SHORT_BYTES if on_gpu else MIN_CPU_CHAIN_BYTES)
        unit = steps[first : first + max(count, 1)]
        first += len(unit)
        step = step_in(unit[0])
        if count:
            codes = tuple([code_of(step_in(each)) for each in unit])
            weights[codes] += HOT_WEIGHT if loops or kind == CHAIN else 1
            unit.insert(0, stored_control(kind, 0, count))
            headers.append((codes, unit[0]))
        elif step.kind == ENTER:
            loops.append((at, unit[0], first))
        elif step.kind == REPEAT:
            start, enter, opening = loops.pop()
            body = steps[opening : first - 1]
            if on_gpu and fits_one_kernel(body):
                codes = (ENTER, *[code_of(step_in(each)) for each in body])
                weights[codes] += HOT_WEIGHT + 1
                headers.append((codes, enter))
            step_in(enter).control.jump, step.control.jump = at - start, start - at
            tape.has_loops = True
        elif step.kind == CALLBACK:
            for _, enter, _ in loops:
                step_in(enter).control.calls_back = True
            tape.has_callbacks = True
        tape.launches += step.kind != STOP
        laid += unit
        at += sum(map(len, unit))
    hot = {codes for codes, weight in weights.most_common(MAX_HOT_KERNELS) if weight >= HOT_WEIGHT}
    for codes, header in headers:
        step_in(header).control.is_hot = codes in hot
    tape.steps, tape.number_bytes = b"".join(laid), recorder.number_bytes
    return tape
