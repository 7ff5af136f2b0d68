/* Solves with a band whose columns are contiguous, as are the unknowns. Each row waits for the
   last, so the nearest terms come from registers, and the far ones go by packs meanwhile. */
#pragma once

#include "block_streams.h"
#include "block_triangles.h"
#include "solves.h"

enum { NEAR_TERMS = PARTS == 1 ? BAND_LOOKBACK : 3 };

INLINE Factor first_as_factor(Pack pack, int conj_pack) {
    Split parts = {SHUFFLE(pack, pack, SAME, 0), SHUFFLE(pack, pack, SAME, PARTS - 1)};
    return split_factor(parts, 0, conj_pack);
}

/* The band is one stream, which fills the memory bus only if it is asked for in two stages. */
INLINE Pack load_far(const Number *cells, int count, Index ahead) {
    if (count < WIDTH) return load(cells, count);
    prefetch(cells, ahead);
    __builtin_prefetch((const void *)((uintptr_t)cells + 8 * ahead * sizeof(Number)), 0, 2);
    return load(cells, count);
}

INLINE Pack far_sum(const Number *cells, const Number *x, Index n, int conj, Index ahead) {
    Sum sum = {0}, other = {0};
    IN_PIECES(i, n, WIDTH, Split factors = split(load(x + i, count));
              Sum added = add_product(sum, load_far(cells + i, count, ahead), factors);
              sum = other, other = added);
    return add_across(settle(add_sums(sum, other), conj, 0));
}

/* (rest - entry latest) / d, with as little as can be left to do once `latest` is known. */
INLINE Pack next_unknown(Pack rest, Pack entry, Pack latest, Pack d) {
    if (PARTS == 1) return (Pack){(rest[0] - entry[0] * latest[0]) / d[0]};
    Pivot pivot = pivot_of(d[0], d[1]);
    Factor by = split_factor(split(-times(pivot.reduced, entry)), 0, 0);
    Pack reduced = add_times(times(pivot.reduced, rest), by, latest);
    /* Near underflow it has lost digits, which a small d would bring back into range. */
    const Real tiny = REAL_BYTES == 4 ? 0x1p-120 : 0x1p-1000;
    if (__builtin_expect(pivot.is_extreme || absolute(reduced)[0] + absolute(reduced)[1] < tiny, 0))
        return divide(rest - multiply(entry, latest), d);
    return reduced / pivot.by;
}

/* The unknowns from the `done`th found to the `end`th. It reads their columns of the band, and up
   to BAND_LOOKBACK of those before. */
LOOP void solve_band(const Product *job, Index done, Index end) {
    const Columns a = columns_of(&job->a);
    const int transposed = a.transposed, conj = a.conj, unit = job->a.unit_diagonal;
    const Index n = job->a.rows, reach = most(a.high, -a.low);
    const Index way = (a.low > 0) != transposed ? 1 : -1;
    const Index first = way > 0 ? done : n - 1 - done;
    const Index step = way * (a.cells.across + 1), back = -way * (transposed ? 1 : a.cells.across);
    const Index ahead = step * ceil_div(STREAM_LEAD, most(magnitude(step), 1));
    const Mask signs = conjugation(conj);
    const Number *diagonal = column(&a, first) + first;
    Number *x = (Number *)job->y.data + first;
    Pack known[NEAR_TERMS] = {0};
    UNROLLED(k, NEAR_TERMS) if (k < done) known[k] = load(x - (k + 1) * way, 1);
    for (; done < end; done++, diagonal += step, x += way) {
        Index near = least(reach, done), far = least(reach, transposed ? done : n - 1 - done);
        Index offset = a.low > 0 ? NEAR_TERMS + 1 : -far;
        far -= NEAR_TERMS;
        prefetch(diagonal, ahead);
#define ENTRY(k) flip(load(diagonal + (k) * back, 1), signs)
        Pack rest = load(x, 1);
        if (transposed && far > 0) rest -= far_sum(diagonal + offset, x + offset, far, conj, ahead);
        UNROLLED(k, NEAR_TERMS - 1) if (near >= NEAR_TERMS - k)
            rest -= multiply(ENTRY(NEAR_TERMS - k), known[NEAR_TERMS - k - 1]);
        Pack entry = near ? ENTRY(1) : spread(0), latest = near ? known[0] : spread(0);
        UNROLLED(k, NEAR_TERMS - 1) known[NEAR_TERMS - k - 1] = known[NEAR_TERMS - k - 2];
        if (unit) known[0] = add_times(rest, split_factor(split(-entry), 0, 0), latest);
        else known[0] = next_unknown(rest, entry, latest, ENTRY(0));
        store(x, 1, known[0]);
        if (transposed || far <= 0) continue;
        Factor by = first_as_factor(-known[0], conj);
        IN_PIECES(i, far, WIDTH, Number *later = x + offset + i;
                  Pack cells = load_far(diagonal + offset + i, count, ahead);
                  store(later, count, add_times(load(later, count), by, cells)));
    }
}
