/* Where the loops here beat SciPy's BLAS. */
#include "internal.h"

int map_wins(const Map *job) { return job->z.rows <= 256; }

int reduction_wins(const Reduction *job) { return job->op != DOT || job->x.rows <= 256; }

static int is_small_or_skinny(const Matrix *a) {
    if (a->storage != DENSE || a->structure != GENERAL) return 0;
    return least(a->rows, a->cols) <= 8 || most(a->rows, a->cols) <= 32;
}

int product_wins(const Product *job) {
    if (job->a.storage == BAND) return job->a.cells.row_step != 1;
    return is_small_or_skinny(&job->a);
}

int update_wins(const Update *job) { return is_small_or_skinny(&job->a); }
