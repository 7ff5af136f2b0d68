// Puts scalars in GPU memory, in the call's dtype.
#include "items.cuh"
#include "number.h"

template <class T> __global__ void convert_scalar(const FlatTask task) {
    if (thread_number() >= task.count) return;
    const Spot spot(task.grid, thread_number());
    Conversion job = task.conversion;
    job.number.data += spot.offsets[FIRST_INPUT];
    const Scalar value = job.number.data ? read_number(job.number) : job.value;
    *moved(static_cast<T *>(job.target), spot.offsets[OUTPUT]) = make<T>(value.re, value.im);
}
