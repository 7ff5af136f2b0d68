/* Where the loops here beat SciPy's BLAS. Beyond short jobs and those that it does badly, they are
   measured only with AVX2 and AVX-512, and other CPUs keep to SciPy. */
#include "loops/skinny.h"

/* Up to this length, entering SciPy's BLAS costs more than the work. */
enum { SHORT = 256 };
/* The same for the order of a matrix, and for the rows of a band or of a thin matrix. */
enum { SMALL_ORDER = 32, FEW_DIAGONALS = 4, FEW_LINES = 8 };
/* OpenBLAS is ahead on dot and asum within the first-level cache. */
enum { CACHED_BYTES = 1 << 15 };
/* Beyond these numbers of diagonals it is level or ahead on tbsv, and on tbmv in complex128. */
enum { SOLVE_DIAGONALS = 48, TBMV_DIAGONALS = 32 };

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
           a->cols * item_size(dtype) < 32 && bytes_of(a, dtype) < 2 * LARGE_BYTES;
}

static inline int solve_wins(const Matrix *a, int dtype) {
    if (a->rows <= SMALL_ORDER) return 1;
    if (a->storage != BAND)
        return has_wide_loops() && processors > 1 && triangle_bytes(a, dtype) >= SHARED_SOLVE_BYTES;
    if (a->cells.rows == 1 && !is_complex(dtype)) return 0; /* no row waits for another */
    return a->cells.row_step != 1 ||
           a->cells.rows <= (has_wide_loops() ? SOLVE_DIAGONALS : FEW_DIAGONALS);
}

static inline int band_wins(const Matrix *a, int dtype) {
    if (a->cells.row_step != 1 || a->cells.rows <= FEW_DIAGONALS) return 1;
    return has_wide_loops() &&
           (a->structure != TRIANGULAR || dtype != COMPLEX128 || a->cells.rows <= TBMV_DIAGONALS);
}

HOT int product_wins(const Product *job) {
    const Matrix *a = &job->a;
    if (job->solve) return solve_wins(a, job->dtype);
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

/* Level 3. OpenBLAS copies its operands into panels, which only a long use repays, and it never
   shares out the inner size. Where arithmetic is the limit, its kernels are ahead. */

/* The small sizes up to which memory is the limit. In a general product, OpenBLAS is level from
   FEW_REAL_VECTORS on. */
enum { NARROW = 16, FEW_REAL_VECTORS = 12 };
/* Bytes of the largest operand from which our set-up is repaid: soon, or else late. */
enum { SOON_BYTES = 1 << 15, LATE_BYTES = 1 << 19 };
/* Up to so many terms, OpenBLAS has kernels for real products, on one thread and with no copies. */
enum { SMALL_PRODUCT_TERMS = 1000000 };
/* While a large output is in the cache, one more pass over it costs little. */
enum { UNCACHED_OUTPUT_BYTES = 1 << 22 };

/* This spares the smallest calls the other tests. */
HOT int is_tiny(const View *y, Index depth) { return (y->rows | y->cols | depth) < MAX_SKINNY; }

static inline int repays_set_up(const View *y, Index depth, int triangle) {
    Index narrow = least(y->rows, y->cols), wide = most(y->rows, y->cols);
    Index middle = least(most(narrow, depth), wide), longest = most(wide, depth);
    double bytes = (double)middle * longest * item_size(y->dtype);
    if (is_complex(y->dtype) || triangle != FULL)
        return bytes >= (middle <= NARROW ? SOON_BYTES : LATE_BYTES);
    return bytes >= LATE_BYTES &&
           (processors > 1 || (double)narrow * wide * depth > SMALL_PRODUCT_TERMS);
}

/* For `triangle` of y = a x + beta y, with `rank` such products. The transpose of x will do. */
static APART int skinny_wins(const View *y, const View *a, const View *x, const Scalar *beta,
                             int triangle, int rank) {
    Index narrow = least(y->rows, y->cols), wide = most(y->rows, y->cols), depth = a->cols;
    int is_real = !is_complex(y->dtype);
    if (!has_wide_loops() || !repays_set_up(y, depth, triangle)) return 0;
    if (depth > MAX_SKINNY) {
        if (wide <= MAX_VECTORS) return narrow <= NARROW || is_real || processors > 1;
        return narrow <= (is_real ? FEW_REAL_VECTORS : NARROW) &&
               has_contiguous_lines(y->rows < y->cols ? x : a);
    }
    /* Any other beta costs OpenBLAS a pass of its own. */
    int is_level = !is_real && is_host(beta, 1);
    if (narrow <= MAX_VECTORS)
        return triangle == FULL && !(is_level && narrow > NARROW) &&
               (depth <= MAX_VECTORS || narrow <= FEW_REAL_VECTORS);
    return depth * rank <= (is_level ? NARROW / 4 : NARROW) &&
           bytes_of(y, y->dtype) >> (triangle != FULL) >= UNCACHED_OUTPUT_BYTES &&
           has_contiguous_lines(y);
}

static inline int small_square_wins(const Product *job) {
    Index order = job->a.rows, bytes = bytes_of(&job->y, job->dtype);
    if (job->solve) return 2 * job->y.cols >= order && bytes >= order * CACHE_LINE;
    if (job->a.structure != TRIANGULAR) return order <= MAX_VECTORS && bytes >= LARGE_BYTES;
    if (order <= NARROW) return bytes >= SOON_BYTES;
    return order <= MAX_VECTORS && is_complex(job->dtype) && bytes >= LATE_BYTES;
}

/* The diagonal blocks go a vector at a time, so they must be a small part. */
static inline int large_square_wins(const Product *job) {
    Index vectors = job->y.cols;
    return vectors <= (is_complex(job->dtype) ? NARROW : MAX_VECTORS) &&
           job->a.rows >= 2 * (MAX_SKINNY + vectors * vectors) &&
           has_contiguous_lines(&job->a.cells);
}

HOT int matrix_product_wins(const Product *job) {
    const Matrix *a = &job->a;
    if (a->structure == GENERAL)
        return !is_tiny(&job->y, a->cols) &&
               skinny_wins(&job->y, &a->cells, &job->x, &job->beta, FULL, 1);
    if (!has_wide_loops()) return 0;
    if (job->y.cols == 1) return 1;
    return a->rows <= MAX_SKINNY ? small_square_wins(job) : large_square_wins(job);
}

HOT int matrix_update_wins(const Update *job) {
    const Matrix *a = &job->a;
    return !is_tiny(&a->cells, job->x.cols) &&
           skinny_wins(&a->cells, &job->x, &job->y, &job->beta, a->triangle, job->rank);
}
