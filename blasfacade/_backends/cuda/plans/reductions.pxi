# Sums, norms and searches. Small ones take one block; the others a second launch to merge.

cdef extern from "reduction.h" nogil:
    enum:
        MAX_REDUCTION_THREADS, PACKS_IN_FLIGHT, ITEMS_IN_FLIGHT, PARTIAL_BYTES

    ctypedef struct ReductionTask:
        View x, y
        void *result
        void *partials
        Index chunks
        int head, blocks, op
        bint y_across
        Tiling tiling
        Scalar addend


cdef enum:
    # One block reads this much sooner than many can be given scratch and merged.
    MAX_ONE_BLOCK_BYTES = 384 << 10
    MAX_ONE_BLOCK_TILES = 8
    REDUCTION_THREADS = 512
    BLOCKS_PER_PROCESSOR = 8


@cython.final
cdef class ReductionKernels:
    """The kernels of the ops that share a state."""

    cdef Kernel vector, tiles, partials, lines

    def __init__(self, op, **options):
        self.vector = Kernel("reduction.cu", "reduce_vector", [op], **options)
        if op != "IAMAX":
            self.tiles = Kernel("reduction.cu", "reduce_tiles", [op], **options)
        if op != "NOT_FINITE":
            self.partials = Kernel("reduction.cu", "reduce_partials", [op], **options)
        if op not in ("NOT_FINITE", "DSDOT"):
            self.lines = Kernel("item_lines.cu", "reduce_lines", [op])


cdef ReductionKernels SEARCHES = ReductionKernels("IAMAX")
cdef ReductionKernels WIDE_DOTS = ReductionKernels("DSDOT", dtypes=(FLOAT32,))
# In the order of the ops' numbers.
cdef tuple BY_OP = (
    ReductionKernels("DOT"), ReductionKernels("NRM2"), ReductionKernels("ASUM"), SEARCHES, SEARCHES,
    WIDE_DOTS, WIDE_DOTS, ReductionKernels("NOT_FINITE"),
)


cdef inline void find_packs(ReductionTask *task, int shift, int threads) noexcept:
    """`shift` is that of the larger elements."""
    cdef size_t width = 16 >> shift
    task.head, task.chunks = -(<size_t>task.x.data >> size_shift(task.x.dtype)) % width, 0
    if is_in_packs(&task.x, task.head, width) and is_in_packs(&task.y, task.head, width):
        task.chunks = max(task.x.rows - task.head, 0) // (width * PACKS_IN_FLIGHT * threads)


cdef int run_reduction(Queue queue, const Reduction *job) except -1:
    cdef ReductionTask task
    cdef ReductionKernels kernels = <ReductionKernels>BY_OP[job.op]
    cdef Kernel kernel = kernels.vector
    cdef int inputs = 2 if job.op == DOT or job.op == DSDOT or job.op == SDSDOT else 1
    cdef int triangle = job.triangle if job.op == NOT_FINITE else <int>FULL
    cdef int threads = REDUCTION_THREADS
    cdef Index blocks = 1
    task.op, task.addend, task.result, task.partials = job.op, job.addend, job.result, NULL
    task.x = job.x
    task.y = job.y if inputs == 2 else job.x
    cdef int shift = max(size_shift(task.x.dtype), size_shift(task.y.dtype))

    if job.x.cols > 1 or triangle != FULL:
        kernel, threads = kernels.tiles, TILE_THREADS
        task.y_across = inputs == 2 and lies_across(&task.y)
        task.tiling = plan_tiles(&task.x, job.dtype, triangle, task.y_across)
        if task.tiling.count > MAX_ONE_BLOCK_TILES:
            blocks = task.tiling.count
    else:
        if task.x.rows > (MAX_ONE_BLOCK_BYTES // inputs) >> shift:
            blocks = ceil_div(task.x.rows, (16 * PACKS_IN_FLIGHT * REDUCTION_THREADS) >> shift)
        else:
            threads = min(WARP * ceil_div(task.x.rows, WARP * ITEMS_IN_FLIGHT),
                          <Index>MAX_REDUCTION_THREADS)
        find_packs(&task, shift, threads)
    task.blocks = min(blocks, BLOCKS_PER_PROCESSOR * device_of(queue).processors)
    kernel = storing(kernel, job.dtype, task.x.dtype, task.y.dtype)
    if task.blocks == 1 or kernels.partials is None:
        return queue.launch(kernel, job.dtype, 0, task.blocks, 1, threads, &task)

    cdef Scratch partials = queue.scratch(task.blocks * PARTIAL_BYTES)
    task.partials = partials.data
    queue.launch(kernel, job.dtype, 0, task.blocks, 1, threads, &task)
    return queue.launch(kernels.partials, job.dtype, 0, 1, 1, REDUCTION_THREADS, &task)
