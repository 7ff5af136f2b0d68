// Moves numbers between any two kinds, as when a factor is brought to the call's dtype.
#include "formula.h"
#include "items.cuh"

template <class> __global__ void move_numbers(const FlatTask task) {
    if (thread_number() >= task.count) return;
    const Spot spot(task.grid, thread_number());
    move_number(&task.formula, spot.offsets[OUTPUT], spot.offsets[FIRST_INPUT]);
}
