/* Mixed reductions and rank-1 updates, as plain ones on converted tiles. */
#include "mixed.h"

typedef struct { _Alignas(CACHE_LINE) char bytes[BLOCK_BYTES]; } Space;

/* Runs a body for each tile of a view that lies by columns. */
#define EACH_TILE(view, height, width, ...)                                                        \
    for (Index left = 0; left < (view).cols; left += width)                                        \
        for (Index top = 0; top < (view).rows; top += height) {                                    \
            Index rows = least(height, (view).rows - top), cols = least(width, (view).cols - left);\
            __VA_ARGS__;                                                                           \
        }

/* A tile of each operand fits the first-level cache, beside what it is converted from. */
enum { TILE_BYTES = BLOCK_BYTES / 2, CROSSED_ROWS = 64 };

/* Calls `take` with each tile as a plain job, and the row at which it starts. */
typedef void Take(void *context, const Loops *loops, const Reduction *tile, Index top);

HOT void in_tiles(const Reduction *job, Take *take, void *context) {
    Space x, y;
    Reduction tile = *job;
    const int dtype = job->dtype, is_crossed = job->op == DOT && lies_across(&job->y);
    const Index room = (job->op == DOT ? TILE_BYTES : BLOCK_BYTES) >> size_shift(dtype);
    const Index height = least(job->x.rows, is_crossed ? CROSSED_ROWS : room);
    EACH_TILE(job->x, height, room / height,
              tile.x = tile.y = converted(block_of(job->x, top, left, rows, cols), dtype, &x);
              if (job->op == DOT)
                  tile.y = converted(block_of(job->y, top, left, rows, cols), dtype, &y);
              straighten(&tile.x, &tile.y, &tile.y, &tile.triangle, 1);
              take(context, loops_for_view(&tile.x, dtype), &tile, top));
}

static void add_tile(void *totals, const Loops *loops, const Reduction *tile, Index top) {
    add_totals(totals, loops->add_up(tile));
}

static void check_tile(void *none, const Loops *loops, const Reduction *tile, Index top) {
    loops->reduction(tile);
}

/* The best number so far, and room for its rival. */
typedef struct { _Alignas(16) char numbers[32]; Index place; } Best;

static void search_tile(void *context, const Loops *loops, const Reduction *tile, Index top) {
    Best *best = context;
    Reduction job = *tile;
    Index size = item_size(job.dtype), place, is_better = 1;
    job.result = &place, loops->reduction(&job);
    memcpy(best->numbers + size, block_of(job.x, place, 0, 1, 1).data, size);
    job.x = compact_view(best->numbers, 2, 1, job.dtype), job.result = &is_better;
    if (top) loops->reduction(&job);
    if (is_better) memcpy(best->numbers, best->numbers + size, size), best->place = top + place;
}

static Totals add_up(const Reduction *job) {
    Totals totals = {0};
    return in_tiles(job, add_tile, &totals), totals;
}

static void conclude(const Reduction *job, Totals totals) {
    loops_for_batches(job->dtype)->conclude(job, totals);
}

static void reduction(const Reduction *job) {
    Best best = {0};
    if (job->op == NOT_FINITE) in_tiles(job, check_tile, NULL);
    else if (job->op < IAMAX) conclude(job, add_up(job));
    else in_tiles(job, search_tile, &best), *(Index *)job->result = best.place;
}

static void dense_product(const Product *job) {
    loops_for_view(&job->a.cells, job->dtype)->mixed_product(job);
}

static void update(const Update *job) {
    Space cells, along, across;
    const int dtype = job->dtype, down = !lies_by_rows(&job->a.cells);
    const View a = down ? job->a.cells : transposed(job->a.cells);
    const View x = down ? job->x : job->y, y = down ? job->y : job->x;
    const Index room = BLOCK_BYTES >> size_shift(dtype);
    const int is_in_place = room_for(a, dtype, &cells).data == a.data;
    Update tile = *job;
    EACH_TILE(a, room, room,
        View factors = converted(block_of(y, left, 0, cols, 1), dtype, &across);
        tile.x = converted(block_of(x, top, 0, rows, 1), dtype, &along);
        for (Index j = 0, width = is_in_place ? cols : room / rows; j < cols; j += width) {
            View given = block_of(a, top, left + j, rows, least(width, cols - j));
            tile.a = general_matrix(converted(given, dtype, &cells));
            tile.y = block_of(factors, j, 0, given.cols, 1);
            loops_for_view(&tile.a.cells, dtype)->update(&tile);
            write_converted(given, tile.a.cells);
        });
}

const Loops MIXED_LOOPS = {.reduction = reduction, .add_up = add_up, .conclude = conclude,
                           .dense_product = dense_product, .update = update};
