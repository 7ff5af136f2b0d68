cdef extern from "_backends/cpu/loops/loops.h":
    ctypedef struct Cpu:
        pass

cdef Cpu this_cpu() noexcept
