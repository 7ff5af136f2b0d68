// Batches of products and updates, other than those with a triangular matrix.
#include "items.cuh"

// A thread makes TILE x TILE outputs. Tiles wholly outside `triangle` are left out.
template <int TILE, class T, class Z, class Finish>
INLINE void multiply_tiles(const Staged<T, Z> &out, int rows, int cols, int triangle, int depth,
                           const T *left, int left_pitch, const T *right, int right_pitch,
                           int row_pitch, Finish finish_for) {
    const int across = (cols + TILE - 1) / TILE;
    const int tiles = triangle ? across * (across + 1) / 2 : (rows + TILE - 1) / TILE * across;
#pragma unroll 1
    for (int turn = threadIdx.x; turn < out.group.items * tiles; turn += ITEM_THREADS) {
        const int item = quotient(turn, tiles), place = turn - item * tiles;
        int i = place, j = 0;
        if (triangle) find_in_triangle(triangle, place, i, j);
        else if (across > 1) i = quotient(place, across), j = place - i * across;
        i *= TILE, j *= TILE;
        const auto finish = finish_for(item);
        const T *x[TILE], *y[TILE];
        T sums[TILE][TILE] = {};
#pragma unroll
        for (int r = 0; r < TILE; r++) {
            x[r] = left + item * left_pitch + (r ? min(i + r, rows - 1) : i) * row_pitch;
            y[r] = right + item * right_pitch + (r ? min(j + r, cols - 1) : j) * row_pitch;
        }
#pragma unroll(TILE < 3 || sizeof(T) == 4 ? 4 : 2)
        for (int k = 0; k < depth; k++)
#pragma unroll
            for (int r = 0; r < TILE; r++)
#pragma unroll
                for (int c = 0; c < TILE; c++) sums[r][c] = mul_add(x[r][k], y[c][k], sums[r][c]);
        T *const corner = out.item(item) + i * out.piece.row_pitch + j;
#pragma unroll
        for (int r = 0; r < TILE; r++)
#pragma unroll
            for (int c = 0; c < TILE; c++)
                if ((!r || i + r < rows) && (!c || j + c < cols))
                    finish(corner[r * out.piece.row_pitch + c], sums[r][c]);
    }
}

template <class T, int TILE, class Z = T, class X = T, class Y = T>
__global__ void __launch_bounds__(ITEM_THREADS) multiply_items(const ProductsTask task) {
    const Matrix &whole = task.pieces[OUTPUT].matrix;
    unsigned number = blockIdx.x;
    Window tile = {0, 0, task.rows, task.cols};
    if (task.tiles > 1) {
        number /= task.tiles;
        tile.top = Index(blockIdx.x % task.tiles / task.tiles_across) * task.rows;
        tile.left = Index(blockIdx.x % task.tiles_across) * task.cols;
        if (is_outside(whole.triangle, tile.top, tile.left)) return;
        tile.rows = min(Index(task.rows), whole.rows - tile.top);
        tile.cols = min(Index(task.cols), whole.cols - tile.left);
    }
    const Group group(task.groups, number);
    const Staged<T, Z> out = {task.pieces[OUTPUT], group, OUTPUT};
    const Staged<T, X> x = {task.pieces[FIRST_INPUT], group, FIRST_INPUT};
    const Staged<T, Y> y = {task.pieces[SECOND_INPUT], group, SECOND_INPUT};
    const ItemFactor<T> alphas(group, task.alpha, FIRST_FACTOR);
    const ItemFactor<T> betas(group, task.beta, SECOND_FACTOR);
    const bool adjoint = whole.structure == HERMITIAN;
    if (betas.varying || !equals(betas.fixed, 0)) out.fetch(tile);

#pragma unroll 1
    for (Index done = 0; done < task.length; done += task.depth)
#pragma unroll 1
        for (int second = 0; second < task.terms; second++) {
            const int depth = min(Index(task.depth), task.length - done);
            const Window left = {tile.top, done, tile.rows, depth};
            const Window right = {tile.left, done, tile.cols, depth};
            x.fetch(second ? right : left, true);
            y.fetch(second ? left : right);
            await_copies();
            x.interpret(second ? right : left, adjoint && second);
            y.interpret(second ? left : right, adjoint && !second);
            __syncthreads();
            const int x_pitch = x.piece.item_pitch, y_pitch = y.piece.item_pitch;
            multiply_tiles<TILE>(
                out, tile.rows, tile.cols, tile.top == tile.left ? whole.triangle : FULL, depth,
                second ? y.item(0) : x.item(0), second ? y_pitch : x_pitch,
                second ? x.item(0) : y.item(0), second ? x_pitch : y_pitch, x.piece.row_pitch,
                [&](int item) {
                    const T alpha = conj_if(adjoint && second, alphas.of(item));
                    const T beta = done || second ? make<T>(1) : betas.of(item);
                    return [=](T &cell, T sum) { cell = combined(alpha, sum, beta, cell); };
                });
            __syncthreads();
        }
    out.store(tile);
}
