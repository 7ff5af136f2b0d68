/* Where the loops here beat SciPy's BLAS. Beyond short jobs and those that it does badly, they are
   measured only with AVX2 and AVX-512, and other CPUs keep to SciPy. */
#include "loops/internal.h"

/* Up to this length, entering SciPy's BLAS costs more than the work. */
enum { SHORT = 256 };
/* The same for the order of a matrix, and for the rows of a band or of a thin matrix. */
enum { SMALL_ORDER = 32, FEW_DIAGONALS = 4, FEW_LINES = 8 };
/* OpenBLAS is ahead on dot and asum within the first-level cache. */
enum { CACHED_BYTES = 1 << 15 };
/* Beyond these numbers of diagonals it is level or ahead on tbsv, and on tbmv in complex128. */
enum { SOLVE_DIAGONALS = 10, TBMV_DIAGONALS = 32 };

static inline int has_wide_loops(void) { return vector_bits > 128; }

static inline int map_wins(const Map *job) { return job->z.rows <= SHORT || has_wide_loops(); }

static inline int reduction_wins(const Reduction *job) {
    if (job->op == NRM2 || job->x.rows <= SHORT) return 1;
    return has_wide_loops() && bytes_of(&job->x, job->dtype) >= CACHED_BYTES;
}

static inline int general_wins(const Matrix *a) {
    return has_wide_loops() || least(a->rows, a->cols) <= FEW_LINES ||
           most(a->rows, a->cols) <= SMALL_ORDER;
}

/* OpenBLAS has kernels for many real rows that each fill less than a register. */
static inline int has_tiny_rows(const View *a, int dtype) {
    return dtype < COMPLEX64 && a->col_step == 1 && a->cols > 1 && a->rows > SHORT &&
           a->cols * item_size(dtype) < 32 && bytes_of(a, dtype) < LARGE_BYTES;
}

static inline int solve_wins(const Matrix *a) {
    if (a->rows <= SMALL_ORDER) return 1;
    return a->storage == BAND && (a->cells.row_step != 1 || a->cells.rows <= SOLVE_DIAGONALS);
}

static inline int band_wins(const Matrix *a, int dtype) {
    if (a->cells.row_step != 1 || a->cells.rows <= FEW_DIAGONALS) return 1;
    return has_wide_loops() &&
           (a->structure != TRIANGULAR || dtype != COMPLEX128 || a->cells.rows <= TBMV_DIAGONALS);
}

HOT int product_wins(const Product *job) {
    const Matrix *a = &job->a;
    if (job->solve) return solve_wins(a);
    if (a->storage == BAND) return band_wins(a, job->dtype);
    if (a->structure == GENERAL) return general_wins(a) && !has_tiny_rows(&a->cells, job->dtype);
    /* Of these products, OpenBLAS has a kernel of its own only for real symv. */
    int is_symv = a->structure == HERMITIAN && a->storage == DENSE && job->dtype < COMPLEX64;
    return a->rows <= SMALL_ORDER || (has_wide_loops() && !is_symv);
}

HOT int update_wins(const Update *job) {
    const Matrix *a = &job->a;
    if (a->structure == GENERAL) return general_wins(a);
    if (!has_wide_loops()) return a->rows <= SMALL_ORDER;
    return job->rank == 2 || triangle_bytes(a, job->dtype) < LARGE_BYTES;
}
