/* Moves blocks between any view and scratch whose columns are contiguous. */
#pragma once

#include "block_products.h"

/* Rows go in squares of 16 bytes a side, one in each quarter of SIDE registers. */
enum { SIDE = 16 / sizeof(Number), QUARTERS = PACK_BYTES / 16 };
#define NUMBER_AT(i) ((i) / PARTS)
#define ZIP_NUMBERS(i, k)                                                                          \
    ((NUMBER_AT(i) / SIDE * SIDE + (k) * SIDE / 2 + NUMBER_AT(i) % SIDE / 2) * PARTS +             \
     (i) % PARTS + NUMBER_AT(i) % 2 * LANES)

INLINE void transpose_quarters(Pack packs[SIDE]) {
    UNROLLED(pass, SIDE / 2) {
        Pack old[SIDE];
        UNROLLED(k, SIDE) old[k] = packs[k];
        UNROLLED(k, SIDE / 2) {
            packs[2 * k] = SHUFFLE(old[k], old[k + SIDE / 2], ZIP_NUMBERS, 0);
            packs[2 * k + 1] = SHUFFLE(old[k], old[k + SIDE / 2], ZIP_NUMBERS, 1);
        }
    }
}

#define QUARTER(k) (*(char(*)[16])(first + (k) * step))
#if PACK_BYTES == 64
#define INSERT(k) __asm__("vinsertf32x4 $" #k ", %1, %0, %0" : "+v"(pack) : "m"(QUARTER(k)))
#define EXTRACT(k) __asm__("vextractf32x4 $" #k ", %1, %0" : "=m"(QUARTER(k)) : "v"(pack))
#define LATER_QUARTERS(move) move(1); move(2); move(3)
#elif PACK_BYTES == 32
#define INSERT(k) __asm__("vinsertf128 $" #k ", %1, %0, %0" : "+x"(pack) : "m"(QUARTER(k)))
#define EXTRACT(k) __asm__("vextractf128 $" #k ", %1, %0" : "=m"(QUARTER(k)) : "x"(pack))
#define LATER_QUARTERS(move) move(1)
#else
#define LATER_QUARTERS(move)
#endif

INLINE Pack load_quarters(const Number *first, Index step) {
    Pack pack = load(first, SIDE);
    LATER_QUARTERS(INSERT);
    return pack;
}

INLINE void store_quarters(Number *first, Index step, Pack pack) {
    store(first, SIDE, pack);
    LATER_QUARTERS(EXTRACT);
}

/* WIDTH rows of SIDE columns. */
INLINE void move_squares(Grid scratch, Grid rows, int writes) {
    Pack packs[SIDE];
    UNROLLED(k, SIDE)
        packs[k] = writes ? load(cell(scratch, 0, k), WIDTH)
                          : load_quarters(cell(rows, k, 0), SIDE * rows.down);
    transpose_quarters(packs);
    UNROLLED(k, SIDE) {
        if (writes) store_quarters(cell(rows, k, 0), SIDE * rows.down, packs[k]);
        else store(cell(scratch, 0, k), WIDTH, packs[k]);
    }
}

/* Of three packs, a first shuffle takes what two give, and a second what the last does. */
#define EVERY_THIRD(i, k) ((3 * (i) + (k)) % (2 * LANES))
#define LAST_THIRDS(i, k) (3 * (i) + (k) < 2 * LANES ? (i) : 3 * (i) + (k) - LANES)
#define BRAID(i, k) (((k) * LANES + (i)) / 3 + (((k) * LANES + (i)) % 3 == 1) * LANES)
#define LAST_STRAND(i, k) (((k) * LANES + (i)) % 3 == 2 ? ((k) * LANES + (i)) / 3 + LANES : (i))

/* WIDTH rows of 2 or 3 reals, too few for a square, with no gaps between them. */
INLINE void move_narrow(Grid scratch, Number *rows, int cols, int writes) {
    Pack in[3];
    UNROLLED(k, cols) in[k] = load(writes ? cell(scratch, 0, k) : rows + k * WIDTH, WIDTH);
#define OF_THREE(first, second, k) SHUFFLE(SHUFFLE(in[0], in[1], first, k), in[2], second, k)
#define MOVE_PACK(k, written, read)                                                                \
    store(writes ? rows + k * WIDTH : cell(scratch, 0, k), WIDTH, writes ? written : read)
#define MOVE_HALF(k) MOVE_PACK(k, SHUFFLE(in[0], in[1], WEAVE, k), SHUFFLE(in[0], in[1], UNZIP, k))
#define MOVE_THIRD(k)                                                                              \
    MOVE_PACK(k, OF_THREE(BRAID, LAST_STRAND, k), OF_THREE(EVERY_THIRD, LAST_THIRDS, k))
    if (cols == 2) MOVE_HALF(0), MOVE_HALF(1);
    else MOVE_THIRD(0), MOVE_THIRD(1), MOVE_THIRD(2);
}

INLINE void move_block(const View *space, const View *view, Lookahead *ahead, int writes) {
    Grid scratch = {(Number *)space->data, 1, space->col_step}, cells = grid(view, 0);
    Index rows = view->rows, cols = view->cols, top = 0;
#define BY_PACKS(work) for (; top + WIDTH <= rows; top += WIDTH, count_work(ahead, work))
#define MOVE(i, j, count)                                                                          \
    store(cell(writes ? cells : scratch, i, j), count,                                             \
          load(cell(writes ? scratch : cells, i, j), count))
    if (cells.down == 1) {
        top = rows & -WIDTH, cells.down = 1;
        for (Index j = 0; j < cols; j++, count_work(ahead, 4 * top / WIDTH))
            for (Index i = 0; i < top; i += WIDTH) MOVE(i, j, WIDTH);
    } else if (cells.across == 1 && cols >= SIDE) {
        /* The last square may overlap the one before it. */
        BY_PACKS(cols * (QUARTERS + 4)) for (Index j = 0; j < cols; j += SIDE) {
            Index left = least(j, cols - SIDE);
            move_squares(from(scratch, top, left), (Grid){cell(cells, top, left), cells.down},
                         writes);
        }
    } else if (SIDE == 4 && cells.across == 1 && cells.down == cols) {
#define MOVE_NARROW(n)                                                                             \
    BY_PACKS(6 * n) move_narrow(from(scratch, top, 0), cell(cells, top, 0), n, writes)
        if (cols == 2) MOVE_NARROW(2);
        else MOVE_NARROW(3);
    }
    for (Index j = 0; j < cols && top < rows; j++, count_work(ahead, 2 * (rows - top)))
        for (Index i = top; i < rows; i++) MOVE(i, j, 1);
}

/* Neither conjugates. */
LOOP void read_block(const View *scratch, const View *view, Lookahead *ahead) {
    move_block(scratch, view, ahead, 0);
}

LOOP void write_block(const View *scratch, const View *view, Lookahead *ahead) {
    move_block(scratch, view, ahead, 1);
}
