/* A long LSTM sequence on a team of threads. A threaded BLAS would repack the weights in every step
   and idle through the cells. Here they are packed once, each thread's share stays in its cache,
   and BLAS gets the products in tiles so small that it computes them on the calling thread. */

enum { TILE_ROWS = 32, PANEL = 256 / sizeof(T), TILE_DEPTH = 128 };

/* A depth x width matrix, and its copy in panels of PANEL columns. */
typedef struct {
    const T *rows;
    T *panels;
    Index width, depth;
} Weights;

enum { INPUT_WEIGHTS, RECURRENT_WEIGHTS, PROJECTION_WEIGHTS, MATRICES };

typedef struct {
    const Sequence *job;
    Weights weights[MATRICES];
    int pieces, phases_per_step;
} Team;

typedef struct { Index first, end; } Range;

static Range share(Index count, Index unit, int piece, int pieces) {
    Index units = (count + unit - 1) / unit;
    Index first = units * piece / pieces, end = units * (piece + 1) / pieces;
    return (Range){first * unit, least(end * unit, count)};
}

static void pack(const Weights *w, Range columns) {
    for (Index k = 0; k < w->depth; k++)
        for (Index j = columns.first; j < columns.end; j += PANEL)
            memcpy(w->panels + j * w->depth + k * PANEL, w->rows + k * w->width + j,
                   least(PANEL, columns.end - j) * sizeof(T));
}

enum { DTYPE = sizeof(T) == 4 ? FLOAT32 : FLOAT64 };

/* The transpose of a block in C order. */
static View turned(const T *data, Index rows, Index cols, Index row_step) {
    return (View){(char *)data, cols, rows, 1, row_step, 0, DTYPE};
}

/* A block of y = x w + beta y. */
static void multiply(const Team *team, const T *x, Index x_step, int which, T beta, T *y,
                     Range rows, Range columns) {
    const Weights *w = team->weights + which;
    for (Index band = rows.first; band < rows.end; band += 4 * TILE_ROWS)
        for (Index j = columns.first; j < columns.end; j += PANEL)
            for (Index k = 0; k < w->depth; k += TILE_DEPTH)
                for (Index i = band; i < least(band + 4 * TILE_ROWS, rows.end); i += TILE_ROWS) {
                    Index height = least(TILE_ROWS, rows.end - i);
                    Index width = least(PANEL, columns.end - j);
                    Index depth = least(TILE_DEPTH, w->depth - k);
                    const T *panel = w->panels + j * w->depth + k * PANEL;
                    Job tile;
                    start_job(&tile, PRODUCT);
                    tile.product = (Product){
                        DTYPE, general_matrix(turned(panel, depth, width, PANEL)),
                        turned(x + i * x_step + k, height, depth, x_step),
                        turned(y + i * w->width + j, height, width, w->width),
                        host_scalar(1), host_scalar(k ? 1 : beta)};
                    cpu.run(&tile);
                }
}

enum { PACKING, INPUT_PRODUCT, FIRST_STEP };
enum { RECURRENT_PRODUCT, CELLS, PROJECTION_PRODUCT, BIAS_AND_CLIP };

static void sequence_piece(const void *shared, Index phase, int piece) {
    const Team *team = shared;
    const Sequence *job = team->job;
    Cell cells = job->cell;
    Projection after = job->after;
    Index batch = cells.batch, outputs = after.outputs, width = cells.gate_count * cells.cells;
    if (phase == PACKING) {
        for (const Weights *w = team->weights; w < team->weights + MATRICES; w++)
            pack(w, share(w->width, PANEL, piece, team->pieces));
        return;
    }
    if (phase == INPUT_PRODUCT) {
        multiply(team, (const T *)job->x.data, job->x.row_step, INPUT_WEIGHTS, 0, (T *)cells.gates,
                 share(job->x.rows, TILE_ROWS, piece, team->pieces), (Range){0, width});
        return;
    }
    Index t = (phase - FIRST_STEP) / team->phases_per_step;
    T *gates = (T *)cells.gates + t * batch * width, *h = (T *)job->hs + t * batch * outputs;
    T *unprojected = job->projection ? (T *)cells.output : h;
    Range all = {0, batch}, samples = share(batch, 1, piece, team->pieces);
    cells.batch = after.batch = samples.end - samples.first;
    switch ((phase - FIRST_STEP) % team->phases_per_step) {
    case RECURRENT_PRODUCT:
        multiply(team, t ? h - batch * outputs : (const T *)job->first_h, outputs,
                 RECURRENT_WEIGHTS, 1, gates, all, share(width, PANEL, piece, team->pieces));
        break;
    case CELLS:
        cells.gates = (char *)(gates + samples.first * width);
        cells.state += samples.first * cells.cells * sizeof(T);
        cells.output = (char *)(unprojected + samples.first * cells.cells);
        cell(&cells);
        break;
    case PROJECTION_PRODUCT:
        multiply(team, unprojected, cells.cells, PROJECTION_WEIGHTS, 0, h, all,
                 share(outputs, PANEL, piece, team->pieces));
        break;
    case BIAS_AND_CLIP:
        after.output = (char *)(h + samples.first * outputs);
        projection(&after);
    }
}

/* Steps that repay packing, and a step's multiplications that repay one more thread's waiting. */
enum { MANY_STEPS = 4, WORK_PER_THREAD = 1 << 18 };

static int sequence(const Sequence *job) {
    Index width = job->cell.gate_count * job->cell.cells, outputs = job->after.outputs, size = 0;
    double work = (double)job->cell.batch * width * outputs;
    if (job->steps < MANY_STEPS || job->x.col_step != 1 || work < WORK_PER_THREAD) return 0;
    int threads = fmin(*cpu.processors, work / WORK_PER_THREAD);
    Team team = {job,
                 {{(T *)job->weights, NULL, width, job->x.cols},
                  {(T *)job->recurrent, NULL, width, outputs},
                  {(T *)job->projection, NULL, job->projection ? outputs : 0, job->cell.cells}},
                 .pieces = PIECES_PER_THREAD * threads,
                 .phases_per_step = 1 + (job->projection ? BIAS_AND_CLIP : CELLS)};
    Index starts[MATRICES];
    for (int k = 0; k < MATRICES; k++) {
        starts[k] = size;
        size += (team.weights[k].width + PANEL - 1) / PANEL * PANEL * team.weights[k].depth;
    }
    T *panels = aligned_alloc(64, size * sizeof(T));
    if (!panels) return 0;
    for (int k = 0; k < MATRICES; k++) team.weights[k].panels = panels + starts[k];
    cpu.pass_in();
    in_phases(sequence_piece, &team, FIRST_STEP + job->steps * team.phases_per_step, threads);
    cpu.pass_out();
    free(panels);
    return 1;
}
