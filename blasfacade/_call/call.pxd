cimport cython
from cpython.object cimport PyObject

from blasfacade._arrays.libraries cimport Operand
from blasfacade._backends.backend cimport Backend
from blasfacade._jobs.records cimport ROLES, Index, Job, Scalar, View

# As the caller passed it: a borrowed reference.
ctypedef PyObject *Argument

cdef enum:
    MAX_OPERANDS = 24  # an LSTM layer has the most


@cython.final
@cython.no_gc
cdef class Call:
    cdef Operand *next  # the first of `operands` that is free
    cdef int dtype  # to compute in. The first operand fixes the device, and this unless it is named
    cdef Argument named_dtype
    cdef unsigned dtypes  # a bit for each that the next operand may have
    cdef const void *variant  # of the routine, or NULL
    cdef Scalar alpha, beta
    cdef const Operand *subjects[ROLES]  # whose views the job being submitted holds
    cdef object made  # the latest new output

    # The rest keeps its first value unless `is_eventful` is set, as it is not in a plain call.
    cdef bint is_eventful, is_batched
    cdef Operand *alpha_array  # a factor that is not read on the host
    cdef Operand *beta_array
    cdef PyObject *checked_library
    cdef list kept  # alive until the call ends
    cdef bint allow_copies, vendor_only, tf32
    cdef tuple monitors
    cdef list routes
    cdef Backend backend
    cdef int device

    cdef Operand operands[MAX_OPERANDS]


cdef inline int count_operands(Call call) noexcept:
    return call.next - call.operands


cdef Py_ssize_t settings_alive, recordings_alive  # while there are none, a call need not look
cdef Backend backend_on(int device)

# The steps of a call, in order, for `nn` and `jit`.
cdef Operand *describe(Call call, name, Argument array) except NULL
cdef Operand *admit(Call call, name, Argument array) except NULL
cdef Operand *as_output(Operand *operand) except NULL
cdef Operand *allocate(Call call, name, int ndim, const Index *shape, int dtype,
                       bint fortran) except NULL
cdef int require_same_shape(const Operand *first, const Operand *second) except -1
cdef int take_alpha(Call call, name, Argument value, bint real) except -1
cdef Scalar fetch_scalar(Call call, name, Argument value, bint real) except *
cdef Backend backend_of(const Operand *operand)
cdef int begin(Call call) except -1
cdef int keep(Call call, anything) except -1
cdef int prepare(Call call, Operand *operand, bint reads) except -1
cdef int stage(Call call, Operand *operand, bint fortran, bint reads, str why) except -1
cdef int separate(Call call, Operand *source, Operand *target, bint reads_target) except -1
cdef bint overlap(const Operand *first, const Operand *second) except -1
cdef bint overlaps_itself(const Operand *operand) except -1
cdef bint same_elements(const Operand *first, const Operand *second) noexcept
cdef int submit(Call call, Job *job) except -1
cdef int fill_zero(Call call, View target) except -1
cdef object finish(Call call, const Operand *result)
