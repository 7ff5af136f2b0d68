from blasfacade._backends.backend cimport Backend


cdef extern from "cpu/loops/loops.h":
    ctypedef struct Cpu:
        pass

cdef Backend CPU
cdef Cpu this_cpu() noexcept
