from blasfacade._arrays.operand cimport Library


cpdef Library cupy_library()
