# tape.h says what each of these means.

from blasfacade._jobs.records cimport ROLES, Formula, Index, Job, Map, Product, Reduction, View


cdef extern from "_jit/tape.h" nogil:
    enum:
        WINDOW_BITS
        NO_BUFFER, CONSTANTS, NUMBERS, ARENA, FIRST_ARRAY
        ENTER, REPEAT, CALLBACK, GROUP, CHAIN, STOP
        MAX_GROUP, MAX_CHAIN

    ctypedef struct Control:
        char *condition
        Index jump
        int number
        bint calls_back, is_hot

    ctypedef struct Step:
        unsigned char kind, axes, vendor_only
        unsigned size
        Map map
        Reduction reduction
        Formula formula
        Product product
        Control control

    ctypedef struct Axis:
        Index length
        Index strides[ROLES]

    Index origin_of(Index buffer)
    Index buffer_of(const void *address)
    bint is_on_host(const void *address)
    char *shifted(const void *address, const Index *shifts)
    int count_addresses(const Step *step)
    char **address_at(const Step *step, int place)
    Index size_of_step(int kind, int axes)
    Axis *axes_of(const Step *step)
    const Step *step_after(const Step *step)
    bint is_mixed_step(const Step *step)
    void store_job(Step *step, const Job *job, bint vendor_only)
    void load_job(Job *job, const Step *step, const Index *shifts)
    void read_factors(Job *job, const Step *step, bint is_all_on_host)
    bint settle_factors(Job *job, const Step *step, bint is_all_on_host)
    void carry_operands(Formula *job, const Step *step)
    unsigned long long code_of(const Step *step)
    const View *lead_of(const Step *step)
