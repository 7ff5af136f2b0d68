// What the band kernels share.
#pragma once
#include "band.h"
#include "common.cuh"

template <class T> INLINE T diagonal_term(const BandProduct &job, T cell, T x) {
    if (job.diagonal == UNIT_DIAGONAL) return x;
    if (is_complex<T> && job.diagonal == REAL_DIAGONAL) return real_part(cell) * x;
    return conj_if(job.cells.conj, cell) * x;
}

// From the cell that multiplies x[j] in one element of y, to the one that multiplies x[j + 1].
INLINE Index step_along(const BandProduct &job, const BandSide &side) {
    return side.mirrored ? job.cells.row_step : job.cells.col_step - job.cells.row_step;
}
