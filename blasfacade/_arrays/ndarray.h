/* NumPy's arrays and scalars. This is C so that the commonest calls can have it inlined. */
#ifndef BLASFACADE_NDARRAY_H
#define BLASFACADE_NDARRAY_H
#include "operand.h"

#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

static const int TYPE_NUMBERS[] = {
    [FLOAT32] = NPY_FLOAT, [FLOAT64] = NPY_DOUBLE, [COMPLEX64] = NPY_CFLOAT,
    [COMPLEX128] = NPY_CDOUBLE, [INT64] = NPY_INT64, [INT32] = NPY_INT32, [INT16] = NPY_INT16,
    [INT8] = NPY_INT8, [UINT64] = NPY_UINT64, [UINT32] = NPY_UINT32, [UINT16] = NPY_UINT16,
    [UINT8] = NPY_UINT8, [BOOL] = NPY_BOOL, [FLOAT16] = NPY_HALF,
};

/* OTHER_DTYPE for any but the four. */
HOT int blas_dtype(int type_number) {
    static const char DTYPE_OF[] = {FLOAT32, FLOAT64, OTHER_DTYPE, COMPLEX64, COMPLEX128};
    _Static_assert(NPY_DOUBLE == NPY_FLOAT + 1 && NPY_CDOUBLE == NPY_FLOAT + 4, "NumPy's order");
    unsigned place = type_number - NPY_FLOAT;
    return place < sizeof DTYPE_OF ? DTYPE_OF[place] : OTHER_DTYPE;
}

/* Fills in the memory. Any dtype but the four is left as OTHER_DTYPE. */
HOT void read_ndarray(Operand *operand, int ndim) {
    PyArrayObject *array = (PyArrayObject *)operand->array;
    const npy_intp *shape = PyArray_DIMS(array), *strides = PyArray_STRIDES(array);
    operand->marks = (Marks){!PyArray_ISWRITEABLE(array)};
    operand->data = PyArray_BYTES(array), operand->device = HOST, operand->ndim = ndim;
    operand->dtype = blas_dtype(PyArray_TYPE(array)), operand->itemsize = PyArray_ITEMSIZE(array);
    for (int axis = 0; axis < ndim; axis++)
        operand->shape[axis] = shape[axis], operand->strides[axis] = strides[axis];
}

/* Reads and measures a vector or a matrix of NumPy's own class, or returns 0. */
HOT int read_plain_ndarray(Operand *operand) {
    PyArrayObject *array = (PyArrayObject *)operand->array;
    if (!PyArray_CheckExact(array) || !PyArray_ISBEHAVED_RO(array)) return 0;
    if (blas_dtype(PyArray_TYPE(array)) == OTHER_DTYPE) return 0;
    if (PyArray_NDIM(array) == 1) read_ndarray(operand, 1), operand->count = operand->shape[0];
    else if (PyArray_NDIM(array) != 2) return 0;
    else read_ndarray(operand, 2), operand->count = operand->shape[0] * operand->shape[1];
    operand->low = (Index)operand->data;
    operand->high = operand->low + operand->count * operand->itemsize;
    if (!PyArray_ISONESEGMENT(array)) measure(operand);
    return 1;
}

static inline PyObject *new_ndarray(int ndim, const Index *shape, int dtype, int fortran) {
    return PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(TYPE_NUMBERS[dtype]), ndim,
                                (const npy_intp *)shape, NULL, NULL, fortran, NULL);
}

/* An array at an operand's addresses, with any dtype of its size. It keeps nothing alive. */
static inline PyObject *ndarray_over(const Operand *operand, char *data, PyArray_Descr *dtype) {
    Py_INCREF(dtype);
    return PyArray_NewFromDescr(&PyArray_Type, dtype, operand->ndim, (npy_intp *)operand->shape,
                                (npy_intp *)operand->strides, data, NPY_ARRAY_WRITEABLE, NULL);
}

#define EACH_SCALAR_TYPE(DO)                                                                       \
    DO(FLOAT64, Double) DO(FLOAT32, Float) DO(COMPLEX128, CDouble) DO(COMPLEX64, CFloat)

/* Of one of the four dtypes. */
HOT PyObject *numpy_scalar(const void *value, int dtype) {
#define MAKE(code, Name)                                                                           \
    if (dtype == code) {                                                                           \
        PyObject *made = PyObject_New(PyObject, &Py##Name##ArrType_Type);                          \
        if (made) memcpy(&PyArrayScalar_VAL(made, Name), value, item_size(code));                  \
        return made;                                                                               \
    }
    EACH_SCALAR_TYPE(MAKE)
    __builtin_unreachable();
}

/* Reads Python's own numbers, and the scalars that `numpy_scalar` makes. 0 for anything else. */
HOT int read_common_number(PyObject *value, Scalar *scalar) {
    PyTypeObject *type = Py_TYPE(value);
    int overflow = 0;
    scalar->im = 0, scalar->device = NULL, scalar->real = 1;
    if (type == &PyFloat_Type) return scalar->re = PyFloat_AS_DOUBLE(value), 1;
    if (type == &PyLong_Type)
        return scalar->re = PyLong_AsLongAndOverflow(value, &overflow), !overflow;
    if (type == &PyDoubleArrType_Type) return scalar->re = PyArrayScalar_VAL(value, Double), 1;
    if (type == &PyFloatArrType_Type) return scalar->re = PyArrayScalar_VAL(value, Float), 1;
    scalar->real = 0;
    if (type == &PyComplex_Type || type == &PyCDoubleArrType_Type) {
        Py_complex parts = ((PyComplexObject *)value)->cval;
        return scalar->re = parts.real, scalar->im = parts.imag, 1;
    }
    if (type != &PyCFloatArrType_Type) return 0;
    const float *parts = (const float *)&PyArrayScalar_VAL(value, CFloat);
    return scalar->re = parts[0], scalar->im = parts[1], 1;
}

#endif
