/* The jobs that a call hands to a back end. Plain C, shared by Cython, the CPU loops and the
   CUDA kernels. In every job the data is aligned and in native byte order, no size is zero, steps
   count elements, and an output overlaps neither itself nor an input unless a comment allows it. */
#ifndef BLASFACADE_RECORDS_H
#define BLASFACADE_RECORDS_H

typedef long long Index;

/* Jobs compute in the first four, and may store their views in the 16-bit floats too. The others
   are for scalars, indices and labels. */
enum {
    FLOAT32, FLOAT64, COMPLEX64, COMPLEX128, INT64, INT32, INT16, INT8, UINT64, UINT32, UINT16,
    UINT8, BOOL, FLOAT16, BFLOAT16, OTHER_DTYPE
};
enum { BLAS_DTYPES = COMPLEX128 + 1 };
enum { HALVES = 1 << FLOAT16 | 1 << BFLOAT16, FLOATING = HALVES | ((1 << BLAS_DTYPES) - 1) };
enum { FULL, UPPER, LOWER };

/* Element (i, j) is at data + i * row_step + j * col_step. Steps may be negative, and zero in an
   input; that of an axis of length 1 means nothing. A vector is one column. An input with `conj`
   set stands for the conjugates of its data. Real data never has it, nor does an output, unless
   the back end had it staged so. `dtype` is how the elements are stored; the job's own is what it
   computes in. If they differ, the job is mixed: elements are converted as they are read, and each
   result is rounded once, to nearest even. No imaginary part is dropped either way. These may be
   mixed: COPY, SWAP, the maps whose y is z and that have no triangle, reductions other than DSDOT
   and SDSDOT, and products and rank 1 updates of a whole GENERAL DENSE matrix. */
typedef struct {
    char *data;
    Index rows, cols, row_step, col_step;
    int conj, dtype;
} View;

/* On the host, `re` and `im` already rounded to the job's precision. If `device` is set, the value
   is there instead, in the job's dtype and the back end's memory; on a CPU, only if a batch
   moves it. `real` promises that there is no imaginary part. */
typedef struct {
    double re, im;
    const void *device;
    int real;
} Scalar;

/* Element by element, on views of one shape. x or y may be the very same view as z. A `real`
   factor scales the two parts of a complex number separately. */
enum {
    COPY,     /* z = x, bit for bit if they have one dtype that the job's can hold */
    SCALE,    /* z = alpha z, multiplying even by zero */
    RESCALE,  /* z = beta z in `triangle`; z is not read if beta is 0, nor touched if it is 1 */
    AXPY,     /* z = alpha x + z */
    COMBINE,  /* z = alpha x + beta y; a term whose factor is 0 is not read */
    MULTIPLY, /* z = x y */
    SWAP,     /* x and z trade places */
    ROTATE,   /* x, z = alpha x + beta z, alpha z - conj(beta) x; alpha is real */
    ROTM      /* x, z = the modified rotation `param` of them; real dtypes only */
};
typedef struct {
    int op, dtype;
    View z, x, y;
    Scalar alpha, beta;
    int triangle, real_diagonal; /* RESCALE only; the second zeroes the diagonal's imaginary part */
    double param[5];             /* ROTM only: BLAS's five numbers, unless they are at */
    const void *device_param;    /* this address, in the job's dtype */
} Map;

/* `result` is in the back end's memory, and overlaps no input. */
enum {
    DOT,       /* sum of x y, in the job's dtype */
    NRM2,      /* in the real dtype; NaN wins over infinity */
    ASUM,      /* in the real dtype */
    IAMAX,     /* vectors only; an Index from 0: the first NaN, else the first of equals */
    IAMIN,
    DSDOT,     /* float32 only: sum of x y as a double */
    SDSDOT,    /* float32 only: addend + that, as a float */
    NOT_FINITE /* sets an int to 1 if `triangle` of x holds NaN or infinity, else leaves it */
};
typedef struct {
    int op, dtype;
    View x, y;
    Scalar addend;
    int triangle;
    void *result;
} Reduction;

/* A matrix A of rows x cols, and how `cells` stores it.
   DENSE:  cells(i, j) is A(i, j).
   BAND:   cells(ku + i - j, j) is A(i, j). With a triangle, kl or ku is 0. The band may be wider
           than the matrix.
   PACKED: cells is a vector that holds the triangle column by column.
   HERMITIAN means symmetric for real dtypes, and SYMMETRIC is for complex dense matrices alone.
   Only `triangle` of A may be touched. */
enum { DENSE, BAND, PACKED };
enum { GENERAL, HERMITIAN, TRIANGULAR, SYMMETRIC };
typedef struct {
    View cells;
    Index rows, cols, kl, ku;
    int storage, structure, triangle, unit_diagonal;
    int transposed; /* the job uses the transpose of A; never set when DENSE or HERMITIAN */
} Matrix;

/* y = alpha A x + beta y, where y is not read if beta is 0. A host alpha is never 0.
   For a TRIANGULAR matrix, y = alpha A y: x is the same view as y, and beta is 0.
   If A is DENSE, x and y may have several columns, and only then may a TRIANGULAR alpha not be 1.
   A product from the right is given as its transpose. */
typedef struct {
    int dtype;
    Matrix a;
    View x, y;
    Scalar alpha, beta;
    int solve; /* TRIANGULAR only: inverse(A) takes the place of A */
} Product;

/* GENERAL:              A = beta A + alpha x transpose(y), in all of A or in its `triangle`.
   HERMITIAN and rank 1: A = beta A + alpha x adjoint(x), with a real alpha; y is the same as x.
   HERMITIAN and rank 2: A = beta A + alpha x adjoint(y) + conj(alpha) y adjoint(x).
   SYMMETRIC is like those two, without any conjugation. Only for a DENSE triangle may x and y have
   several columns, or beta not be 1. The Hermitian ones zero the diagonal's imaginary part. An
   alpha of 0, which can only come from the device, adds nothing. */
typedef struct {
    int dtype, rank;
    Matrix a;
    View x, y;
    Scalar alpha, beta;
} Update;

/* The one job for data that breaks the rules above: a copy between arrays of any rank and
   alignment, with strides in bytes. An element is `parts` numbers of `part_size` (2, 4 or 8) bytes.
   Signs are flipped, and bytes reversed, on each number's bits, so NaN payloads survive. */
enum { MAX_AXES = 64 };
enum { WITHIN, UPLOAD, DOWNLOAD }; /* between the host and a GPU, whose side is then compact */
typedef struct {
    const char *source;
    char *target;
    int direction;
    int ndim, parts, part_size; /* ndim is at least 1; the last axis is the best to run along */
    int source_swapped, target_swapped, flip_real, flip_imag;
    int triangle; /* of the last two axes: UPPER copies where i - j <= diagonal, LOWER where >= */
    Index diagonal;
    Index shape[MAX_AXES], source_strides[MAX_AXES], target_strides[MAX_AXES];
} Transfer;

/* The kind of a number in memory is its dtype, with any of these. */
enum { DTYPE_BITS = 15, CONJUGATED = 16, NEGATED = 32, SWAPPED = 64, UNALIGNED = 128 };

/* A number's bits, in native byte order. Only a complex one has a second part. */
typedef struct { unsigned long long first, second; } RawNumber;

/* One number from up to three, a, b and c, of any kinds. Only the first three ops have batches. */
enum {
    ASSIGN,  /* a */
    GATHER,  /* the number that lies b strides after a */
    SCATTER, /* a, stored b strides after the result */
    IMAGINARY, ABSOLUTE,
    PLUS, MINUS, TIMES, OVER, POWER, BIT_AND, BIT_OR, LESS, AT_MOST, EQUAL, UNEQUAL,
    COSINE, SINE, RADIUS, /* of `rotg` */
    SELECT                /* b if a is not 0, else c */
};
enum { INTEGERS, REALS, COMPLEXES };
typedef struct {
    char *cells[4]; /* the result, a, b and c */
    Index stride;   /* in bytes */
    unsigned char kinds[4];
    short op, domain; /* the second says what the operands are taken for */
    RawNumber given[3];   /* an operand whose cell is null */
} Formula;

/* Steps towards solving a system, as LAPACK takes them. `pivots` is a vector of INT32, counted from
   0. `info`, unless it is null, gets `offset` plus the first failing column, counted from 1, or
   else 0; but with an offset, one that is not 0 already is kept. */
enum {
    LU,       /* `a`, of no more columns than rows, in place. Pivots are its rows plus `offset` */
    CHOLESKY, /* `triangle` of `a`, in place. If it fails, the triangle is filled with NaN */
    SOLVE,    /* b = inverse(a) b, or NaN if `a`, which is only read, is singular */
    PERMUTE,  /* for each i, or `backwards`, rows offset + i and pivots[i] of b trade places. If any
                 pivot is no row of b, b is filled with NaN instead */
    SPOIL     /* fills `triangle` of b with NaN if `info`, which is only read, is not 0 */
};
enum { MAX_SYSTEM = 32 }; /* the most columns of `a`, and in SOLVE of `b` */
typedef struct {
    int op, dtype;
    View a, b, pivots; /* those that the operation does not use are copies of one that it does */
    int *info;
    Index offset;
    int triangle, backwards;
} System;

/* Work that brings its own code for each back end, and a record that only that code reads. Both
   functions are called with the GIL, and return -1 with a Python exception set if they fail. */
typedef struct {
    void *record;
    int (*on_cpu)(void *record);
    int (*on_gpu)(void *record, void *queue);
} Custom;

/* What a batch moves. Of a Map: z, x, y, alpha, beta. Of a Reduction: result, x, y. Of a Product:
   y, a, x, alpha, beta. Of an Update: a, x, y, alpha, beta. Of a System: a, b, pivots, info. Of a
   Formula: the result, a. */
enum { OUTPUT, FIRST_INPUT, SECOND_INPUT, FIRST_FACTOR, SECOND_FACTOR, ROLES };
enum { VIEW_ROLES = FIRST_FACTOR };

/* Repeats one of those jobs for each index of `shape`, with each role moved by its strides in
   bytes, which are 0 for a role that is shared or unused. Items are independent, and the last axis
   is the best to run along. With no axes the job runs once. */
typedef struct {
    int axes;
    Index shape[MAX_AXES], strides[ROLES][MAX_AXES];
} Batch;

enum { MAP, REDUCTION, PRODUCT, UPDATE, SYSTEM, FORMULA, TRANSFER, CUSTOM };
typedef struct {
    int kind;
    int tf32; /* whether cuBLAS may use that format */
    union {
        Map map;
        Reduction reduction;
        Product product;
        Update update;
        System system;
        Formula formula;
        Transfer transfer;
        Custom custom;
    };
    Batch batch;
} Job;

#endif
