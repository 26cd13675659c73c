"""Process-wide settings of the C core."""

cdef extern from "cblas.h":
    void scipy_openblas_set_num_threads(int threads)

cdef extern from "base/cpu.h":
    int ssm_cpu_instructions()

# Jobs are the unit of threading, and a threaded BLAS would change a result's last bits.
# This copy of OpenBLAS is ours alone, so NumPy and SciPy keep their threads.
scipy_openblas_set_num_threads(1)

INSTRUCTIONS = ("baseline", "avx2", "avx512")[ssm_cpu_instructions()]
