/* Moves elements between any two floating dtypes, and between views and compact scratch. */
#include "mixed.h"

/* Shorter lines are gathered first, and converted as one. */
enum { SHORT_LINE = 8 };

void convert_line(char *to, int to_dtype, char *from, int from_dtype, Index n) {
    const int real = real_dtype(to_dtype);
    if (to_dtype == from_dtype) memmove(to, from, n * item_size(to_dtype));
    else if (is_complex(from_dtype)) convert_line(to, real, from, real_dtype(from_dtype), 2 * n);
    else if (is_complex(to_dtype) && from_dtype != real) {
        /* By way of the second half, which is read before it is overwritten. */
        char *reals = to + n * item_size(real);
        convert_line(reals, real, from, from_dtype, n);
        convert_line(to, to_dtype, reals, real, n);
    } else if (item_size(to_dtype) > item_size(from_dtype))
        widest_loops(to_dtype)->widen_line(to, from, from_dtype, n);
    else widest_loops(from_dtype)->narrow_line(to, from, to_dtype, n);
}

HOT void move_elements(const View *view, char *line, int back, Index size) {
    const Index rows = view->rows, down = view->row_step * size, across = view->col_step * size;
    char *column = view->data;
    for (Index left = view->cols; left; left--, column += across, line += rows * size)
        _Pragma("GCC unroll 4") for (Index i = 0; i < rows; i++) {
            char *cell = column + i * down, *copy = line + i * size;
            memcpy(back ? cell : copy, back ? copy : cell, size);
        }
}

static void gather_or_scatter(const View *view, char *line, int back) {
#define MOVE_EACH(size)                                                                            \
    case size: return back ? move_elements(view, line, 1, size) : move_elements(view, line, 0, size)
    switch (item_size(view->dtype)) { MOVE_EACH(2); MOVE_EACH(4); MOVE_EACH(8); MOVE_EACH(16); }
}

static void move_line(char *cells, int stored, char *line, int dtype, Index n, int back) {
    if (back) convert_line(cells, stored, line, dtype, n);
    else convert_line(line, dtype, cells, stored, n);
}

static void move_piece(View view, char *line, int dtype, int back) {
    _Alignas(CACHE_LINE) char gathered[BLOCK_BYTES];
    if (lies_by_rows(&view)) view = transposed(view);
    if (is_one_run(&view)) view.rows *= view.cols, view.cols = 1;
    const int is_direct = view.row_step == 1 && (view.rows >= SHORT_LINE || view.cols == 1);
    const Index room = BLOCK_BYTES >> size_shift(view.dtype);
    const Index height = is_direct ? view.rows : least(view.rows, room);
    const Index width = is_direct ? 1 : room / height;
    for (Index j = 0; j < view.cols; j += width)
        for (Index i = 0; i < view.rows; i += height) {
            Index rows = least(height, view.rows - i), cols = least(width, view.cols - j);
            View part = block_of(view, i, j, rows, cols);
            if (!is_direct && !back) gather_or_scatter(&part, gathered, 0);
            move_line(is_direct ? part.data : gathered, view.dtype, line, dtype, rows * cols, back);
            if (!is_direct && back) gather_or_scatter(&part, gathered, 1);
            line += rows * cols * item_size(dtype);
        }
}

View room_for(View view, int dtype, void *space) {
    if (view.dtype == dtype && has_contiguous_lines(&view)) return view;
    int by_rows = lies_by_rows(&view);
    view.row_step = by_rows ? view.cols : 1, view.col_step = by_rows ? 1 : view.rows;
    return view.data = space, view.dtype = dtype, view;
}

View converted(View view, int dtype, void *space) {
    View piece = room_for(view, dtype, space);
    if (piece.data == space) move_piece(view, space, dtype, 0);
    return piece;
}

void write_converted(View view, View piece) {
    if (piece.data != view.data) move_piece(view, piece.data, piece.dtype, 1);
}
