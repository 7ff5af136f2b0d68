/* What the loops for mixed jobs share. Pieces that fit the first-level cache are converted in front
   of the plain loops, and behind them if they are written. */
#ifndef BLASFACADE_LOOPS_MIXED_H
#define BLASFACADE_LOOPS_MIXED_H
#include "skinny.h"

#pragma GCC visibility push(hidden)

/* convert.c. Of n contiguous elements, which keep their bits if the dtypes are the same. */
void convert_line(char *to, int to_dtype, char *from, int from_dtype, Index n);
/* The view itself if it has this dtype and contiguous lines, else a compact one of the same order
   in `space`. The first leaves that empty. */
View room_for(View view, int dtype, void *space);
View converted(View view, int dtype, void *space);
void write_converted(View view, View piece);

/* dispatch.c */
const Loops *loops_for_view(const View *view, int dtype);

/* mixed.c. Only for sums, searches, and general dense products and updates, of any dtype. */
extern const Loops MIXED_LOOPS;

#pragma GCC visibility pop

#endif
