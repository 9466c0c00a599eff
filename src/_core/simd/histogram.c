#include "histogram.h"

#include "vector.h"

#define CHUNK 256
#define POSITION_BITS (((int64_t)1 << 51) - 1)

/* Lane j of part k holds t^(k * WIDTH + j), multiplied up in the same order at every width. */
INLINE vec powers(const vec squarings[4], int k) {
    vec product = splat(1);
    UNROLL for (int b = 0; b < 4; b++) {
        flags wanted;
        UNROLL for (int j = 0; j < WIDTH; j++) wanted[j] = -((k * WIDTH + j) >> b & 1);
        if (1 << b < WIDTH) product *= choose(wanted, squarings[b], splat(1));
        else if (k * WIDTH >> b & 1) product *= squarings[b];
    }
    return product;
}

static void add(Histogram *h, const double *differences, ptrdiff_t count, double noise, double scale,
                double edge) {
    typedef uint64_t words __attribute__((vector_size(8 * WIDTH)));
    double positions[CHUNK];
    int64_t bins[CHUNK];
    double *const moments = h->moments;
    int64_t low = h->low, high = h->high, zeros = 0;
    for (; count > 0; count -= CHUNK, differences += CHUNK) {
        const ptrdiff_t size = count < CHUNK ? count : CHUNK;
        EACH_VECTOR(size,
            const vec excess = magnitude(load(differences, i, live, 0)) - noise;
            const flags inner = excess < 0;
            const vec scaled = magnitude(excess) * scale;
            const flags y = (flags)choose(inner, smaller(scaled, splat(edge)), scaled);
            const vec position = ((vec)((y & POSITION_BITS) | (flags)splat(4)) - 5);
            const flags bin = (flags)((words)y >> 51 << 1) - inner;
            memcpy(positions + i, &position, sizeof position);
            memcpy(bins + i, &bin, sizeof bin););
        for (ptrdiff_t i = 0; i < size; i++) {
            const int64_t bin = bins[i];
            if (bin < 4) {
                zeros++;
                continue;
            }
            low = bin < low ? bin : low;
            high = bin > high ? bin : high;
            vec squarings[4] = {splat(positions[i])};
            UNROLL for (int b = 1; b < 4; b++) squarings[b] = squarings[b - 1] * squarings[b - 1];
            double *const row = moments + bin * SCO_MOMENTS;
            UNROLL for (int k = 0; k < SCO_MOMENTS / WIDTH; k++)
                store(row, k * WIDTH, WIDTH, 0, load(row, k * WIDTH, WIDTH, 0) + powers(squarings, k));
        }
    }
    moments[0] += zeros;
    h->low = low, h->high = high;
}

DEFINE_FAMILY(HistogramKernels) = {add};
