# Giving each temporary a place in one arena, which it holds from its first step to its last.

cdef enum:
    ARRAY_UNIT = 256


@cython.final
cdef class Space:
    """It hands out the first gap that fits, in whole units."""

    cdef Index unit, top
    cdef list gaps  # [start, end], rising. The last has no end

    def __init__(self, Index unit):
        self.unit, self.gaps = unit, [[0, <Index>1 << 62]]

    cdef Index take(self, Index size) except -1:
        cdef Index i = 0, start
        size = self.unit * ceil_div(max(size, 1), self.unit)
        while self.gaps[i][1] - self.gaps[i][0] < size:
            i += 1
        start = self.gaps[i][0]
        self.gaps[i][0], self.top = start + size, max(self.top, start + size)
        if start + size == self.gaps[i][1]:
            del self.gaps[i]
        return start

    cdef int give_back(self, Index start, Index size) except -1:
        gap = [start, start + self.unit * ceil_div(max(size, 1), self.unit)]
        cdef Index i = bisect.bisect(self.gaps, gap)
        if self.gaps[i][0] == gap[1]:
            gap[1] = self.gaps.pop(i)[1]
        if i and self.gaps[i - 1][1] == start:
            self.gaps[i - 1][1] = gap[1]
        else:
            self.gaps.insert(i, gap)
        return 0


cdef dict find_lifetimes(list steps, Index first_temporary):
    """[first step, last step] by buffer. What a loop takes from before it lasts to its end."""
    cdef dict lives = {}
    cdef list loops = []  # (where it starts, the buffers that it uses)
    cdef const Step *step
    cdef Index i, buffer
    cdef int place
    for i, stored in enumerate(steps):
        step = step_in(stored)
        for place in range(count_addresses(step)):
            buffer = buffer_of(address_at(step, place)[0])
            if buffer >= first_temporary:
                lives.setdefault(buffer, [i, i])[1] = i
                for _, used in loops:
                    used.add(buffer)
        if step.kind == ENTER:
            loops.append((i, set()))
        elif step.kind == REPEAT:
            start, used = loops.pop()
            for buffer in used:
                if lives[buffer][0] <= start:
                    lives[buffer][1] = i
    return lives


cdef Index place_buffers(Recorder recorder, list made) except -1:
    """Rewrite the steps' addresses, so that only the buffers of a replay are left. Those in `made`
    become arrays. Returns the size of the arena."""
    cdef Index buffer, first_made = FIRST_ARRAY + len(recorder.residues)
    cdef Space slots = Space(SLOT_BYTES), arrays = Space(ARRAY_UNIT), space
    cdef const Step *step
    cdef int place
    homes = {buffer: origin_of(first_made + k) for k, buffer in enumerate(made)}
    homes.update(recorder.on_host)
    events, offsets = [], {}
    for buffer, (first, last) in find_lifetimes(recorder.steps, first_made).items():
        if buffer not in homes:
            events += (first, False, buffer), (last, True, buffer)
    for _, ends, buffer in sorted(events):
        size = recorder.sizes[buffer]
        space = slots if size <= SLOT_BYTES else arrays
        if ends:
            space.give_back(offsets[buffer], size)
        else:
            offsets[buffer] = space.take(size)
    if arrays.top >= <Index>1 << WINDOW_BITS - 2:
        raise MemoryError("jit: the function's temporaries are too large")
    for buffer, offset in offsets.items():
        is_slot = recorder.sizes[buffer] <= SLOT_BYTES
        homes[buffer] = origin_of(ARENA) + offset + is_slot * arrays.top

    for stored in recorder.steps:
        step = step_in(stored)
        for place in range(count_addresses(step)):
            buffer = buffer_of(address_at(step, place)[0])
            if buffer >= first_made:
                address_at(step, place)[0] += <Index>homes[buffer] - origin_of(buffer)
    return arrays.top + slots.top
