cdef extern from "base/status.h":
    enum:
        SSM_OK
        SSM_ERR_NO_MEMORY
        SSM_ERR_CANCELLED


cdef extern from "base/jobs.h":
    ctypedef struct ssm_monitor:
        pass


cdef inline void *address(array, dtype) except NULL:
    """The memory of a C-contiguous array, which the caller keeps alive."""
    if array.dtype != dtype or not array.flags.c_contiguous:
        raise TypeError(f"expected a contiguous array of {dtype}")
    return <void *> <size_t> array.ctypes.data


cdef inline double *doubles(array) except NULL:
    return <double *> address(array, "f8")


cdef inline ssm_monitor *monitor_of(monitor) except NULL:
    """The C view of a sigssm.jobs.Monitor."""
    return <ssm_monitor *> address(monitor.counters, "i8")


cdef inline int check(int status) except -1:
    if status == SSM_ERR_NO_MEMORY:
        raise MemoryError("not enough memory for this analysis")
    if status == SSM_ERR_CANCELLED:
        raise KeyboardInterrupt
    if status != SSM_OK:
        raise FloatingPointError("the computation overflowed or lost all precision")
    return 0
