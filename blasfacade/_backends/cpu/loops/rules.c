/* Where the loops here beat SciPy's BLAS. Beyond short jobs and those that it does badly, they are
   measured only with AVX2 and AVX-512, and other CPUs keep to SciPy. */
#include "internal.h"

/* Up to this length, entering SciPy's BLAS costs more than the work. */
enum { SHORT = 256 };
/* OpenBLAS keeps a vector for each of up to 64 threads in 32 MiB, and crashes beyond that. */
enum { LONGEST_FOR_OPENBLAS = 30000 };

static int has_wide_loops(void) { return vector_bits > 128; }

int map_wins(const Map *job) { return job->z.rows <= SHORT || has_wide_loops(); }

int reduction_wins(const Reduction *job) {
    if (job->op == NRM2 || job->x.rows <= SHORT) return 1;
    /* OpenBLAS is ahead on dot within the first-level cache, and on asum until threads pay. */
    Index bytes = bytes_of(&job->x, job->dtype);
    if (job->op == DOT) return has_wide_loops() && bytes >= 1 << 15;
    return has_wide_loops() && bytes >= 1 << 19 && processors > 1;
}

static int dense_wins(const Matrix *a) {
    if (a->storage != DENSE || a->structure != GENERAL) return 0;
    Index shorter = least(a->rows, a->cols), longer = most(a->rows, a->cols);
    return has_wide_loops() || shorter <= 8 || longer <= 32 || longer > LONGEST_FOR_OPENBLAS;
}

/* OpenBLAS has kernels for many real rows that each fill less than a register. */
static int has_tiny_rows(const View *a, int dtype) {
    return dtype < COMPLEX64 && a->col_step == 1 && a->cols > 1 && a->rows > SHORT &&
           a->cols * item_size(dtype) < 32 && bytes_of(a, dtype) < LARGE_BYTES;
}

int product_wins(const Product *job) {
    const Matrix *a = &job->a;
    if (a->storage != BAND) return dense_wins(a) && !has_tiny_rows(&a->cells, job->dtype);
    if (a->cells.row_step != 1 || most(a->rows, a->cols) > LONGEST_FOR_OPENBLAS) return 1;
    /* OpenBLAS is ahead on wide triangular bands. */
    return a->cells.rows <= 4 ||
           (has_wide_loops() && (a->structure != TRIANGULAR || a->cells.rows <= 32));
}

int update_wins(const Update *job) { return dense_wins(&job->a); }
