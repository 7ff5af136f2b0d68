cimport cython

from blasfacade._arrays.operand cimport Operand
from blasfacade._backends.backend cimport Backend
from blasfacade._backends.cuda.backend cimport CudaBackend
from blasfacade._backends.records cimport Map, Scalar, View
from blasfacade._core.settings cimport Settings


@cython.no_gc  # stated here too, or subclasses in other modules would pay for the collector
cdef class Call:
    cdef Operand first, last  # of a linked list; the first array fixes the dtype and the device
    cdef Settings settings
    cdef int dtype
    cdef Scalar alpha, beta
    cdef Operand alpha_on_gpu, beta_on_gpu
    cdef bint has_epilogue  # is there anything to do after computing?

    # Set by `begin`.
    cdef Backend backend
    cdef CudaBackend gpu  # the same object, or None on the CPU
    cdef int device

    # 1. Admit and check the arguments.
    cpdef Operand input(self, str name, array)
    cpdef Operand output(self, Operand operand)
    cpdef int take_alpha(self, str name, value, bint real=*) except -1
    cpdef int take_beta(self, str name, value, bint real=*) except -1
    cpdef int refuse_complex(self, str instead) except -1
    cpdef int same_shape(self, Operand first, Operand second) except -1
    cdef Operand join(self, Operand operand)
    cdef Operand allocate(self, str name, tuple shape, int dtype, bint fortran)
    cdef Operand read_scalar(self, str name, value, bint real, Scalar *scalar)

    # 2. Choose the back end, and make each operand that is used fit for it.
    cdef int begin(self) except -1
    cdef int begin_on_gpu(self) except -1
    cdef int settle_scalar(self, Operand operand, Scalar *scalar) except -1
    cdef int prepare(self, Operand operand, bint reads) except -1
    cdef int stage(self, Operand operand, bint fortran, bint reads, str why) except -1
    cdef int separate(self, Operand source, Operand target, bint reads_target) except -1
    cdef int pair_up(self, Operand lead, Operand other, bint reads_lead, View *views) except -1

    # 3. Compute, and finish.
    cdef void start_map(self, Map *job, int op, View z) noexcept
    cdef int submit(self, Map *job) except -1
    cdef int copy_view(self, View source, View target) except -1
    cdef int fill_zero(self, View target, int dtype) except -1
    cdef object finish(self, Operand result)
    cdef int run_epilogue(self) except -1
