/* Element-wise jobs over all the axes of a batch and its items. They go by blocks, in which each
   operand is contiguous or is copied to be so: the vectors are long however short the last axis. */
#include "mixed.h"

enum { BLOCK = 256, MAX_ELEMENT = 16, LINE_BYTES = 2 * BLOCK * MAX_ELEMENT };
/* A block that needs no copies can be longer, and one that is only converted can fill a line. */
enum { LONG_BLOCK = 1 << 13 };

typedef struct {
    Map map;
    Batch outer;       /* of the blocks */
    int cut;           /* the axis that they cut */
    char *data[ROLES]; /* null for a role that is not used */
    Index inner, slices, cut_length; /* a block is `slices` of `inner` elements, or what is left */
    int dtypes[ROLES], is_contiguous[ROLES], has_factors;
    Index offsets[ROLES][BLOCK];
} Blocks;

static void copy_block(char *line, char *data, const Index *offsets, Index n, Index size,
                       int back) {
#define COPY_EACH(bytes)                                                                           \
    if (size == bytes && back)                                                                     \
        for (Index k = 0; k < n; k++) memcpy(data + offsets[k], line + k * bytes, bytes);          \
    else if (size == bytes)                                                                        \
        _Pragma("GCC unroll 4") for (Index k = 0; k < n; k++)                                      \
            memcpy(line + k * bytes, data + offsets[k], bytes)
    COPY_EACH(2);
    COPY_EACH(4);
    COPY_EACH(8);
    COPY_EACH(16);
}

static int is_line(const Blocks *all, int role) {
    return all->is_contiguous[role] && all->dtypes[role] == all->map.dtype;
}

/* Between a role's block at `data` and a line of the given dtype. */
HOT void move_block(const Blocks *all, int role, char *data, char *line, int dtype, Index n,
                    int back) {
    _Alignas(CACHE_LINE) char gathered[LINE_BYTES];
    const int stored = all->dtypes[role], is_apart = !all->is_contiguous[role];
    char *run = !is_apart ? data : stored == dtype ? line : gathered;
    if (back && run != line) convert_line(run, stored, line, dtype, n);
    if (is_apart) copy_block(run, data, all->offsets[role], n, item_size(stored), back);
    if (!back && run != line) convert_line(line, dtype, run, stored, n);
}

static Index length_at(const Blocks *all, const Cursor *at) {
    Index left = all->cut_length - at->index[all->cut] * all->slices;
    return all->inner * least(all->slices, left);
}

/* A mixed copy or swap, which needs no arithmetic. A side that is a line already serves as one. */
static void move_blocks(void *context, int rank, Index first, Index end) {
    const Blocks *all = context;
    const int dtype = all->map.dtype;
    _Alignas(CACHE_LINE) char line[LINE_BYTES], held[LINE_BYTES];
    Cursor at;
    for (seek(&at, &all->outer, first); first < end; first++, advance(&at, &all->outer, 1)) {
        Index n = length_at(all, &at);
        char *z = all->data[OUTPUT] + at.moved[OUTPUT];
        char *x = all->data[FIRST_INPUT] + at.moved[FIRST_INPUT];
        char *way = is_line(all, OUTPUT) ? z : is_line(all, FIRST_INPUT) ? x : line;
        if (all->map.op == SWAP) move_block(all, OUTPUT, z, held, dtype, n, 0);
        move_block(all, FIRST_INPUT, x, way, dtype, n, 0);
        move_block(all, OUTPUT, z, way, dtype, n, 1);
        if (all->map.op == SWAP) move_block(all, FIRST_INPUT, x, held, dtype, n, 1);
    }
}

static void map_blocks(void *context, int rank, Index first, Index end) {
    const Blocks *all = context;
    const int is_long = all->inner * all->slices > BLOCK && !all->has_factors;
    const Loops *loops = (is_long ? widest_loops : loops_for_batches)(all->map.dtype);
    _Alignas(CACHE_LINE) char lines[ROLES][LINE_BYTES];
    char *copied[ROLES] = {0}, *data[ROLES];
    Index counts[ROLES] = {0};
    Map map = all->map;
    View *views[] = {&map.z, &map.x, &map.y};
    int written = map.op == SWAP || map.op == ROTATE || map.op == ROTM ? FIRST_INPUT : OUTPUT;
    int overwrites = map.op == COPY || map.op == COMBINE || map.op == MULTIPLY;
    Cursor at;
    for (seek(&at, &all->outer, first); first < end; first++, advance(&at, &all->outer, 1)) {
        Index n = length_at(all, &at);
        for (int role = 0; role < ROLES; role++) {
            char *line = data[role] = all->data[role] ? all->data[role] + at.moved[role] : NULL;
            if (!line) line = map.z.data;
            else if (!is_line(all, role)) {
                line = lines[role];
                int is_there = copied[role] == data[role] && counts[role] >= n;
                if (!is_there && !(role == OUTPUT && overwrites))
                    move_block(all, role, data[role], line, map.dtype, n, 0), counts[role] = n;
                copied[role] = data[role];
            }
            if (role < VIEW_ROLES)
                *views[role] = (View){line, n, 1, 1, n, views[role]->conj, map.dtype};
            else if (all->has_factors)
                (role == FIRST_FACTOR ? &map.alpha : &map.beta)->device = line;
        }
        (all->has_factors ? loops->map_with_factors : loops->map)(&map);
        for (int role = 0; role <= written; role++)
            if (!is_line(all, role))
                move_block(all, role, data[role], lines[role], map.dtype, n, 1);
    }
}

/* Adds an axis in the order of the output's strides. */
static void insert_axis(Batch *to, Index length, const Index strides[ROLES]) {
    if (length == 1) return;
    Index axis = to->axes++, stride = magnitude(strides[OUTPUT]);
    for (; axis > 0 && magnitude(to->strides[OUTPUT][axis - 1]) < stride; axis--) {
        to->shape[axis] = to->shape[axis - 1];
        for (int role = 0; role < ROLES; role++)
            to->strides[role][axis] = to->strides[role][axis - 1];
    }
    to->shape[axis] = length;
    for (int role = 0; role < ROLES; role++) to->strides[role][axis] = strides[role];
}

static void list_axes(Batch *to, const Job *job) {
    const Map *map = &job->map;
    Index strides[ROLES];
    for (int axis = 0; axis < job->batch.axes; axis++) {
        for (int role = 0; role < ROLES; role++) strides[role] = job->batch.strides[role][axis];
        insert_axis(to, job->batch.shape[axis], strides);
    }
#define STRIDE(view, step) map->view.step * item_size(map->view.dtype)
#define STRIDES(step) (Index[ROLES]){STRIDE(z, step), STRIDE(x, step), STRIDE(y, step)}
    insert_axis(to, map->z.cols, STRIDES(col_step));
    insert_axis(to, map->z.rows, STRIDES(row_step));
    if (!to->axes) add_axis(to, 1);
}

/* Whether a block, which takes in the axes from `cut` on, is contiguous. If not, this lists its
   elements. */
static int list_offsets(Index *offsets, const Blocks *all, int cut, int role) {
    Index n = 1, size = item_size(all->dtypes[role]);
    int axis = all->outer.axes - 1;
#define LENGTH (axis == cut ? all->slices : all->outer.shape[axis])
    const Index *strides = all->outer.strides[role];
    for (; axis >= cut && (LENGTH == 1 || strides[axis] == n * size); axis--) n *= LENGTH;
    if (axis < cut) return 1;
    for (Index k = 0; k < n; k++) offsets[k] = k * size;
    for (; axis >= cut; n *= LENGTH, axis--)
        for (Index k = n, end = n * LENGTH, stride = strides[axis]; k < end; k++)
            offsets[k] = offsets[k - n] + stride;
    return 0;
}

/* If x lies across the blocks, those that share its cache lines follow each other. */
static void order_blocks(Blocks *all) {
    Batch *outer = &all->outer;
    const Index *strides = outer->strides[FIRST_INPUT], cut = all->cut;
    if (!cut || !all->data[FIRST_INPUT] || all->is_contiguous[FIRST_INPUT]) return;
    if (!strides[cut - 1] || magnitude(strides[cut - 1]) >= CACHE_LINE) return;
    const Batch given = *outer;
    for (int to = cut - 1, from = cut; to <= cut; to++, from--) {
        outer->shape[to] = given.shape[from];
        for (int role = 0; role < ROLES; role++)
            outer->strides[role][to] = given.strides[role][from];
    }
    all->cut--;
}

void map_in_blocks(const Job *job) {
    const Map *map = &job->map;
    Blocks all;
    Batch *outer = &all.outer;
    StoredScalar slots[2];
    int op = map->op, has_y = op == COMBINE || op == MULTIPLY;
    if (op == RESCALE && is_host(&map->beta, 1)) return;
    all.map = *map, all.has_factors = map->alpha.device || map->beta.device;
    if (keeps_bits(map)) all.map.dtype = map->z.dtype;
    const Index size = item_size(all.map.dtype);
    const int dtypes[ROLES] = {map->z.dtype, map->x.dtype, map->y.dtype, map->dtype, map->dtype};
    memcpy(all.dtypes, dtypes, sizeof dtypes);
    all.data[OUTPUT] = map->z.data, all.data[SECOND_INPUT] = has_y ? map->y.data : NULL;
    all.data[FIRST_INPUT] = op == SCALE || op == RESCALE ? NULL : map->x.data;
    for (int k = 0; k < 2; k++) {
        const Scalar *factor = k ? &map->beta : &map->alpha;
        int is_used = all.has_factors && (k ? op != SCALE && op != AXPY : op != RESCALE);
        void *value = factor->device ? (void *)factor->device
                                     : store_scalar(&slots[k], factor, map->dtype);
        all.data[FIRST_FACTOR + k] = is_used ? value : NULL;
    }
    outer->axes = 0, all.inner = 1;
    list_axes(outer, job);
    int cut = outer->axes - 1, is_direct = 1, is_contiguous = 1;
    for (; cut > 0 && all.inner * outer->shape[cut] <= BLOCK; cut--) all.inner *= outer->shape[cut];
    all.cut_length = outer->shape[cut], all.slices = least(BLOCK / all.inner, all.cut_length);
    for (int role = 0; role < ROLES; role++) {
        if (!all.data[role]) continue;
        all.is_contiguous[role] = list_offsets(all.offsets[role], &all, cut, role);
        is_contiguous &= all.is_contiguous[role], is_direct &= is_line(&all, role);
    }
    Index longest = is_direct && op != SWAP ? LONG_BLOCK : LINE_BYTES / size;
    if (is_contiguous && all.slices > 1) all.slices = least(longest / all.inner, all.cut_length);
    outer->axes = cut + 1, outer->shape[cut] = ceil_div(all.cut_length, all.slices);
    for (int role = 0; role < ROLES; role++) outer->strides[role][cut] *= all.slices;
    all.cut = cut, order_blocks(&all);
    Index blocks = items_in(outer), bytes = all.inner * all.slices * size;
    int only_moves = (op == COPY || op == SWAP) && is_mixed_map(map) && !map->x.conj;
    Share *share = only_moves ? move_blocks : map_blocks;
    share_units(share, &all, blocks, bytes, threads_for(blocks, bytes));
}
