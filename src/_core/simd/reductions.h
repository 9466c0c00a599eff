/* Reductions across lanes whose result does not depend on the order. */
#pragma once

#include "vector.h"

INLINE double largest_lane(sums top) {
    UNROLL for (int k = 1; k < PER_BLOCK; k++) top.part[0] = larger(top.part[k], top.part[0]);
    vec v = top.part[0];
    UNROLL for (int half = WIDTH / 2; half; half /= 2) {
        vec upper = v;
        UNROLL for (int j = 0; j < WIDTH; j++) upper[j] = v[j ^ half];
        v = larger(upper, v);
    }
    return v[0];
}

INLINE int any_lane(flags where) {
    int64_t any = 0;
    UNROLL for (int j = 0; j < WIDTH; j++) any |= where[j];
    return any != 0;
}
