/* Each kernel family is one table of functions, compiled once per instruction set. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SCO_BASELINE, SCO_AVX2, SCO_AVX512 };

/* DECLARE_FAMILY(T) declares T's tables and T_for(instruction_set), which picks one. */
#if defined(__x86_64__)
#define DECLARE_FAMILY(T)                                                       \
    extern const T T##_baseline, T##_avx2, T##_avx512;                          \
    static inline const T *T##_for(int set) {                                   \
        return set == SCO_AVX512 ? &T##_avx512                                  \
                                 : set == SCO_AVX2 ? &T##_avx2 : &T##_baseline; \
    }
#else
#define DECLARE_FAMILY(T)        \
    extern const T T##_baseline; \
    static inline const T *T##_for(int set) { return (void)set, &T##_baseline; }
#endif

#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
#define DEFINE_FAMILY(T) const T JOIN(T, INSTRUCTION_SET)

static inline int sco_widest_instruction_set(void) {
#if defined(__x86_64__)
    if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
          __builtin_cpu_supports("bmi2")))
        return SCO_BASELINE;
    if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
          __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")))
        return SCO_AVX2;
    return SCO_AVX512;
#else
    return SCO_BASELINE;
#endif
}
