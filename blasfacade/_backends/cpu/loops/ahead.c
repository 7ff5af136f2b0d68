/* Asks for memory at an even pace. The hardware does so only while a loop reads, and for few
   streams, and a burst of requests would stall. */
#include "skinny.h"

/* Less than this may be in the second-level cache already. */
enum { UNCACHED_BYTES = 1 << 19 };

Lookahead start_lookahead(double bytes) {
    return (Lookahead){.due = bytes < UNCACHED_BYTES ? INT64_MAX : 0};
}

/* The requests are spread over as much work as was done since the role's last block. */
void expect(Lookahead *ahead, int role, View view, Index bend) {
    if (ahead->due == INT64_MAX) return;
    Wanted *of = &ahead->of[role];
    Index size = item_size(view.dtype), work = ahead->work - of->since;
    if (lies_by_rows(&view)) view = transposed(view);
    if (view.row_step < 0) reverse_rows(&view);
    of->start = (uintptr_t)view.data, of->next = of->start & -CACHE_LINE;
    of->run_bytes = ((view.rows - 1) * view.row_step + 1) * size, of->runs = view.cols;
    of->leap = view.col_step * size, of->bend = bend * size, of->since = ahead->work;
    if (!bend && of->leap >= 0 && of->leap < of->run_bytes + CACHE_LINE)
        of->run_bytes += (of->runs - 1) * of->leap, of->runs = 1;
    if (view.row_step * size > CACHE_LINE) of->runs = 0;
    Index lines = of->runs * (of->run_bytes / CACHE_LINE + 1);
    of->rate = (float)lines / most(work, lines);
}

/* For as much of a block as the view has. */
void expect_block(Lookahead *ahead, int role, View view, Index top, Index left, Index rows,
                  Index cols) {
    rows = least(rows, view.rows - top), cols = least(cols, view.cols - left);
    if (rows > 0 && cols > 0) expect(ahead, role, block_of(view, top, left, rows, cols), 0);
}

/* The first-level cache can await too few lines to fill the bus, so they go to the second. */
void make_requests(Lookahead *ahead) {
    enum { SECOND_LEVEL = 2 };
    float work = ahead->work - ahead->last;
    ahead->last = ahead->work, ahead->due = ahead->work + WORK_BETWEEN_REQUESTS;
    for (Wanted *of = ahead->of; of < ahead->of + VIEW_ROLES; of++) {
        if (!of->runs) continue;
        uintptr_t next = of->next;
        for (Index bytes = ((Index)(work * of->rate) + 1) * CACHE_LINE; bytes > 0 && of->runs;) {
            uintptr_t end = of->start + of->run_bytes, stop = least(next + bytes, end);
            bytes -= stop - next;
            for (; next < stop; next += CACHE_LINE)
                __builtin_prefetch((void *)next, 0, SECOND_LEVEL);
            if (next < end) break;
            of->start += of->leap += of->bend, of->runs--;
            next = of->start & -CACHE_LINE;
        }
        of->next = next;
    }
}
