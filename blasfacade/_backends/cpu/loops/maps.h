/* Element-wise jobs. */
#pragma once

#include "tiles.h"

/* Runs a body that reads and writes GET(grid) and PUT(grid, pack) over rows x cols. */
#define EVERYWHERE(contiguous, ...)                                                                \
    for (Index j = 0; j < cols; j++) ALONG(i, rows, contiguous, __VA_ARGS__)
#define GET(grid) load(cell(grid, i, j), count)
#define PUT(grid, pack) store(cell(grid, i, j), count, pack)

INLINE void clear(Grid z, Index rows, Index cols) { EVERYWHERE(z.down == 1, PUT(z, spread(0))); }

INLINE void scale(Grid z, Factor by, Grid x, Index rows, Index cols) {
    EVERYWHERE(z.down == 1 && x.down == 1, PUT(z, times(by, GET(x))));
}

INLINE void add_scaled(Grid z, Factor by, Grid x, Index rows, Index cols) {
    EVERYWHERE(z.down == 1 && x.down == 1, PUT(z, add_times(GET(z), by, GET(x))));
}

INLINE void combine(Grid z, Factor a, Grid x, Factor b, Grid y, Index rows, Index cols) {
    EVERYWHERE(z.down == 1 && x.down == 1 && y.down == 1,
               PUT(z, add_times(times(a, GET(x)), b, GET(y))));
}

/* The last step of a product: y = alpha sums + beta y, for n numbers from `first` on. */
LOOP void deliver(const Product *job, Index first, Number *sums, Index n) {
    Grid y = from(grid(&job->y, 0), first, 0), x = {sums, 1, 0};
    Factor alpha = factor(job->alpha, 0);
    if (equals(job->beta, 0)) scale(y, alpha, x, n, 1);
    else if (equals(job->beta, 1)) add_scaled(y, alpha, x, n, 1);
    else combine(y, alpha, x, factor(job->beta, 0), y, n, 1);
}

/* x, z = h[0] x + h[2] z, h[1] x + h[3] z. */
INLINE void rotate(const Map *job, Grid z, Grid x, Index rows, Index cols) {
    Scalar sine = job->beta;
    Scalar h[4] = {job->alpha, {-sine.re, sine.im, 0, sine.real}, sine, job->alpha};
    if (PARTS == 1 && job->op == ROTM) {
        const double *param = job->param;
        if (param[0] == -2) return;
        for (int k = 0; k < 4; k++) h[k].re = param[k + 1];
        if (param[0] == 0) h[0].re = h[3].re = 1;
        else if (!(param[0] < 0)) h[1].re = -1, h[2].re = 1;
    }
    h[0].real = h[3].real = 1;
    Factor a = factor(h[0], 0), b = factor(h[2], 0), c = factor(h[1], 0), d = factor(h[3], 0);
    EVERYWHERE(z.down == 1 && x.down == 1, Pack u = GET(x), v = GET(z);
               PUT(x, add_times(times(a, u), b, v)); PUT(z, add_times(times(c, u), d, v)));
}

INLINE void copy(Grid z, Grid x, int conj, Index rows, Index cols) {
    Mask signs = conjugation(conj);
    int contiguous = z.down == 1 && x.down == 1;
    if (contiguous && !conj && rows >= 16 * WIDTH)
        for (Index j = 0; j < cols; j++)
            memmove(cell(z, 0, j), cell(x, 0, j), rows * sizeof(Number));
    else EVERYWHERE(contiguous, PUT(z, flip(GET(x), signs)));
}

INLINE void swap(Grid z, Grid x, Index rows, Index cols) {
    EVERYWHERE(z.down == 1 && x.down == 1, Pack held = GET(x); PUT(x, GET(z)); PUT(z, held));
}

/* Runs the job on its rows x cols tile at (top, left), counted after transposing if that is asked
   for. */
LOOP void map_tile(const Map *job, int transposed, Index top, Index left, Index rows, Index cols) {
#define TILE(view) from(grid(&job->view, transposed), top, left)
#define ALPHA factor(job->alpha, job->x.conj)
#define BETA factor(job->beta, job->y.conj)
    Grid z = TILE(z), x = TILE(x), y = TILE(y);
    int op = job->op;
    int has_x = op == COMBINE && !equals(job->alpha, 0);
    int has_y = (op == COMBINE || op == RESCALE) && !equals(job->beta, 0);
    if (op == AXPY) add_scaled(z, ALPHA, x, rows, cols);
    else if (op == COPY) copy(z, x, job->x.conj, rows, cols);
    else if (op == SWAP) swap(z, x, rows, cols);
    else if (op == ROTATE || op == ROTM) rotate(job, z, x, rows, cols);
    else if (op == MULTIPLY) {
        Mask x_signs = conjugation(job->x.conj), y_signs = conjugation(job->y.conj);
        EVERYWHERE(z.down == 1 && x.down == 1 && y.down == 1,
                   PUT(z, multiply(flip(GET(x), x_signs), flip(GET(y), y_signs))));
    } else if (has_x && has_y) combine(z, ALPHA, x, BETA, y, rows, cols);
    else if (has_x || has_y || op == SCALE) {
        const View *source = op != COMBINE ? &job->z : has_x ? &job->x : &job->y;
        scale(z, factor(has_y ? job->beta : job->alpha, source->conj),
              from(grid(source, transposed), top, left), rows, cols);
    } else clear(z, rows, cols);
}

LOOP void rescale_triangle(const Map *job) {
    for (Index j = 0; j < job->z.cols; j++) {
        Span span = triangle_rows(job->triangle, job->z.rows, j);
        if (PARTS == 2 && job->real_diagonal && j < job->z.rows)
            cell(grid(&job->z, 0), j, j)->part[PARTS - 1] = 0;
        map_tile(job, 0, span.first, j, span.end - span.first, 1);
    }
}

LOOP void map_matrix(const Map *job) {
    int has_x = job->op != SCALE && job->op != RESCALE;
    int has_y = job->op == COMBINE || job->op == MULTIPLY;
    int mixed = (has_x && lies_across(&job->x)) || (has_y && lies_across(&job->y));
    Tiling tiling = tiling_of(&job->z, mixed);
    EACH_TILE(tiling, i, j, rows, cols) map_tile(job, tiling.transposed, i, j, rows, cols);
}

/* A store across two cache lines costs double, so a long vector is cut where a line starts. */
INLINE Index map_head(const Map *job) {
    Index head = -(uintptr_t)job->z.data % PACK_BYTES / sizeof(Number);
    if (job->z.rows < 32 * WIDTH || !head) return 0;
    map_tile(job, 0, 0, 0, head, 1);
    return head;
}

/* Four packs at a time, since some CPUs can store two in a cycle. */
INLINE void scale_line(Grid z, Factor by, Index n) {
    Index i = 0;
    for (; z.down == 1 && i + 4 * WIDTH <= n; i += 4 * WIDTH) UNROLLED(k, 4)
        store(z.data + i + k * WIDTH, WIDTH, times(by, load(z.data + i + k * WIDTH, WIDTH)));
    scale(from(z, i, 0), by, from(z, i, 0), n - i, 1);
}

INLINE void add_line(Grid z, Factor by, Grid x, Index n) {
    Index i = 0;
    for (; z.down == 1 && x.down == 1 && i + 4 * WIDTH <= n; i += 4 * WIDTH) UNROLLED(k, 4) {
        Number *sum = z.data + i + k * WIDTH, *term = x.data + i + k * WIDTH;
        store(sum, WIDTH, add_times(load(sum, WIDTH), by, load(term, WIDTH)));
    }
    add_scaled(from(z, i, 0), by, from(x, i, 0), n - i, 1);
}

/* The commonest calls get code of their own, free of the set-up that tiles need. */
#define FOR_VECTORS(name, call)                                                                    \
    LOOP void name(const Map *job) {                                                               \
        Index head = map_head(job), n = job->z.rows - head;                                        \
        Grid z = from(grid(&job->z, 0), head, 0);                                                  \
        call;                                                                                      \
    }
#define X from(grid(&job->x, 0), head, 0)
FOR_VECTORS(scale_vector, scale_line(z, factor(job->alpha, 0), n))
FOR_VECTORS(add_vector, add_line(z, ALPHA, X, n))
FOR_VECTORS(copy_vector, copy(z, X, job->x.conj, n, 1))
FOR_VECTORS(swap_vectors, swap(z, X, n, 1))
FOR_VECTORS(rotate_vectors, rotate(job, z, X, n, 1))
#undef X

LOOP void map(const Map *job) {
    int op = job->op;
    if (op == RESCALE && equals(job->beta, 1)) return;
    if (op == RESCALE && (job->triangle != FULL || job->real_diagonal)) rescale_triangle(job);
    else if (job->z.cols > 1) map_matrix(job);
    else if (op == SCALE) scale_vector(job);
    else if (op == AXPY) add_vector(job);
    else if (op == COPY) copy_vector(job);
    else if (op == SWAP) swap_vectors(job);
    else if (op == ROTATE || op == ROTM) rotate_vectors(job);
    else map_tile(job, 0, 0, 0, job->z.rows, 1);
}
