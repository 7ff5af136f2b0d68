from blasfacade._backends.records cimport Index
from blasfacade._backends.vendor cimport BlasCall


cdef Index largest_integer() noexcept
cdef bint scipy_offers(int family, int dtype) noexcept
cdef void call_scipy(const BlasCall *call) noexcept nogil
