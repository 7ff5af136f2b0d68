from blasfacade._backends.records cimport Index
from blasfacade._backends.vendor cimport BlasCall


cdef Index largest_integer() noexcept
cdef bint scipy_offers(int family, int dtype) noexcept
cdef void call_scipy(const BlasCall *call) noexcept nogil

# False if SciPy's BLAS must not get this call. Of level 3, that is only ever a trsm.
cdef bint scipy_takes(const BlasCall *call) noexcept

# These go around a call without the GIL: after releasing it, and before taking it again.
cdef void enter_scipy() noexcept nogil
cdef void leave_scipy() noexcept nogil
