"""The CPU back end."""

cimport cython
cimport numpy as cnp
from cpython.pystate cimport PyThreadState

from blasfacade._backends.backend cimport VENDOR_UNFIT, Scratch
from blasfacade._backends.cpu.scipy_blas cimport (
    call_scipy,
    enter_scipy,
    largest_integer,
    leave_scipy,
    scipy_offers,
)
from blasfacade._backends.records cimport (
    DENSE,
    GENERAL,
    Index,
    Map,
    Matrix,
    Product,
    Reduction,
    Transfer,
    Update,
    View,
)
from blasfacade._backends.vendor cimport BlasCall


cdef extern from "cpu/loops/loops.h" nogil:
    void run_map(const Map *job)
    void run_reduction(const Reduction *job)
    void run_transfer(const Transfer *job)
    int run_product(const Product *job)
    int run_update(const Update *job)
    Cpu describe_cpu()
    bint map_wins(const Map *job)
    bint reduction_wins(const Reduction *job)
    bint product_wins(const Product *job)
    bint update_wins(const Update *job)

cdef extern from "Python.h" nogil:
    PyThreadState *PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState *state)

cnp.import_array()

cdef enum:
    # Jobs on fewer elements keep the GIL, because releasing it would be much of their cost.
    LONG_JOB = 1 << 13


cdef inline PyThreadState *release_gil(double elements) noexcept:
    if elements < LONG_JOB:
        return NULL
    state = PyEval_SaveThread()
    enter_scipy()
    return state


cdef inline void restore_gil(PyThreadState *state) noexcept:
    if state != NULL:
        leave_scipy()
        PyEval_RestoreThread(state)


cdef inline double elements(View v) noexcept:
    return <double>v.rows * v.cols


cdef inline bint only_loops_fit(const Matrix *a, int vendor) noexcept:
    return vendor == VENDOR_UNFIT and a.storage == DENSE and a.structure == GENERAL


@cython.final
@cython.no_gc
cdef class CpuBackend(Backend):
    cdef Scratch scratch(self, Index size):
        cdef Scratch scratch = Scratch.__new__(Scratch)
        cdef cnp.npy_intp length = size
        scratch.owner = cnp.PyArray_EMPTY(1, &length, cnp.NPY_UINT8, False)
        scratch.data = <char *>cnp.PyArray_DATA(<cnp.ndarray>scratch.owner)
        return scratch

    cdef bint offers(self, int family, int dtype) noexcept:
        return scipy_offers(family, dtype)

    cdef int call(self, const BlasCall *call) except -1:
        state = release_gil(<double>call.elements * call.batch)
        call_scipy(call)
        restore_gil(state)
        return 0

    cdef int map(self, const Map *job) except -1:
        state = release_gil(elements(job.z))
        run_map(job)
        restore_gil(state)
        return 0

    cdef int reduce(self, const Reduction *job) except -1:
        state = release_gil(elements(job.x))
        run_reduction(job)
        restore_gil(state)
        return 0

    cdef int transfer(self, const Transfer *job) except -1:
        cdef double count = 1
        cdef int axis
        for axis in range(job.ndim):
            count *= job.shape[axis]
        state = release_gil(count)
        run_transfer(job)
        restore_gil(state)
        return 0

    cdef bint prefers_own_map(self, const Map *job) noexcept:
        return map_wins(job)

    cdef bint prefers_own_reduction(self, const Reduction *job) noexcept:
        return reduction_wins(job)

    cdef bint product(self, const Product *job, int vendor) except -1:
        if not (only_loops_fit(&job.a, vendor) or product_wins(job)):
            return False
        state = release_gil(elements(job.a.cells))
        status = run_product(job)
        restore_gil(state)
        if status:
            raise MemoryError
        return True

    cdef bint update(self, const Update *job, int vendor) except -1:
        if not (only_loops_fit(&job.a, vendor) or update_wins(job)):
            return False
        state = release_gil(elements(job.a.cells))
        status = run_update(job)
        restore_gil(state)
        if status:
            raise MemoryError
        return True


cdef Cpu this_cpu() noexcept:
    return describe_cpu()


CPU = CpuBackend()
CPU.largest_integer = largest_integer()
