// Batches of products and solves with small triangles, and with bands of any order.
#include "items.cuh"
#include "division.cuh"

// Right sides, backwards if their triangle is.
struct Columns {
    int last;

    INLINE int slot(const Piece &piece, int column, int i) const {
        return column * piece.row_pitch + abs(last - i);
    }
};

// Multiplies a column by alpha and a packed lower triangle of order n, or its inverse.
template <int ORDER, class T>
INLINE void sweep(int n, const T *cells, T *column, T alpha, bool solve, bool unit_diagonal) {
    T known[ORDER];
#pragma unroll
    for (int i = 0; i < ORDER; cells += ++i) {
        if (i == n) break;
        const T given = scaled(alpha, column[i]);
        T sum = {};
#pragma unroll
        for (int j = 0; j < i; j++) sum = mul_add(cells[j], known[j], sum);
        if (solve) sum = unit_diagonal ? given - sum : divided(given - sum, cells[i]);
        else sum = unit_diagonal ? given + sum : mul_add(cells[i], given, sum);
        known[i] = solve ? sum : given;
        column[i] = sum;
    }
}

template <class T, int ORDER>
__global__ void __launch_bounds__(ITEM_THREADS) sweep_items(const TrianglesTask task) {
    const Matrix &triangle = task.pieces[FIRST_INPUT].matrix;
    const int n = triangle.rows, last = task.is_upper ? n - 1 : 0;
    const unsigned number = task.tiles > 1 ? blockIdx.x / task.tiles : blockIdx.x;
    const Index left = Index(blockIdx.x - number * task.tiles) * task.cols;
    const int cols = min(Index(task.cols), task.pieces[OUTPUT].matrix.rows - left);
    const Group group(task.groups, number);
    const Staged<T, T, Columns> b = {task.pieces[OUTPUT], group, OUTPUT, {last}};
    const Staged<T, T, PackedRows> a = {task.pieces[FIRST_INPUT], group, FIRST_INPUT, {last}};
    const ItemFactor<T> alphas(group, task.alpha, FIRST_FACTOR);
    a.fetch({0, 0, n, n});
    b.fetch({left, 0, cols, n});
    await_copies();
    a.interpret({0, 0, n, n});
    __syncthreads();
#pragma unroll 1
    for (int turn = threadIdx.x; turn < group.items * cols; turn += ITEM_THREADS) {
        const int item = quotient(turn, cols);
        T *const column = b.item(item) + (turn - item * cols) * b.piece.row_pitch;
        const T alpha = alphas.of(item);
        if (!equals(alpha, 0))
            sweep<ORDER>(n, a.item(item), column, alpha, task.solve, triangle.unit_diagonal);
        else
            for (int i = 0; i < n; i++) column[i] = {};
    }
    __syncthreads();
    b.store({left, 0, cols, n});
}

// Straight from global memory. A thread has one output, or a whole item if that works in place.
template <class T> __global__ void multiply_bands(const FlatTask task) {
    if (thread_number() >= task.count) return;
    const Product &job = task.product;
    const Matrix &a = job.a;
    const Spot spot(task.grid, thread_number(), task.row_axis);
    const View x = spot.view(job.x, a.structure == TRIANGULAR ? OUTPUT : SECOND_INPUT);
    const T *const cells = moved(reinterpret_cast<T *>(a.cells.data), spot.offsets[FIRST_INPUT]);
    const auto element = [&](Index i, Index j) {
        const Cell cell(a, i, j, true);
        return cell.meaning(cells[cell.offset]);
    };
    const auto row_sum = [&](Index i, Index first, Index last) {
        T sum = {};
        for (Index j = max(first, Index(0)); j <= min(last, x.rows - 1); j++)
            sum = mul_add(element(i, j), read<T>(x, j), sum);
        return sum;
    };
    const Index width = a.storage == BAND ? a.kl + a.ku : a.rows;

    if (a.structure != TRIANGULAR) {
        const Index i = spot.first;
        const Index below = a.structure != GENERAL ? width : a.transposed ? a.ku : a.kl;
        const Index above = a.structure != GENERAL ? width : width - below;
        const Scalar alpha = spot.scalar(job.alpha, FIRST_FACTOR);
        const Scalar beta = spot.scalar(job.beta, SECOND_FACTOR);
        const Output<T> output(spot.view(job.y, OUTPUT), i, true, alpha, beta);
        return output.finish(row_sum(i, i - below, i + above));
    }
    const bool is_lower = (a.triangle == LOWER) != a.transposed;
    for (Index turn = 0; turn < a.rows; turn++) {
        const Index i = is_lower == job.solve ? turn : a.rows - 1 - turn;
        const T sum = is_lower ? row_sum(i, i - width, i - 1) : row_sum(i, i + 1, i + width);
        T &own = *at<T>(x, i);
        if (a.unit_diagonal) own = job.solve ? own - sum : own + sum;
        else own = job.solve ? divided(own - sum, element(i, i)) : mul_add(element(i, i), own, sum);
    }
}
