/* The one record that describes an array of any library, and what follows from it. */
#ifndef BLASFACADE_OPERAND_H
#define BLASFACADE_OPERAND_H
#include <Python.h>

#include "layout.h"

/* A GPU has its own number. While a function is recorded, its arrays are on one of the last two. */
enum { HOST = -1, RECORDED_HOST = -2, RECORDED_GPU = 1 << 30 };

/* How a call on a GPU lets go of an array whose owner's stream it cannot know. */
enum { AT_ONCE, KEEP_UNTIL_DONE, WAIT_UNTIL_DONE };

/* Everything that is zero for most operands, in one word so that it is cleared and tested fast. */
typedef struct {
    /* From its library, and from `measure`. */
    unsigned read_only : 1, swapped : 1, conj : 1, neg : 1, release : 2, misaligned : 1;
    /* Its part in the call. records.h explains the storage and what follows it. `is_usable` must
       read only the first byte: a wider load would stall on the byte stores just before it. */
    unsigned is_output : 1, is_new : 1, is_written : 1, upright : 2, transposed : 1;
    unsigned conjugated : 1, storage : 2, structure : 2, triangle : 2, unit_diagonal : 1;
    unsigned rank : 2, is_factor : 1; /* the axes of one item: 0 for a factor, and in level 1 */
    unsigned has_stream : 1;
} Marks;

typedef struct Operand {
    PyObject *name, *array, *library; /* borrowed */
    struct Operand *origin;           /* what this was before it was staged */
    Marks marks;

    /* The memory. Strides count bytes. */
    char *data;
    int ndim, dtype, itemsize, device;
    Index count, low, high; /* set by `measure`: its elements, and the bytes that they span */

    /* Of the matrix that it stands for, after any transposition. A vector has `rows` only. */
    Index rows, cols, kl, ku;
    Index shape[MAX_AXES], strides[MAX_AXES];
    void *stream; /* with `has_stream`: where its owner works, apart from its library's */
} Operand;

HOT void start_operand(Operand *operand, PyObject *name, PyObject *array, PyObject *library) {
    operand->name = name, operand->array = array, operand->library = library;
    operand->origin = NULL, operand->marks = (Marks){0};
}

/* A GPU loads a complex number whole; a CPU is content with aligned parts. */
HOT Index alignment_of(const Operand *operand) {
    return operand->itemsize >> (operand->device < 0 && is_complex(operand->dtype));
}

static APART void measure(Operand *operand) {
    Index count = 1, low = (Index)operand->data, high = low + operand->itemsize, steps = 0;
    for (int axis = 0; axis < operand->ndim; axis++) {
        Index length = operand->shape[axis], stride = length > 1 ? operand->strides[axis] : 0;
        Index reach = (length - 1) * stride;
        low += least(reach, 0), high += most(reach, 0), steps |= stride;
        __builtin_mul_overflow(count, length, &count); /* an empty array's other axes may be vast */
    }
    operand->count = count, operand->low = low, operand->high = high;
    operand->marks.misaligned = ((Index)operand->data & (alignment_of(operand) - 1)) ||
                                (steps & (operand->itemsize - 1));
}

/* Can it be handed to a back end as it lies? */
HOT int is_usable(const Operand *operand) {
    const Marks *is = &operand->marks;
    return !(is->misaligned || is->swapped || is->neg || (is->conj && is->is_output));
}

/* Is it contiguous and in C order? */
static inline int is_compact(const Operand *operand) {
    Index stride = operand->itemsize;
    for (int axis = operand->ndim - 1; axis >= 0; stride *= operand->shape[axis--])
        if (operand->shape[axis] > 1 && operand->strides[axis] != stride) return 0;
    return 1;
}

/* Do its last two axes lie nearer to Fortran order than to C order? */
static inline int is_fortran(const Operand *operand) {
    if (operand->ndim < 2) return 0;
    const Index *last_two = operand->strides + operand->ndim - 2;
    return last_two[0] && magnitude(last_two[0]) < magnitude(last_two[1]);
}

/* The last axis of a usable operand, as one column. */
HOT View vector_of(const Operand *operand) {
    int last = operand->ndim - 1, conj = operand->marks.conj ^ operand->marks.conjugated;
    Index step = operand->strides[last] >> __builtin_ctz(operand->itemsize);
    return (View){operand->data, operand->shape[last], 1, step, 1, conj, operand->dtype};
}

/* Up to the last two axes of a usable operand, as they are stored. */
HOT View cells_of(const Operand *operand) {
    int last = operand->ndim - 1, conj = operand->marks.conj ^ operand->marks.conjugated;
    if (last == 0) return vector_of(operand);
    if (last < 0) return (View){operand->data, 1, 1, 1, 1, conj, operand->dtype};
    int shift = __builtin_ctz(operand->itemsize);
    return (View){operand->data, operand->shape[last - 1], operand->shape[last],
                  operand->strides[last - 1] >> shift, operand->strides[last] >> shift, conj,
                  operand->dtype};
}

/* The cells of a dense operand, with its transposition applied. */
HOT View view_of(const Operand *operand) {
    View cells = cells_of(operand);
    return operand->marks.transposed ? transposed(cells) : cells;
}

/* One item of a batch, which has so many axes. */
HOT void set_item(View *item, const Operand *operand, int rank) {
    View one = {operand->data, 1, 1, 1, 1, operand->marks.conj, operand->dtype};
    if (rank == 0) set_view(item, one);
    else if (rank == 1) set_view(item, vector_of(operand));
    else set_view(item, view_of(operand));
}

/* The matrix that a usable operand stands for. */
HOT void set_matrix(Matrix *a, const Operand *operand) {
    const Marks *is = &operand->marks;
    int dense = is->storage == DENSE, keeps_flag = is->transposed && !dense;
    View cells = is->storage == PACKED ? vector_of(operand) : cells_of(operand);
    set_view(&a->cells, is->transposed && dense ? transposed(cells) : cells);
    a->rows = keeps_flag ? operand->cols : operand->rows;
    a->cols = keeps_flag ? operand->rows : operand->cols;
    a->kl = is->storage == BAND ? operand->kl : 0, a->ku = is->storage == BAND ? operand->ku : 0;
    a->storage = is->storage, a->structure = is->structure, a->unit_diagonal = is->unit_diagonal;
    a->triangle = is->transposed && dense ? flipped(is->triangle) : is->triangle;
    a->transposed = keeps_flag;
}

/* Of its numbers, as a Formula has it. */
static inline int kind_of(const Operand *operand) {
    const Marks *is = &operand->marks;
    return operand->dtype | is->conj * CONJUGATED | is->neg * NEGATED | is->swapped * SWAPPED |
           is->misaligned * UNALIGNED;
}

#endif
