cimport cython


ctypedef void *Handle

cdef struct PoolProperties:
    int allocation_type, handle_types, location_type, location
    char reserved[72]

cdef struct CopyEnd:
    size_t x, y
    int memory_type
    void *host
    void *address
    Handle array
    size_t pitch

cdef struct Copy2D:
    CopyEnd source, target
    size_t width, height

cdef struct Driver:
    int (*init)(unsigned) noexcept nogil
    int (*version)(int *) noexcept nogil
    int (*error_text)(int, const char **) noexcept nogil
    int (*device_count)(int *) noexcept nogil
    int (*device_name)(char *, int, int) noexcept nogil
    int (*device_memory)(size_t *, int) noexcept nogil
    int (*device_attribute)(int *, int, int) noexcept nogil
    int (*primary_context)(Handle *, int) noexcept nogil
    int (*current_context)(Handle *) noexcept nogil
    int (*push_context)(Handle) noexcept nogil
    int (*pop_context)(Handle *) noexcept nogil
    int (*exchange_capture_mode)(int *) noexcept nogil
    int (*load_module)(Handle *, const char *) noexcept nogil
    int (*find_function)(Handle *, Handle, const char *) noexcept nogil
    int (*launch)(
        Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
        Handle, const void **, void **,
    ) noexcept nogil
    int (*create_pool)(Handle *, const PoolProperties *) noexcept nogil
    int (*set_pool_attribute)(Handle, int, void *) noexcept nogil
    int (*allocate)(char **, size_t, Handle, Handle) noexcept nogil
    int (*free)(void *, Handle) noexcept nogil
    int (*allocate_pinned)(char **, size_t, unsigned) noexcept nogil
    int (*copy)(void *, const void *, size_t, Handle) noexcept nogil
    int (*copy_2d)(const Copy2D *, Handle) noexcept nogil
    int (*create_stream)(Handle *, unsigned) noexcept nogil
    int (*stream_wait_event)(Handle, Handle, unsigned) noexcept nogil
    int (*synchronize_stream)(Handle) noexcept nogil
    int (*capture_status)(Handle, int *) noexcept nogil
    int (*create_event)(Handle *, unsigned) noexcept nogil
    int (*record_event)(Handle, Handle) noexcept nogil
    int (*query_event)(Handle) noexcept nogil
    int (*synchronize_event)(Handle) noexcept nogil
    int (*destroy_event)(Handle) noexcept nogil

cdef Driver driver

cdef struct Visit:
    bint pushed
    int capture_mode


@cython.final
cdef class Device:
    cdef readonly int number, processors, capability
    cdef readonly str name
    cdef Handle context, pool
    cdef Handle offload_stream
    cdef list functions  # loaded kernels, by slot
    cdef dict handles_by_stream  # idle ones, of cuBLAS
    cdef list guest_handles

    cdef Visit enter(self) noexcept nogil
    cdef int leave(self, Visit visit, int status) noexcept nogil
    cdef char *allocate_pinned(self, size_t size) except NULL


@cython.final
cdef class Event:
    cdef Device device
    cdef Handle handle

    cdef int record(self, Handle stream) except -1
    cdef int hold_back(self, Handle stream) except -1
    cpdef bint is_done(self) except -1
    cpdef wait(self)


cdef int check(int status, str action) except -1
cpdef Device get_device(int number)
