/* Where the loops here beat SciPy's BLAS. Beyond short jobs and those that it does badly, they are
   measured only with AVX2 and AVX-512, and other CPUs keep to SciPy. */
#include "internal.h"

/* Up to this length, entering SciPy's BLAS costs more than the work. */
enum { SHORT = 256 };

int map_wins(const Map *job) { return job->z.rows <= SHORT || has_wide_loops; }

int reduction_wins(const Reduction *job) {
    if (job->op == NRM2 || job->x.rows <= SHORT) return 1;
    /* OpenBLAS is ahead on asum, and on dot within the first-level cache. */
    return has_wide_loops && job->op == DOT && bytes_of(&job->x, job->dtype) >= 1 << 15;
}

static int dense_wins(const Matrix *a) {
    if (a->storage != DENSE || a->structure != GENERAL) return 0;
    return has_wide_loops || least(a->rows, a->cols) <= 8 || most(a->rows, a->cols) <= 32;
}

int product_wins(const Product *job) {
    const Matrix *a = &job->a;
    if (a->storage != BAND) return dense_wins(a);
    /* In Fortran order each diagonal is one more stepped pass over the same cache lines. */
    return a->cells.row_step != 1 || a->cells.rows <= (job->dtype == COMPLEX128 ? 3 : 8);
}

int update_wins(const Update *job) { return dense_wins(&job->a); }
