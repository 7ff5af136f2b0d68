/* The steps of a blocked solve that do not fit in lanes, for one item. */
#include <stdlib.h>

#include "batch.h"

static View part_of(View v, Index top, Index left, Index rows, Index cols) {
    v.data += (top * v.row_step + left * v.col_step) * item_size(v.dtype);
    return v.rows = rows, v.cols = cols, v;
}

static void apply(int op, View z, View x, Scalar alpha) {
    Map map = {op, z.dtype, z, x, x, alpha};
    straighten(&map.z, &map.x, &map.y, &map.triangle, 0);
    run_map(&map);
}

static Complex number_in(View v, Index i) {
    const char *data = part_of(v, i, 0, 1, 1).data;
    const float *singles = (const float *)data;
    const double *doubles = (const double *)data;
    if (is_single(v.dtype)) return (Complex){singles[0], is_complex(v.dtype) ? singles[1] : 0};
    return (Complex){doubles[0], is_complex(v.dtype) ? doubles[1] : 0};
}

static void set_number(View v, Index i, Index j, Complex value) {
    StoredScalar slot;
    store_scalar(&slot, &(Scalar){value.re, value.im}, v.dtype);
    memcpy(part_of(v, i, j, 1, 1).data, &slot, item_size(v.dtype));
}

/* As LAPACK does, by the reciprocal if that is well in range. */
static void divide_column(View column, Complex by) {
    double size = fabs(by.re) + fabs(by.im), limit = is_single(column.dtype) ? 0x1p120 : 0x1p1000;
    Complex inverse = divide_any((Complex){1, 0}, by);
    if (size < limit && size > 1 / limit)
        return apply(SCALE, column, column, (Scalar){inverse.re, inverse.im, 0, by.im == 0});
    for (Index i = 0; i < column.rows; i++)
        set_number(column, i, 0, divide_any(number_in(column, i), by));
}

/* Each column is brought up to date by one product, in a compact copy that stays in the cache. */
static int factor_panel(const System *job) {
    const Scalar one = host_scalar(1);
    Index m = job->a.rows, n = job->a.cols, failed = 0;
    int dtype = job->dtype, status = 0;
    View a = compact_view(malloc(bytes_of(&job->a, dtype)), m, n, dtype);
    if (!a.data) return -1;
    apply(COPY, a, job->a, one);
    for (Index j = 0, pivot; j < n; j++) {
        View upper = part_of(a, 0, j, j, 1), lower = part_of(a, j, j, m - j, 1);
        if (j > 0) {
            Matrix done = {part_of(a, 0, 0, j, j), j, j, 0, 0, DENSE, TRIANGULAR, LOWER, 1};
            Matrix left = general_matrix(part_of(a, j, 0, m - j, j));
            status |= run_product(&(Product){dtype, done, upper, upper, one, host_scalar(0), 1});
            status |= run_product(&(Product){dtype, left, upper, lower, host_scalar(-1), one});
        }
        run_reduction(&(Reduction){IAMAX, dtype, lower, lower, .result = &pivot});
        ((int *)job->pivots.data)[j * job->pivots.row_step] = job->offset + j + pivot;
        if (pivot) apply(SWAP, part_of(a, j, 0, 1, n), part_of(a, j + pivot, 0, 1, n), one);
        Complex by = number_in(lower, 0);
        if (by.re == 0 && by.im == 0) failed = failed ? failed : job->offset + j + 1;
        else if (j + 1 < m) divide_column(part_of(lower, 1, 0, m - j - 1, 1), by);
    }
    if (!status) apply(COPY, job->a, a, one);
    if (job->info && !(job->offset && *job->info)) *job->info = failed;
    free(a.data);
    return status;
}

static void fill_with_nan(View b, int triangle) {
    if (lies_by_rows(&b)) b = transposed(b), triangle = flipped(triangle);
    for (Index j = 0; j < b.cols; j++) {
        Index end = triangle == UPPER ? least(j + 1, b.rows) : b.rows;
        for (Index i = triangle == LOWER ? j : 0; i < end; i++)
            set_number(b, i, j, (Complex){NAN, NAN});
    }
}

/* Columns that lie apart take all their swaps a few at a time, while they are in the cache. */
enum { SWAP_COLUMNS = 8 };

HOT void permute_sized(const System *job, const Index size) {
    const View b = job->b;
    Index count = job->pivots.rows, width = lies_by_rows(&b) ? b.cols : SWAP_COLUMNS;
    for (Index left = 0; left < b.cols; left += width)
        for (Index turn = 0, cols = least(width, b.cols - left); turn < count; turn++) {
            Index i = job->backwards ? count - 1 - turn : turn;
            Index pivot = ((const int *)job->pivots.data)[i * job->pivots.row_step];
            if (pivot < 0 || pivot >= b.rows) continue; /* another thread has written to it */
            char *one = b.data + ((job->offset + i) * b.row_step + left * b.col_step) * size;
            char *other = b.data + (pivot * b.row_step + left * b.col_step) * size;
            char held[2][16];
#define TRADE(at, bytes)                                                                           \
    memcpy(held[0], one + (at), bytes), memcpy(held[1], other + (at), bytes),                      \
        memcpy(one + (at), held[1], bytes), memcpy(other + (at), held[0], bytes)
            Index j = 0;
            for (; b.col_step == 1 && (cols - j) * size >= 16; j += 16 / size) TRADE(j * size, 16);
            for (; j < cols; j++) TRADE(j * b.col_step * size, size);
        }
}

static void permute(const System *job) {
    for (Index i = 0; i < job->pivots.rows; i++) {
        Index pivot = ((const int *)job->pivots.data)[i * job->pivots.row_step];
        if (pivot < 0 || pivot >= job->b.rows) return fill_with_nan(job->b, FULL);
    }
    if (item_size(job->dtype) == 4) permute_sized(job, 4);
    else if (item_size(job->dtype) == 8) permute_sized(job, 8);
    else permute_sized(job, 16);
}

int run_system_step(const System *job) {
    if (job->op == LU) return factor_panel(job);
    if (job->op == PERMUTE) permute(job);
    else if (*job->info) fill_with_nan(job->b, job->triangle);
    return 0;
}
