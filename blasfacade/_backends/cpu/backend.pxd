from blasfacade._backends.backend cimport Backend


cdef Backend CPU
