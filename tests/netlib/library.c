/* A libblas.so.3 that starts Python, and hands each call to bridge.py. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <complex.h>

static PyObject *bridge;

static PyObject *or_exit(PyObject *result) {
    if (!result) {
        PyErr_Print();
        exit(1);
    }
    return result;
}

__attribute__((constructor)) static void start(void) {
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    PyConfig_SetBytesString(&config, &config.program_name, PYTHON); /* finds its environment */
    PyStatus status = Py_InitializeFromConfig(&config);
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);
    bridge = or_exit(PyImport_ImportModule("bridge"));
}

/* The widest result holds any other exactly. */
static double complex call(const char *name, void **addresses, Py_ssize_t bytes) {
    PyObject *result = or_exit(PyObject_CallMethod(bridge, "call", "sy#", name, addresses, bytes));
    Py_complex value = PyComplex_AsCComplex(result);
    Py_DECREF(result);
    return CMPLX(value.real, value.imag);
}

/* Fortran passes only addresses, 13 at most. Those that a routine lacks are never followed. */
#define ROUTINE(type, name)                                                                 \
    type name##_(void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h,    \
                 void *i, void *j, void *k, void *l, void *m) {                             \
        void *addresses[] = {a, b, c, d, e, f, g, h, i, j, k, l, m};                        \
        return call(#name, addresses, sizeof addresses);                                    \
    }

#include "routines.h" /* written by __main__.py */
