/* NumPy arrays that start at a cache line, so that sums over them have the same bits each time. */
#ifndef BLASFACADE_ALIGNED_H
#define BLASFACADE_ALIGNED_H
#include <sys/mman.h>

#include "_arrays/ndarray.h"

static void *allocate_aligned(void *context, size_t size) {
    enum { LINE = 64, PAGE = 4096, HUGE_BYTES = 4 << 20 };
    void *data;
    if (posix_memalign(&data, size < HUGE_BYTES ? LINE : PAGE, size)) return NULL;
#ifdef MADV_HUGEPAGE
    if (size >= HUGE_BYTES) madvise(data, size, MADV_HUGEPAGE); /* as NumPy does */
#endif
    return data;
}

static void *allocate_zeros(void *context, size_t count, size_t size) { return calloc(count, size); }
static void *resize(void *context, void *data, size_t size) { return realloc(data, size); }
static void release(void *context, void *data, size_t size) { free(data); }

static PyObject *new_aligned_ndarray(int ndim, const Index *shape, int dtype, int fortran) {
    static PyDataMem_Handler aligned = {
        "blasfacade", 1, {NULL, allocate_aligned, allocate_zeros, resize, release}
    };
    static PyObject *handler;
    if (ndim == 0) return new_ndarray(ndim, shape, dtype, fortran);
    if (!handler && !(handler = PyCapsule_New(&aligned, "mem_handler", NULL))) return NULL;
    PyObject *usual = PyDataMem_SetHandler(handler), *kind, *error, *trace;
    if (!usual) return NULL;
    PyObject *array = new_ndarray(ndim, shape, dtype, fortran);
    PyErr_Fetch(&kind, &error, &trace);
    Py_XDECREF(PyDataMem_SetHandler(usual));
    Py_DECREF(usual);
    PyErr_Restore(kind, error, trace);
    return array;
}

#endif
