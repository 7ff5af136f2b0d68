"""The CPU back end's face to Python. cpu.h lists the C files that do the work."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer

from blasfacade._backends.backend cimport Backend, Route, Scratch, Tape
from blasfacade._backends.vendor.vendor cimport BLAS_TABLE, FAMILIES
from blasfacade._jit.tape cimport CALLBACK, STOP, Step
from blasfacade._jobs.records cimport BLAS_DTYPES, CUSTOM, Index, Job

import os
import sys

from scipy.linalg.cython_blas import __pyx_capi__ as capsules


cdef extern from "_backends/cpu/cpu.h" nogil:
    void route_on_cpu(const Job *job, bint vendor_only, Route *route)
    int run_on_cpu(const Job *job, bint vendor_only, Route *route)
    bint is_long(const Job *job)
    void *scipy_functions[FAMILIES][BLAS_DTYPES]
    void start_scipy(bint has_wide_integers)
    void pass_in()
    void pass_out()
    int guard_forks()
    void find_pool(const char *module)
    Cpu describe_cpu()


cdef extern from "_jit/cpu/replay.h" nogil:
    Index replay_on_cpu(const char *steps, Index start, const Index *shifts)


cdef int refuse_for_memory() except -1:
    raise MemoryError


cdef int run_at_length(const Job *job, bint vendor_only, Route *route) except -1:
    if job.kind == CUSTOM:
        return job.custom.on_cpu(job.custom.record)
    with nogil:
        pass_in()
        status = run_on_cpu(job, vendor_only, route)
        pass_out()
    return status and refuse_for_memory()


@cython.final
@cython.no_gc
cdef class CpuBackend(Backend):
    cdef int route(self, const Job *job, bint vendor_only, Route *route) except -1:
        route_on_cpu(job, vendor_only, route)
        return 0

    cdef int run(self, const Job *job, bint vendor_only, Route *route) except -1:
        if is_long(job):
            return run_at_length(job, vendor_only, route)
        return run_on_cpu(job, vendor_only, route) and refuse_for_memory()

    cdef Index replay(self, Tape tape, Index start, const Index *shifts) except -1:
        cdef const char *steps = tape.steps
        while (<const Step *>(steps + start)).kind not in (CALLBACK, STOP):
            PyErr_CheckSignals()
            with nogil:
                pass_in()
                start = replay_on_cpu(steps, start, shifts)
                pass_out()
            if start < 0:
                refuse_for_memory()
        return start

    cdef Scratch scratch(self, Index size):
        cdef Scratch scratch = Scratch.__new__(Scratch)
        scratch.owner = cnp.PyArray_EMPTY(1, <cnp.npy_intp *>&size, cnp.NPY_UINT8, False)
        scratch.data = <char *>cnp.PyArray_DATA(<cnp.ndarray>scratch.owner)
        return scratch


cdef Cpu this_cpu() noexcept:
    return describe_cpu()


cdef int find_scipy() except -1:
    cdef int family, dtype
    for family in range(FAMILIES):
        for dtype in range(BLAS_DTYPES):
            name = BLAS_TABLE[family].names[dtype]
            if name != NULL and name.decode() in capsules:
                capsule = capsules[name.decode()]
                scipy_functions[family][dtype] = PyCapsule_GetPointer(
                    capsule, PyCapsule_GetName(capsule)
                )
    # A capsule's name is its C prototype, which shows whether SciPy was built with 64-bit integers.
    start_scipy(b"(int *" not in <bytes>PyCapsule_GetName(capsules["daxpy"]))
    if guard_forks():
        raise MemoryError
    return 0


cdef int find_pools() except -1:
    for name in ("scipy.linalg.cython_blas", "numpy._core._multiarray_umath"):
        path = os.fsencode(getattr(sys.modules.get(name), "__file__", ""))
        if path:
            find_pool(path)
    return 0


cnp.import_array()
find_scipy()
find_pools()
CPU = CpuBackend()
