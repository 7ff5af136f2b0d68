/* Moves a group of items between memory and the lanes of scratch. */
#pragma once

#include "lanes.h"

/* Memory that the next round will want: what is left of it, and the bytes to ask for at a time. */
typedef struct { uintptr_t next, end; Index bite; } Ahead;

/* Lane k of a role is `apart[k]` bytes from the first, which has `moved` from the batch's start.
   Only a round whose lanes are evenly apart has several groups. */
typedef struct {
    const LanePlan *plan;
    Cell *scratch;
    Index pitch, extent; /* the cells of one group, and of all */
    Index filled;        /* the largest extent of an earlier round */
    const Index *moved;
    Index (*apart)[LANES];
    int is_even;
    Index pauses;
    Ahead ahead[VIEW_ROLES];
} Round;

/* The hardware does not see a stream in lanes that are read in turns, and a burst of requests would
   stall. So every loop pauses now and then to make a few. The first-level cache can await too few
   lines to fill the memory bus, so each line is first fetched as far as the second. */
LOOP void look_ahead(Round *round) {
    enum { FAR_BYTES = 6 << 10, SECOND_LEVEL = 2 };
    round->pauses++;
    UNROLLED(role, VIEW_ROLES) {
        Ahead *of = &round->ahead[role];
        uintptr_t next = of->next, end = least(next + of->bite, of->end);
        for (; next < end; next += CACHE_LINE) {
            __builtin_prefetch((void *)(next + FAR_BYTES), 0, SECOND_LEVEL);
            __builtin_prefetch((void *)next);
        }
        of->next = next;
    }
}

INLINE Tile tile_of(const Round *round, int role) {
    const Placement *of = &round->plan->of[role];
    return (Tile){round->scratch + of->first_cell, of->down, of->across};
}

INLINE Cell *spare_cells(const Round *round) { return round->scratch + round->plan->spare_cell; }

/* g is the first cell of each group. */
#define EACH_GROUP(g)                                                                              \
    for (Index g = 0, pitch = round->pitch, extent = round->extent; g < extent; g += pitch)

/* The same, with `first` at the group's first item of a role whose data starts at `data`. */
#define EACH_GROUP_AT(g, first, role, data)                                                        \
    for (char *first = (char *)(data) + round->moved[role]; first; first = NULL)                   \
        for (Index g = 0, pitch = round->pitch, extent = round->extent,                            \
                   leap = LANES * round->apart[role][1];                                           \
             g < extent; g += pitch, first += leap)

#define EACH_STRETCH(s, role)                                                                      \
    for (const Stretch *s = round->plan->of[role].stretches,                                       \
                       *last = s + round->plan->of[role].count; s < last; s++)

/* k counts from the role's tile in the first group. */
#define EACH_CELL(k, g, role)                                                                      \
    EACH_STRETCH(s, role) EACH_GROUP(g)                                                            \
        for (Index k = g + s->cell, end = k + s->length; k < end; k++)

/* Shuffles are cheapest within 16 bytes, so those are what is transposed. */
enum { SQUARE = 16 / REAL_BYTES };
typedef float Quarter __attribute__((vector_size(16)));
#define ZIP(i, k) ((i) / SQUARE * SQUARE + (k) * SQUARE / 2 + (i) % SQUARE / 2 + (i) % 2 * LANES)

INLINE void transpose_squares(Pack rows[SQUARE]) {
    UNROLLED(pass, SQUARE / 2) {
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

enum { MOVES_BETWEEN_PAUSES = 24 };

INLINE void move_lanes(Round *round, int role, int writes) {
    Cell *cells = tile_of(round, role).data;
    char *data = round->plan->of[role].data;
    Index apart[LANES] = {0};
    UNROLLED(k, LANES - 1) apart[k + 1] = round->apart[role][k + 1];
    if (round->is_even && apart[1] == sizeof(Number)) {
        Index lead = most(round->plan->groups * LANES, 4 * CACHE_LINE / sizeof(Number));
        EACH_STRETCH(s, role) for (Index k = 0; k < s->length; k++)
            EACH_GROUP_AT(g, first, role, data + s->offset) {
                prefetch((Number *)first, lead);
                move_adjacent(cells + g + s->cell + k, (Number *)first + k, writes);
            }
        return;
    }
    /* Copies, since the compiler must take any store to memory as one to `round`. */
    const Index pitch = round->pitch, extent = round->extent, leap = LANES * apart[1];
    Index work = 0;
    data += round->moved[role];
    EACH_STRETCH(s, role) {
        Index reals = s->length * PARTS;
        Pack *start = (Pack *)(cells + s->cell);
        char *line = data + s->offset;
        IN_PIECES(i, reals, SQUARE,
            char *first = line + i * REAL_BYTES;
            Index g = 0;
            do {
                if (writes) write_reals(start + g * PARTS + i, first, apart, count);
                else read_reals(start + g * PARTS + i, first, apart, count);
                first += leap, work++;
            } while ((g += pitch) < extent);
            if (work >= MOVES_BETWEEN_PAUSES) look_ahead(round), work = 0);
    }
}

LOOP void scatter(Round *round, int role) { move_lanes(round, role, 1); }

LOOP void read_role(Round *round, int role) {
    Cell *cells = tile_of(round, role).data;
    move_lanes(round, role, 0);
    if (PARTS == 2 && round->plan->of[role].conj) EACH_CELL(k, g, role) cells[k].IM = -cells[k].IM;
}

/* Returns 0 if scratch has the role already, as it is shared. */
INLINE int gather(Round *round, int role) {
    if (round->plan->of[role].is_shared && round->extent <= round->filled) return 0;
    return read_role(round, role), 1;
}

LOOP void gather_factors(Round *round) {
    for (int role = FIRST_FACTOR; role < ROLES; role++) {
        const Scalar *factor = factor_in((Job *)round->plan->job, role);
        if (factor->device) gather(round, role);
        else if (round->extent > round->filled)
            EACH_GROUP(g) tile_of(round, role).data[g] = constant(factor->re, factor->im);
    }
}
