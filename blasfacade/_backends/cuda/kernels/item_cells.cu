// Element-wise jobs on batches, with a thread for each element.
#include "items.cuh"
#include "map_ops.cuh"

template <class T> __global__ void map_cells(const FlatTask task) {
    if (thread_number() >= task.count) return;
    const Spot spot(task.grid, thread_number(), task.row_axis, task.col_axis);
    if (is_outside(task.triangle, spot.first, spot.second)) return;
    MapTask map = task.map;
    map.alpha = spot.scalar(map.alpha, FIRST_FACTOR);
    map.beta = spot.scalar(map.beta, SECOND_FACTOR);
    const Operation<T, ANY_OP> operation(map);
    if (operation.idle) return;
    T *const first = at<T>(spot.view(map.a, FIRST_INPUT), 0);
    T a[1] = {}, b[1] = {};
    if (operation.reads_a) a[0] = *first;
    if (operation.reads_b) b[0] = *at<T>(spot.view(map.b, SECOND_INPUT), 0);
    if (task.real_diagonal && spot.first == spot.second) a[0] = make<T>(real_part(a[0]));
    operation.apply(a, b);
    if (operation.writes_a) *first = a[0];
    *at<T>(spot.view(map.z, OUTPUT), 0) = b[0];
}

template <class T> __global__ void inspect_cells(const FlatTask task) {
    if (thread_number() >= task.count) return;
    const Spot spot(task.grid, thread_number(), task.row_axis, task.col_axis);
    if (is_outside(task.triangle, spot.first, spot.second)) return;
    const T value = *at<T>(spot.view(task.reduction.x, FIRST_INPUT), 0);
    if (!is_finite(value))
        *static_cast<int *>(task.reduction.result) = 1;
}
