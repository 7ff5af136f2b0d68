from blasfacade._arrays.operand cimport HOST, Operand
from blasfacade._backends.backend cimport Backend
from blasfacade._backends.records cimport COMPLEX64, COMPLEX128, Index, magnitude


cdef str why_unusable(Operand operand)
cdef int copy_in(Backend backend, int device, Operand operand, bint fortran, bint reads) except -1
cdef int write_back(Backend backend, Operand operand) except -1


cdef inline bint is_aligned(Operand operand) noexcept:
    cdef Index alignment = operand.itemsize
    # A GPU loads a complex number whole; a CPU is content with aligned parts.
    if operand.device == HOST and operand.dtype in (COMPLEX64, COMPLEX128):
        alignment >>= 1
    return <Index>operand.data & (alignment - 1) == 0


cdef inline bint has_whole_steps(Operand operand) noexcept:
    cdef int axis
    for axis in range(operand.ndim):
        if operand.strides[axis] & (operand.itemsize - 1) and operand.shape[axis] > 1:
            return False
    return True


cdef inline bint is_usable(Operand operand) noexcept:
    """Can it be handed to a back end as it lies?"""
    if operand.swapped or operand.neg or operand.conj and operand.is_output:
        return False
    return is_aligned(operand) and has_whole_steps(operand)


cdef inline bint is_fortran(Operand operand) noexcept:
    """Do its last two axes lie nearer to Fortran order than to C order?"""
    cdef int last = operand.ndim - 1
    return last > 0 and 0 < magnitude(operand.strides[last - 1]) < magnitude(operand.strides[last])
