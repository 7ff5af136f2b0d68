/* A recorded function, as the back ends replay it: steps of varying size, one after another. */
#ifndef BLASFACADE_TAPE_H
#define BLASFACADE_TAPE_H
#include <stddef.h>
#include <string.h>

#include "formula.h"
#include "job.h"

/* A recorded address is the number of a buffer, and then an offset from the middle of its window.
   A replay adds a shift for each buffer. The first three are null, or always on the host. */
enum { WINDOW_BITS = 40 };
enum { NO_BUFFER, CONSTANTS, NUMBERS, ARENA, FIRST_ARRAY };

static inline Index origin_of(Index buffer) { return (2 * buffer + 1) << (WINDOW_BITS - 1); }
static inline Index buffer_of(const void *address) { return (Index)address >> WINDOW_BITS; }
static inline int is_on_host(const void *address) { return buffer_of(address) <= NUMBERS; }

HOT char *shifted(const void *address, const Index *shifts) {
    return (char *)((Index)address + shifts[buffer_of(address)]);
}

/* The kinds of step that are no job. */
enum {
    ENTER = CUSTOM + 1, /* goes on past the loop's REPEAT unless `condition` holds */
    REPEAT,             /* goes back to the step after the loop's ENTER if it holds */
    CALLBACK,           /* hands over to the Python function `number` */
    GROUP,              /* the next `number` steps are short enough for one block of a GPU */
    CHAIN,              /* or they are long, and can take their vectors piece by piece together */
    STOP
};
enum { MAX_GROUP = 24, MAX_CHAIN = 8 };

typedef struct {
    char *condition; /* a boolean */
    Index jump;      /* in bytes, from this step */
    int number;
    int calls_back; /* of a loop */
    int is_hot;     /* a group is worth a kernel of its own; one kernel can run a whole loop */
} Control;

/* Only as much of it exists as its kind needs. A batch follows, an axis at a time. */
typedef struct {
    unsigned char kind, axes, vendor_only : 1, tf32 : 1;
    unsigned char form; /* of a formula for one number, else 0 */
    unsigned size;
    union {
        Map map;
        Reduction reduction;
        Product product;
        Formula formula;
        Control control;
    };
} Step;

typedef struct { Index length, strides[ROLES]; } Axis;

/* Of each kind: its bytes, and where its addresses are. The first is the one that is written. */
#define AT offsetof
static const struct { short size, count, addresses[6]; } CONTENTS[STOP + 1] = {
    [MAP] = {sizeof(Map), 6, {AT(Map, z), AT(Map, x), AT(Map, y), AT(Map, alpha.device),
                              AT(Map, beta.device), AT(Map, device_param)}},
    [REDUCTION] = {sizeof(Reduction), 4, {AT(Reduction, result), AT(Reduction, x), AT(Reduction, y),
                                          AT(Reduction, addend.device)}},
    [PRODUCT] = {sizeof(Product), 5, {AT(Product, y), AT(Product, a), AT(Product, x),
                                      AT(Product, alpha.device), AT(Product, beta.device)}},
    [UPDATE] = {sizeof(Update), 5, {AT(Update, a), AT(Update, x), AT(Update, y),
                                    AT(Update, alpha.device), AT(Update, beta.device)}},
    [SYSTEM] = {sizeof(System), 4, {AT(System, a), AT(System, b), AT(System, pivots),
                                    AT(System, info)}},
    [FORMULA] = {AT(Formula, given), 4, {AT(Formula, cells[0]), AT(Formula, cells[1]),
                                         AT(Formula, cells[2]), AT(Formula, cells[3])}},
    [TRANSFER] = {sizeof(Transfer), 2, {AT(Transfer, target), AT(Transfer, source)}},
    [ENTER] = {sizeof(Control), 1}, [REPEAT] = {sizeof(Control), 1},
    [CALLBACK] = {sizeof(Control)}, [GROUP] = {sizeof(Control)}, [CHAIN] = {sizeof(Control)},
};
#undef AT

typedef char *MAY_ALIAS Address;

static inline int count_addresses(const Step *step) { return CONTENTS[step->kind].count; }

static inline Address *address_at(const Step *step, int place) {
    return (Address *)((char *)step + offsetof(Step, map) + CONTENTS[step->kind].addresses[place]);
}

static inline Index size_of_step(int kind, int axes) {
    return offsetof(Step, map) + CONTENTS[kind].size + axes * sizeof(Axis);
}

static inline Axis *axes_of(const Step *step) {
    return (Axis *)((char *)step + size_of_step(step->kind, 0));
}

HOT const Step *step_after(const Step *step) { return (const Step *)((char *)step + step->size); }

/* The formulas that a CPU has code of their own for: in a dtype, an op with the kinds of its result
   and of a. Each has a form, and all others share one. */
#define EACH_USUAL_IN(F, DO)                                                                       \
    DO(F, ASSIGN, F, F) DO(F, ABSOLUTE, F, F) DO(F, PLUS, F, F) DO(F, MINUS, F, F)                 \
    DO(F, TIMES, F, F) DO(F, OVER, F, F) DO(F, POWER, F, F) DO(F, LESS, BOOL, F)                   \
    DO(F, AT_MOST, BOOL, F) DO(F, EQUAL, BOOL, F) DO(F, UNEQUAL, BOOL, F) DO(F, SELECT, F, BOOL)
#define EACH_USUAL_FORMULA(DO) EACH_USUAL_IN(FLOAT32, DO) EACH_USUAL_IN(FLOAT64, DO)
#define USUAL_FORM(F, op) (2 + 2 * op + F)

/* An unused operand has the kind of the one before it. */
static inline int form_of(const Formula *job) {
#define TRY(F, name, result, a)                                                                    \
    if (job->op == name && !memcmp(job->kinds, (unsigned char[]){result, a, F, F}, 4))             \
        return USUAL_FORM(F, name);
    EACH_USUAL_FORMULA(TRY)
#undef TRY
    return 1;
}

static inline void store_job(Step *step, const Job *job, int vendor_only) {
    step->kind = job->kind, step->axes = job->batch.axes, step->vendor_only = vendor_only;
    step->size = size_of_step(job->kind, job->batch.axes), step->tf32 = job->tf32;
    step->form = job->kind == FORMULA && !job->batch.axes ? form_of(&job->formula) : 0;
    memcpy((char *)step + offsetof(Step, map), &job->map, CONTENTS[job->kind].size);
    for (int axis = 0; axis < job->batch.axes; axis++) {
        axes_of(step)[axis].length = job->batch.shape[axis];
        for (int role = 0; role < ROLES; role++)
            axes_of(step)[axis].strides[role] = job->batch.strides[role][axis];
    }
}

HOT void load_contents(Job *job, const Step *step, int kind, const Index *shifts) {
    /* One long copy would be a string instruction, which is slow to start. */
    _Pragma("GCC unroll 6") for (int at = 0; at < CONTENTS[kind].size; at += 64)
        memcpy((char *)&job->map + at, (char *)step + offsetof(Step, map) + at,
               least(64, CONTENTS[kind].size - at));
    _Pragma("GCC unroll 6") for (int place = 0; place < CONTENTS[kind].count; place++) {
        Index at = CONTENTS[kind].addresses[place];
        Address recorded = *(Address *)((char *)step + offsetof(Step, map) + at);
        *(Address *)((char *)&job->map + at) = shifted(recorded, shifts);
    }
}

/* With this replay's addresses. The commonest kinds get code with constant sizes. */
HOT void load_job(Job *job, const Step *step, const Index *shifts) {
    job->kind = step->kind, job->tf32 = step->tf32, job->batch.axes = step->axes;
    if (step->kind == MAP) load_contents(job, step, MAP, shifts);
    else if (step->kind == REDUCTION) load_contents(job, step, REDUCTION, shifts);
    else if (step->kind == PRODUCT) load_contents(job, step, PRODUCT, shifts);
    else if (step->kind == UPDATE) load_contents(job, step, UPDATE, shifts);
    else load_contents(job, step, step->kind, shifts);
    for (int axis = 0; axis < step->axes; axis++) {
        job->batch.shape[axis] = axes_of(step)[axis].length;
        for (int role = 0; role < ROLES; role++)
            job->batch.strides[role][axis] = axes_of(step)[axis].strides[role];
    }
}

/* Reads those factors of a loaded job that are one number on the host, as a plain call does. */
HOT void read_factors(Job *job, const Step *step, int is_all_on_host) {
    const int dtype = dtype_of(job);
    for (int role = FIRST_FACTOR; role < ROLES; role++)
        if ((is_all_on_host || is_on_host(*address_at(step, role))) && !moves(&job->batch, role))
            read_factor(factor_in(job, role), dtype);
}

/* The same for any kind of job, which a zero may restate. False if nothing is left to do. */
HOT int settle_factors(Job *job, const Step *step, int is_all_on_host) {
    if (job->kind == REDUCTION && (is_all_on_host || is_on_host(step->reduction.addend.device)))
        read_factor(&job->reduction.addend, job->reduction.dtype);
    if (job->kind == REDUCTION || job->kind > UPDATE) return 1;
    read_factors(job, step, is_all_on_host);
    return has_work(job);
}

/* A formula for a GPU, which takes the host's numbers along. */
static inline void carry_operands(Formula *job, const Step *step) {
    for (int place = 1; place < 4; place++)
        if (job->cells[place] && is_on_host(step->formula.cells[place])) {
            job->given[place - 1] = load_parts(job->cells[place], job->kinds[place]);
            job->cells[place] = 0;
        }
}

/* All that decides the instructions for a member of a group. From the lowest byte up: the kind, the
   op, then of a formula its domain, whether it is a batch, and its kinds. A product has its
   matrix's structure for an op, and its triangle after the conjugations. */
static inline unsigned long long code_of(const Step *step) {
    if (step->kind == MAP)
        return MAP | step->map.op << 8 | step->map.x.conj << 16 | step->map.y.conj << 24;
    if (step->kind == REDUCTION)
        return REDUCTION | step->reduction.op << 8 | step->reduction.x.conj << 16 |
               step->reduction.y.conj << 24;
    if (step->kind == PRODUCT)
        return PRODUCT | step->product.a.structure << 8 | step->product.a.cells.conj << 16 |
               step->product.x.conj << 24 | (unsigned long long)step->product.a.triangle << 32;
    unsigned long long code = FORMULA | step->formula.op << 8 | step->formula.domain << 16;
    for (int place = 0; place < 4; place++)
        code |= (unsigned long long)step->formula.kinds[place] << (32 + 8 * place);
    return code | step->axes << 24;
}

static inline int is_mixed_step(const Step *step) {
    const Product *p = &step->product;
    if (step->kind == PRODUCT) return any_differs(p->dtype, &p->a.cells, &p->x, &p->y);
    return step->kind == MAP ? is_mixed_map(&step->map) : is_mixed_reduction(&step->reduction);
}

/* The vector that gives a map, a reduction or a product its length and dtype. */
static inline const View *lead_of(const Step *step) {
    if (step->kind == PRODUCT) return &step->product.y;
    return step->kind == MAP ? &step->map.z : &step->reduction.x;
}

#endif
