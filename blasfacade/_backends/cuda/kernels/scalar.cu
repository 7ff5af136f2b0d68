// Puts a scalar in GPU memory, in the call's dtype.
#include "common.cuh"
#include "number.h"

template <class T> __global__ void convert_scalar(const Conversion job) {
    const Scalar value = job.number.data ? read_number(job.number) : job.value;
    *static_cast<T *>(job.target) = make<T>(value.re, value.im);
}
