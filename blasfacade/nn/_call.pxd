from blasfacade._arrays.operand cimport Operand
from blasfacade._backends.cuda.queue cimport Kernel
from blasfacade._backends.records cimport Index
from blasfacade._core.matrices cimport MatrixCall
from blasfacade.nn._jobs cimport NnLoops


cdef class RealCall(MatrixCall):
    cdef const NnLoops *loops(self) noexcept
    cdef int launch(self, Kernel kernel, int variant, Index threads, const void *job) except -1


cdef Kernel real_kernel(str file, str name, tuple variants=*)
cdef object as_numpy(Operand operand, char *data)
