cimport cython


@cython.final
cdef class Settings:
    cdef readonly bint allow_copies, vendor_only
    cdef int offload
    cdef tuple monitors

    cdef Settings copy(self)


cdef object SETTINGS
cdef Settings current_settings()
