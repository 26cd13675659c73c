/* Picks vector instructions at run time.
 *
 * A kernel file is compiled once for each instruction set. It defines its entry points as
 * SSM_VARIANT(name), its header declares them with SSM_DECLARE_VARIANTS, and other files call
 * SSM_DISPATCH(name). */
#ifndef SSM_CPU_H
#define SSM_CPU_H

typedef enum { SSM_BASELINE, SSM_AVX2, SSM_AVX512 } ssm_instructions;

/* The widest set that this processor runs, or a narrower one that SIGSSM_SIMD names. */
ssm_instructions ssm_cpu_instructions(void);

#if defined(__x86_64__)
#define SSM_DECLARE_VARIANTS(type, name) type name##_baseline, name##_avx2, name##_avx512
#define SSM_DISPATCH(name)                                                                         \
    (ssm_cpu_instructions() == SSM_AVX512 ? name##_avx512                                          \
     : ssm_cpu_instructions() == SSM_AVX2 ? name##_avx2                                            \
                                          : name##_baseline)
#else
#define SSM_DECLARE_VARIANTS(type, name) type name##_baseline
#define SSM_DISPATCH(name) name##_baseline
#endif

#define SSM_JOIN_NOW(name, set) name##_##set
#define SSM_JOIN(name, set) SSM_JOIN_NOW(name, set)
#define SSM_VARIANT(name) SSM_JOIN(name, SSM_INSTRUCTION_SET)

#endif
