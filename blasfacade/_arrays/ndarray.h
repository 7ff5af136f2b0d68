/* NumPy's arrays and scalars. This is C so that the commonest calls can have it inlined. */
#ifndef BLASFACADE_NDARRAY_H
#define BLASFACADE_NDARRAY_H
#include "operand.h"

#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

static const int TYPE_NUMBERS[] = {
    [FLOAT32] = NPY_FLOAT, [FLOAT64] = NPY_DOUBLE, [COMPLEX64] = NPY_CFLOAT,
    [COMPLEX128] = NPY_CDOUBLE, [INT64] = NPY_INT64,
};

/* OTHER_DTYPE for any but the four. */
HOT int blas_dtype(int type_number) {
    return type_number == NPY_DOUBLE    ? FLOAT64
           : type_number == NPY_FLOAT   ? FLOAT32
           : type_number == NPY_CDOUBLE ? COMPLEX128
           : type_number == NPY_CFLOAT  ? COMPLEX64
                                        : OTHER_DTYPE;
}

HOT void read_axes(Operand *operand, PyArrayObject *array, int ndim) {
    for (int axis = 0; axis < ndim; axis++) {
        operand->shape[axis] = PyArray_DIM(array, axis);
        operand->strides[axis] = PyArray_STRIDE(array, axis);
    }
    measure_axes(operand, operand->ndim = ndim);
}

/* Fills in and measures the memory. Any dtype but the four is left as OTHER_DTYPE. */
HOT void read_ndarray(Operand *operand) {
    PyArrayObject *array = (PyArrayObject *)operand->array;
    operand->data = PyArray_BYTES(array), operand->device = HOST;
    operand->dtype = blas_dtype(PyArray_TYPE(array)), operand->itemsize = PyArray_ITEMSIZE(array);
    operand->marks.read_only = !PyArray_ISWRITEABLE(array);
    operand->marks.swapped = PyArray_ISBYTESWAPPED(array);
    if (PyArray_NDIM(array) == 1) read_axes(operand, array, 1);
    else if (PyArray_NDIM(array) == 2) read_axes(operand, array, 2);
    else read_axes(operand, array, PyArray_NDIM(array));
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
static inline PyObject *numpy_scalar(const void *value, int dtype) {
#define MAKE(code, Name)                                                                           \
    if (dtype == code) {                                                                           \
        PyObject *made = PyArrayScalar_New(Name);                                                  \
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
    *scalar = host_scalar(0);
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
