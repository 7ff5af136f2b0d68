from blasfacade._arrays.operand cimport Library, Operand


cdef Library library_of(value)
cdef Operand describe(str name, array)
cdef str dtype_name(Operand operand)
