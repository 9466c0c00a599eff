/* Primitives on bit masks. Bit j % 64 of word j / 64 says whether coordinate j is observed. */
#pragma once

#include "dispatch.h"

#define SCO_STRIDE 0x9E3779B97F4A7C15u
#define SCO_MIX(z) \
    (z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u, z = (z ^ z >> 27) * 0x94D049BB133111EBu, z ^= z >> 31)

/* SplitMix64's output number `counter` for the seed `key` (Steele, Lea and Flood 2014). */
static inline uint64_t sco_random_word(uint64_t key, uint64_t counter) {
    uint64_t z = key + (counter + 1) * SCO_STRIDE;
    return SCO_MIX(z);
}

/* The most coordinates that one call takes. Their float64 values fill half an L1 cache. */
#define SCO_TILE 2048
/* Examples that share each load of a tile. */
#define SCO_GROUP 4

typedef struct { _Alignas(64) double values[SCO_TILE]; } Tile;
typedef struct { uint64_t words[SCO_GROUP][SCO_TILE / 64]; } Group;

/* A block of points: coordinate j is center[j] + shift, rounded to the centre's type. */
typedef struct {
    const void *center;
    int single;
    double shift;
} Outcome;

/* One example's bits. A set bit in signs means center + noise, a clear one center - noise. */
typedef struct {
    const uint64_t *observed, *signs;
} Bits;

/* played += weight * w, then w = keep * w - pull * mask * (w - x). */
typedef struct {
    double keep, pull, weight;
    Bits bits;
} Step;

typedef struct {
    double residual; /* |mask * (w - x)|^2 */
    double overlap;  /* <w, mask * (w - x)> */
    double length;   /* |w|^2 */
} Measure;

typedef struct {
    void *w, *played; /* played may be NULL */
    const void *center;
    double noise;
    const Step *steps;
    int count, write, single;
    Bits next;
} Sweep;

typedef struct {
    void (*random_words)(uint64_t *out, uint64_t key, uint64_t first, ptrdiff_t words);
    /* Writes the bits of a tile that `random_words` sets for no key. If there is none, it
     * may give 0 and write nothing. */
    int (*find_unseen)(uint64_t *unseen, const uint64_t *keys, int rows, uint64_t first);
    /* out = scale * (w - x + offset), squared if asked. offset may be NULL. */
    void (*residuals)(double *out, const void *w, int single, const Outcome *x, const double *offset,
                      double scale, int squared, ptrdiff_t count);
    /* For each of the group's rows, out[row] += the sum of the values that it observes. */
    void (*masked_sums)(double *out, const Tile *tile, const Group *group, int rows, ptrdiff_t words);
    /* For each of the group's rows, adds addends[row] to the values that it observes. */
    void (*masked_adds)(Tile *tile, const double *addends, const Group *group, int rows,
                        ptrdiff_t words);
    /* Takes the steps, writes the result back if asked, and adds the next example's measure. */
    void (*sweep)(const Sweep *sweep, ptrdiff_t count, Measure *measure);
} MaskKernels;

DECLARE_FAMILY(MaskKernels)
