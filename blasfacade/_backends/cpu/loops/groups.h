/* Moves a group of items between memory and the lanes of scratch. */
#pragma once

#include "lanes.h"

/* Lane k of a role is `apart[k]` bytes from the first, which has `moved` from the batch's start. */
typedef struct {
    const LanePlan *plan;
    Cell *scratch;
    const Index *moved;
    Index (*apart)[LANES];
    int is_first, is_even; /* in this scratch; whether the lanes are all one stride apart */
} Group;

INLINE Tile tile_of(const Group *group, int role) {
    const Placement *of = &group->plan->of[role];
    return (Tile){group->scratch + of->first_cell, of->down, of->across};
}

INLINE char *in_lane(const Group *group, int role, void *data, int lane) {
    return (char *)data + group->moved[role] + group->apart[role][lane];
}

#define EACH_CELL(k, of)                                                                           \
    for (const Stretch *s = (of)->stretches, *last = s + (of)->count; s < last; s++)               \
        for (Index k = s->cell, end = k + s->length; k < end; k++)

/* Shuffles are cheapest within 16 bytes, so those are what is transposed. */
enum { SQUARE = 16 / REAL_BYTES };
typedef float Quarter __attribute__((vector_size(16)));
#define ZIP(i, k) ((i) / SQUARE * SQUARE + (k) * SQUARE / 2 + (i) % SQUARE / 2 + (i) % 2 * LANES)
#define UNZIP(i, k) (2 * (i) + (k))
#define WEAVE(i, k) ((k) * LANES / 2 + (i) / 2 + (i) % 2 * LANES)

INLINE void transpose_squares(Pack rows[SQUARE]) {
    UNROLLED(round, SQUARE / 2) {
        Pack old[SQUARE];
        UNROLLED(k, SQUARE) old[k] = rows[k];
        UNROLLED(k, SQUARE / 2) {
            rows[2 * k] = SHUFFLE(old[k], old[k + SQUARE / 2], ZIP, 0);
            rows[2 * k + 1] = SHUFFLE(old[k], old[k + SQUARE / 2], ZIP, 1);
        }
    }
}

INLINE Quarter load_reals(const char *source, int count) {
    Quarter all;
    double eight;
    float four;
    if (count == SQUARE) return memcpy(&all, source, 16), all;
    if (count * REAL_BYTES == 8) return memcpy(&eight, source, 8), (Quarter)(TwoDoubles){eight};
    return memcpy(&four, source, 4), (Quarter){four};
}

/* Both move `count` neighbouring reals of each item. */
INLINE void read_reals(Pack *packs, const char *first, const Index *apart, int count) {
    Pack rows[SQUARE];
    UNROLLED(k, SQUARE) {
        Quarter low = load_reals(first + apart[k], count);
#if PACK_BYTES == 32 && defined(__clang__)
        Quarter high = load_reals(first + apart[k + SQUARE], count);
        rows[k] = (Pack)__builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
#elif PACK_BYTES == 32
        Quarter high = load_reals(first + apart[k + SQUARE], count);
        rows[k] = (Pack)__builtin_ia32_vinsertf128_ps256(__builtin_ia32_ps256_ps(low), high, 1);
#else
        rows[k] = (Pack)low;
#endif
    }
    transpose_squares(rows);
    UNROLLED(k, count) packs[k] = rows[k];
}

INLINE void write_reals(const Pack *packs, char *first, const Index *apart, int count) {
    Pack rows[SQUARE];
    UNROLLED(k, SQUARE) rows[k] = packs[k % count];
    transpose_squares(rows);
    UNROLLED(k, SQUARE) {
        memcpy(first + apart[k], &rows[k], count * REAL_BYTES);
#if PACK_BYTES == 32
        Quarter high = __builtin_ia32_vextractf128_ps256((Floats)rows[k], 1);
        memcpy(first + apart[k + SQUARE], &high, count * REAL_BYTES);
#endif
    }
}

/* One element of items that are neighbours in memory. */
INLINE void move_adjacent(Cell *cell, Number *numbers, int writes) {
    Number *rest = numbers + (PARTS - 1) * WIDTH;
    if (writes) {
        store(numbers, WIDTH, PARTS == 1 ? cell->RE : SHUFFLE(cell->RE, cell->IM, WEAVE, 0));
        if (PARTS == 2) store(rest, WIDTH, SHUFFLE(cell->RE, cell->IM, WEAVE, 1));
    } else {
        Pack a = load(numbers, WIDTH), b = load(rest, WIDTH);
        *cell = cell_of(PARTS == 1 ? a : SHUFFLE(a, b, UNZIP, 0), SHUFFLE(a, b, UNZIP, 1));
    }
}

INLINE void move_role_of(const Group *group, int role, int writes) {
    const Placement *of = &group->plan->of[role];
    Cell *cells = group->scratch + of->first_cell;
    char *data = of->data + group->moved[role];
    Index apart[LANES] = {0};
    UNROLLED(k, LANES - 1) apart[k + 1] = group->apart[role][k + 1];
    if (group->is_even && apart[1] == sizeof(Number)) {
        EACH_CELL(k, of) {
            Number *numbers = (Number *)(data + s->offset) + (k - s->cell);
            prefetch(numbers, 4 * CACHE_LINE / sizeof(Number));
            move_adjacent(cells + k, numbers, writes);
        }
        return;
    }
    for (const Stretch *s = of->stretches, *last = s + of->count; s < last; s++) {
        Pack *packs = (Pack *)(cells + s->cell);
        char *first = data + s->offset;
        Index reals = s->length * PARTS;
        IN_PIECES(i, reals, SQUARE,
                  if (writes) write_reals(packs + i, first + i * REAL_BYTES, apart, count);
                  else read_reals(packs + i, first + i * REAL_BYTES, apart, count));
    }
}

LOOP void scatter(const Group *group, int role) { move_role_of(group, role, 1); }

LOOP void read_role(const Group *group, int role) {
    const Placement *of = &group->plan->of[role];
    Cell *cells = group->scratch + of->first_cell;
    move_role_of(group, role, 0);
    if (PARTS == 2 && of->conj) EACH_CELL(k, of) cells[k].IM = -cells[k].IM;
}

/* Returns 0 if scratch has the role already, as it is shared. */
INLINE int gather(const Group *group, int role) {
    if (group->plan->of[role].is_shared && !group->is_first) return 0;
    return read_role(group, role), 1;
}

INLINE Cell gather_factor(const Group *group, int role, const Scalar *factor) {
    Cell *cell = tile_of(group, role).data;
    if (factor->device) gather(group, role);
    else if (group->is_first) *cell = constant(factor->re, factor->im);
    return *cell;
}
