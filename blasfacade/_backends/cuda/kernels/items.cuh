// Finding the items of a batch, and moving them between global and shared memory.
#pragma once
#include "items.h"
#include "storage.cuh"
#include "walk.cuh"

// One index of a grid: how far it moves each role, and its coordinates on two chosen axes.
struct Spot {
    Index offsets[ROLES] = {};
    unsigned first = 0, second = 0;

    INLINE Spot(const Grid &grid, unsigned number, int first_axis = -1, int second_axis = -1) {
#pragma unroll 1
        for (int axis = grid.axes - 1; axis >= 0; axis--) {
            unsigned index = number;
            if (axis) number /= grid.shape[axis], index -= number * grid.shape[axis];
            if (axis == first_axis) first = index;
            if (axis == second_axis) second = index;
#pragma unroll
            for (int role = 0; role < ROLES; role++)
                offsets[role] += index * grid.strides[role][axis];
        }
    }

    INLINE View view(View view, int role) const { return view.data += offsets[role], view; }
    INLINE Scalar scalar(Scalar scalar, int role) const {
        if (scalar.device) scalar.device = moved(scalar.device, offsets[role]);
        return scalar;
    }
};

INLINE unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The items of one block.
struct Group {
    const Groups &all;
    const Spot spot;
    const int items;

    INLINE Group(const Groups &all, unsigned number)
        : all(all), spot(all.grid, number, all.axis),
          items(min(unsigned(all.size), all.length - spot.first * all.size)) {}

    template <class E> INLINE E *find(E *first, int role, int item) const {
        return moved(first, spot.offsets[role] + item * all.steps[role]);
    }
};

template <class T> struct ItemFactor {
    const T *varying, fixed;
    const Index step;

    INLINE ItemFactor(const Group &group, const Scalar &scalar, int role)
        : varying(scalar.device ? group.find(static_cast<const T *>(scalar.device), role, 0) : 0),
          fixed(make<T>(scalar.re, scalar.im)), step(group.all.steps[role]) {}

    INLINE T of(int item) const { return varying ? *moved(varying, item * step) : fixed; }
};

// Where element (i, j) of a matrix is stored. In a band, it must lie inside that.
struct Cell {
    Index offset;
    bool exists = true, conj, real = false;

    INLINE Cell(Index offset, bool conj, bool real) : offset(offset), conj(conj), real(real) {}

    // With `mirror`, the other triangle of a symmetric matrix exists too.
    INLINE Cell(const Matrix &a, Index i, Index j, bool mirror) : conj(a.cells.conj) {
        if (a.structure != GENERAL || a.storage != DENSE) {
            const auto transpose = [&, sum = i + j] { i = sum - i, j = sum - j; };
            if (a.transposed) transpose();
            if (is_outside(a.triangle, i, j)) {
                exists = mirror && a.structure != TRIANGULAR;
                conj ^= a.structure == HERMITIAN;
                transpose();
            }
            if (i == j) exists = !a.unit_diagonal, real = a.structure == HERMITIAN;
            if (a.storage == BAND) i += a.ku - j;
            if (a.storage == PACKED)
                i += j * (a.triangle == UPPER ? j + 1 : 2 * a.rows - j - 1) / 2, j = 0;
        }
        offset = i * a.cells.row_step + j * a.cells.col_step;
    }

    template <class T> INLINE T meaning(T stored) const {
        return real ? make<T>(real_part(stored)) : conj_if(conj, stored);
    }
};

struct Window {
    Index top, left;
    int rows, cols;
};

struct ByRows {
    static INLINE int slot(const Piece &piece, int i, int j) { return i * piece.row_pitch + j; }
};

// A triangle without gaps. An upper one is a lower one read backwards from its `last` row.
struct PackedRows {
    int last;

    INLINE int slot(const Piece &, int i, int j) const {
        return abs(last - i) * (abs(last - i) + 1) / 2 + abs(last - j);
    }
};

// A window on one operand in each item of a group, laid out in shared memory by `Layout`. Its
// elements are an E there, and an S where they are stored.
template <class E, class S = E, class Layout = ByRows> struct Staged {
    const Piece &piece;
    const Group &group;
    const int role;
    const Layout layout = {};

    INLINE E *item(int number) const {
        return reinterpret_cast<E *>(shared_room) + piece.start + number * piece.item_pitch;
    }

    // A thread stays on one cell while it runs through the items, so it finds that cell only once.
    template <class Visit> INLINE void walk(Window window, bool mirror, Visit visit) const {
        const Matrix &matrix = piece.matrix;
        const int items = piece.item_pitch ? group.items : 1, abreast = piece.abreast;
        const int depth = max(Index(-1 << 20), min(window.top - window.left, Index(1 << 20)));
        const Index far_step = abreast * group.all.steps[role];
        S *const origin = group.find(reinterpret_cast<S *>(matrix.cells.data), role, 0);
        const Index corner = at<S>(matrix.cells, window.top, window.left) - at<S>(matrix.cells, 0);
#pragma unroll 1
        for (int turn = threadIdx.x; turn < piece.cells.value * abreast; turn += blockDim.x) {
            const int first = piece.by_items ? turn % WARP : quotient(turn, piece.cells);
            const int place = piece.by_items ? turn / WARP : turn - first * piece.cells.value;
            const int slow = quotient(place, piece.width), fast = place - slow * piece.width.value;
            const int i = piece.by_rows ? slow : fast, j = piece.by_rows ? fast : slow;
            if (i >= window.rows || j >= window.cols) continue;
            if (depth + i - j < piece.lowest || depth + i - j > piece.highest) continue;
            const View &cells = matrix.cells;
            Cell cell(corner + unsigned(i) * cells.row_step + unsigned(j) * cells.col_step,
                      cells.conj, matrix.structure == HERMITIAN && depth + i == j);
            if (!piece.is_plain) cell = Cell(matrix, window.top + i, window.left + j, mirror);
            if (!cell.exists) continue;
            S *far = moved(origin + cell.offset, unsigned(first) * group.all.steps[role]);
            E *near = item(first) + layout.slot(piece, i, j);
            const auto take = [&] {
                visit(near, far, cell);
                far = moved(far, far_step), near += abreast * piece.item_pitch;
            };
            // Unrolled by hand, since the compiler would divide to count the turns.
            int left = items - first;
#pragma unroll 1
            for (; left > 3 * abreast; left -= 4 * abreast) take(), take(), take(), take();
#pragma unroll 1
            for (; left > 0; left -= abreast) take();
        }
    }

    INLINE void fetch(Window window, bool mirror = false) const {
        walk(window, mirror, [](E *near, const S *far, Cell) {
            if constexpr (is_same<E, S>) start_copy(near, far);
            else *near = converted<E>(*far);
        });
    }

    // Turns what this thread has fetched and awaited into what it stands for, or the conjugate.
    INLINE void interpret(Window window, bool conj = false) const {
        if constexpr (is_complex<E>)
            if (conj != piece.matrix.cells.conj || piece.matrix.structure == HERMITIAN)
                walk(window, true, [&](E *near, const S *, Cell cell) {
                    *near = conj_if(conj, cell.meaning(*near));
                });
    }

    INLINE void store(Window window) const {
        walk(window, false, [](const E *near, S *far, Cell cell) {
            *far = converted<S>(is_complex<E> && cell.real ? make<E>(real_part(*near)) : *near);
        });
    }
};
