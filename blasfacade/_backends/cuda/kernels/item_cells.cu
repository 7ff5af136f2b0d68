// Element-wise jobs on batches, with a thread for each element.
#include "items.cuh"
#include "map_ops.cuh"

template <class T, class A = T, class Z = T> __global__ void map_cells(const FlatTask task) {
    if (thread_number() >= task.count) return;
    const Spot spot(task.grid, thread_number(), task.row_axis, task.col_axis);
    if (is_outside(task.triangle, spot.first, spot.second)) return;
    MapTask map = task.map;
    map.alpha = spot.scalar(map.alpha, FIRST_FACTOR);
    map.beta = spot.scalar(map.beta, SECOND_FACTOR);
    const Operation<T, ANY_OP> operation(map);
    if (operation.idle) return;
    A *const first = at<A>(spot.view(map.a, FIRST_INPUT), 0), a[1] = {};
    Z b[1] = {};
    if (operation.reads_a) a[0] = *first;
    if (operation.reads_b) b[0] = *at<Z>(spot.view(map.b, SECOND_INPUT), 0);
    if constexpr (is_complex<A>)
        if (task.real_diagonal && spot.first == spot.second) a[0].im = 0;
    operation.apply_stored(a, b);
    if (operation.writes_a) *first = a[0];
    *at<Z>(spot.view(map.z, OUTPUT), 0) = b[0];
}

template <class T, class X = T> __global__ void inspect_cells(const FlatTask task) {
    if (thread_number() >= task.count) return;
    const Spot spot(task.grid, thread_number(), task.row_axis, task.col_axis);
    if (is_outside(task.triangle, spot.first, spot.second)) return;
    const T value = converted<T>(*at<X>(spot.view(task.reduction.x, FIRST_INPUT), 0));
    if (!is_finite(value)) *static_cast<int *>(task.reduction.result) = 1;
}
