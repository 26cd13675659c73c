#include "base/cpu.h"

#include <stdlib.h>
#include <string.h>

static ssm_instructions chosen = SSM_BASELINE;

#if defined(__x86_64__)
/* Runs as the library loads, so the choice never changes under a running job. */
__attribute__((constructor)) static void choose_instructions(void)
{
    const char *named = getenv("SIGSSM_SIMD"), *limit = named == NULL ? "" : named;
    __builtin_cpu_init();
    if (strcmp(limit, "baseline") == 0 || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma")) {
        return;
    }
    const int wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                     __builtin_cpu_supports("avx512vl");
    chosen = wide && strcmp(limit, "avx2") != 0 ? SSM_AVX512 : SSM_AVX2;
}
#endif

ssm_instructions ssm_cpu_instructions(void)
{
    return chosen;
}
