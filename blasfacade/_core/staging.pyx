"""Replacing an operand by a compact temporary, and writing an output back."""

from blasfacade._arrays.operand cimport count_of
from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.cpu.backend cimport CPU
from blasfacade._backends.cuda.backend cimport CudaBackend
from blasfacade._backends.cuda.offload cimport ship
from blasfacade._backends.records cimport DENSE, FULL, Transfer, flipped
from blasfacade._core.axes cimport Axes, sort_axes


cdef str why_unusable(Operand operand):
    if operand.swapped:
        return "its bytes are swapped"
    if not is_aligned(operand):
        return "it is not aligned"
    if not has_whole_steps(operand):
        return "its strides are no multiple of its item size, so its elements are not aligned"
    return "it is a lazily negated or conjugated view"


cdef void plan_transfer(Transfer *job, Operand staged, bint inward) noexcept:
    cdef Operand origin = staged.origin
    cdef Axes axes
    cdef int axis
    job.triangle = staged.triangle if staged.storage == DENSE and staged.rows > 1 else FULL
    if is_fortran(staged):
        job.triangle = flipped(job.triangle)
    sort_axes(&axes, staged, origin, job.triangle == FULL)
    job.ndim, job.diagonal = axes.ndim, 0
    for axis in range(axes.ndim):
        job.shape[axis] = axes.shape[axis]
        job.source_strides[axis] = axes.other[axis] if inward else axes.lead[axis]
        job.target_strides[axis] = axes.lead[axis] if inward else axes.other[axis]
    job.source, job.target = (origin.data, staged.data) if inward else (staged.data, origin.data)
    job.source_swapped = origin.swapped and inward
    job.target_swapped = origin.swapped and not inward
    job.parts = 2 if origin.dtype in (COMPLEX64, COMPLEX128) else 1
    job.part_size = origin.itemsize // job.parts
    job.flip_real, job.flip_imag = origin.neg, job.parts == 2 and origin.neg != origin.conj


cdef int transfer(Backend backend, Operand staged, bint inward) except -1:
    cdef Transfer job
    plan_transfer(&job, staged, inward)
    if staged.device == staged.origin.device:
        return backend.transfer(&job)
    queue = (<CudaBackend>backend).queue
    if not inward:
        queue.synchronize()  # so that a failure leaves the caller's array whole
    return ship(queue, CPU, &job, inward)


cdef int copy_in(Backend backend, int device, Operand operand, bint fortran, bint reads) except -1:
    """`fortran` is the order of the last two axes; any before them stay the slowest."""
    cdef Index count = count_of(operand), stride = operand.itemsize
    cdef int place, axis, last = operand.ndim - 1
    if count > (<Index>1 << 58):  # only a broadcast array can be, and its bytes would overflow
        raise MemoryError(f"{operand.name} is too large to copy")
    cdef Scratch scratch = backend.scratch(count * operand.itemsize)
    operand.origin = operand.duplicate()
    operand.owner, operand.data, operand.device = scratch, scratch.data, device
    operand.swapped = operand.conj = operand.neg = False
    for place in range(operand.ndim):
        axis = last - (place ^ 1 if fortran and place < 2 and last > 0 else place)
        operand.strides[axis] = stride
        stride *= operand.shape[axis]
    return transfer(backend, operand, True) if reads and count else 0


cdef int write_back(Backend backend, Operand operand) except -1:
    """Through every temporary that it passed on the way in."""
    while operand.origin is not None and count_of(operand):
        transfer(backend, operand, False)
        origin = operand.origin
        origin.storage, origin.triangle, origin.rows = (
            operand.storage, operand.triangle, operand.rows
        )
        operand = origin
    return 0
