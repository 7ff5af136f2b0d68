"""The pool that holds the package's scratch on a GPU. Unlike free memory, it is this process's."""

import ctypes

RESERVED_NOW, USED_NOW, USED_AT_MOST = 5, 7, 8  # attributes of a CUDA memory pool


def driver_and_pool():
    import cupy

    from blasfacade._backends.cuda.backend import get_device

    cupy.cuda.Device().synchronize()
    return ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(get_device(0).pool_handle)


def pool_bytes(attribute):
    (driver, pool), value = driver_and_pool(), ctypes.c_uint64()
    assert driver.cuMemPoolGetAttribute(pool, attribute, ctypes.byref(value)) == 0
    return value.value


def reset_peak():
    driver, pool = driver_and_pool()
    assert driver.cuMemPoolSetAttribute(pool, USED_AT_MOST, ctypes.byref(ctypes.c_uint64())) == 0
