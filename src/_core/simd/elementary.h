/* exp and log of a vector, good to a few units in the last place. */
#pragma once

#include "vector.h"

#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33
/* Adding this rounds to an integer, and leaves it in the low bits. */
#define ROUNDER 0x1.8p52

typedef uint64_t words __attribute__((vector_size(8 * WIDTH)));

/* 0 below -708, and e^709 above 709. */
INLINE vec exponential(vec x) {
    const vec capped = smaller(x, splat(709));
    const vec rounded = capped * 0x1.71547652b82fep0 + ROUNDER, n = rounded - ROUNDER;
    const vec r = capped - n * LN2_HIGH - n * LN2_LOW, r2 = r * r, r4 = r2 * r2;
    const vec low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
    const vec middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
    const vec high =
        (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800));
    const vec series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
    return keep(x > -708, (vec)((words)series + ((words)rounded << 52)));
}

/* For x >= 0. Zero and subnormal numbers give about -709. */
INLINE vec logarithm(vec x) {
    const uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd;
    const words biased = ((words)x + (one - root_half)) >> 52;
    const vec n = (vec)(biased | (words)splat(ROUNDER)) - (ROUNDER + 1023);
    const vec m = (vec)((words)x - (biased << 52) + one);
    const vec s = (m - 1) / (m + 1), z = s * s, z2 = z * z, z4 = z2 * z2;
    const vec low = (2. / 3 + z * (2. / 5)) + z2 * (2. / 7 + z * (2. / 9));
    const vec high = (2. / 11 + z * (2. / 13)) + z2 * (2. / 15 + z * (2. / 17)) + z4 * (2. / 19);
    return n * LN2_HIGH + (2 * s + (s * z * (low + z4 * high) + n * LN2_LOW));
}
