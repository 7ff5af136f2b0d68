/* Questions about how a view lies in memory, and other ways to state the same one. */
#ifndef BLASFACADE_LAYOUT_H
#define BLASFACADE_LAYOUT_H
#include "dtypes.h"

static inline Index least(Index a, Index b) { return a < b ? a : b; }
static inline Index most(Index a, Index b) { return a > b ? a : b; }
static inline Index magnitude(Index value) { return value < 0 ? -value : value; }
static inline Index ceil_div(Index count, Index unit) { return (count + unit - 1) / unit; }

static inline int flipped(int triangle) {
    return triangle == FULL ? FULL : UPPER + LOWER - triangle;
}

/* For the same reason as `set_scalar`. */
HOT void set_view(View *to, View from) {
    to->data = from.data, to->rows = from.rows, to->cols = from.cols, to->conj = from.conj;
    to->row_step = from.row_step, to->col_step = from.col_step, to->dtype = from.dtype;
}

HOT View transposed(View v) {
    return (View){v.data, v.cols, v.rows, v.col_step, v.row_step, v.conj, v.dtype};
}

static inline View compact_view(char *data, Index rows, Index cols, int dtype) {
    return (View){data, rows, cols, 1, rows, 0, dtype};
}

static inline View adjoint(View v) { return v.conj ^= is_complex(v.dtype), transposed(v); }

static inline View block_of(View v, Index top, Index left, Index rows, Index cols) {
    v.data += (top * v.row_step + left * v.col_step) * item_size(v.dtype);
    return v.rows = rows, v.cols = cols, v;
}

static inline Matrix general_matrix(View cells) {
    return (Matrix){cells, cells.rows, cells.cols, 0, 0, DENSE, GENERAL, FULL, 0, 0};
}

/* Whether memory is best walked along its rows, as in C order, rather than down its columns. */
static inline int lies_by_rows(const View *v) {
    if (v->rows == 1 || v->cols == 1) return v->cols > 1;
    return magnitude(v->col_step) < magnitude(v->row_step);
}

/* Whether a walk down its columns would leave part of each cache line for later columns. */
static inline int lies_across(const View *v) { return v->col_step && lies_by_rows(v); }

/* Whether it is a block of a matrix in Fortran order, which is what BLAS takes. */
HOT int is_column_major(View v) {
    return (v.rows == 1 || v.row_step == 1) && (v.cols == 1 || v.col_step >= v.rows);
}

static inline int is_block(View v) { return is_column_major(v) || is_column_major(transposed(v)); }

static inline int is_one_run(const View *v) { return v->col_step == v->rows * v->row_step; }

static inline void reverse_rows(View *v) {
    v->data += (v->rows - 1) * v->row_step * item_size(v->dtype);
    v->row_step = -v->row_step;
}

/* Restates up to three views of one shape so that `lead` runs forwards and fastest down its
   columns, and all are one column if they can be. With `keep_order` no vector is reversed. */
static APART void straighten_any(View *lead, View *x, View *y, int *triangle, int keep_order) {
    if (lead->cols > 1) {
        if (lead->rows == 1 || lies_across(lead)) {
            set_view(lead, transposed(*lead));
            if (x != y) set_view(x, transposed(*x));
            set_view(y, transposed(*y));
            *triangle = flipped(*triangle);
        }
        if (*triangle == FULL && is_one_run(lead) && is_one_run(x) && is_one_run(y)) {
            lead->rows = x->rows = y->rows = lead->rows * lead->cols;
            lead->cols = x->cols = y->cols = 1;
        }
    }
    if (lead->row_step >= 0 || *triangle != FULL || keep_order) return;
    reverse_rows(lead), reverse_rows(y);
    if (x != y) reverse_rows(x);
}

HOT void straighten(View *lead, View *x, View *y, int *triangle, int keep_order) {
    if (lead->cols > 1 || lead->row_step < 0) straighten_any(lead, x, y, triangle, keep_order);
}

#endif
