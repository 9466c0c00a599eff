#include "masks.h"

#include "vector.h"

/* v in the lanes whose bit is set, counting from bit `first`; 0 in the others. */
#if WIDTH == 8
INLINE vec keep_bits(uint64_t word, int first, vec v) {
    return _mm512_maskz_mov_pd((__mmask8)(word >> first), v);
}
#else
#if WIDTH == 4
#define LANES(b) {-((b) & 1), -((b) >> 1 & 1), -((b) >> 2 & 1), -((b) >> 3 & 1)}
#else
#define LANES(b) {-((b) & 1), -((b) >> 1 & 1)}
#endif
#define FOUR(b) LANES(b), LANES(b + 1), LANES(b + 2), LANES(b + 3)
static const flags LANES_OF[16] = {FOUR(0), FOUR(4), FOUR(8), FOUR(12)};

INLINE vec keep_bits(uint64_t word, int first, vec v) {
    /* Rotating straight to the table's byte offset saves a shift. */
    const int turn = (first - __builtin_ctz(sizeof(flags))) & 63;
    const uint64_t turned = word >> turn | word << (-turn & 63);
    return keep(*(const flags *)((const char *)LANES_OF + (turned & 15 * sizeof(flags))), v);
}
#endif

INLINE vec rounded(vec v, int single) {
    return single ? widen(__builtin_convertvector(v, floats)) : v;
}

static void random_words(uint64_t *out, uint64_t key, uint64_t first, ptrdiff_t words) {
    key += first * SCO_STRIDE;
    for (ptrdiff_t j = 0; j < words; j++, key += SCO_STRIDE) out[j] = sco_random_word(key, 0);
}

static void residuals(double *out, const void *w, int single, const Outcome *outcome,
                      const double *offset, double scale, int squared, ptrdiff_t count) {
    const Outcome x = *outcome;
    EACH_VECTOR(count,
        const vec point = rounded(load(x.center, i, live, x.single) + x.shift, x.single);
        vec r = load(w, i, live, single) - point;
        if (offset) r += load(offset, i, live, 0);
        r *= scale;
        store(out, i, live, 0, squared ? r * r : r););
}

/* Half the usual accumulators, so that several sums stay in registers at once. */
#define ACCUMULATOR(k) ((k) % (PER_BLOCK / 2))
#define TOGETHER (WIDTH == 2 ? 2 : SCO_GROUP)

/* Keeps the compiler from bunching the additions to one accumulator, which then wait in line. */
#if WIDTH == 4
#define IN_ORDER(v) __asm__ volatile("" : "+x"(v))
#else
#define IN_ORDER(v) (void)0
#endif

INLINE void sum_rows(double *out, const double *values, const Group *group, int first,
                     ptrdiff_t words, int rows) {
    sums s[TOGETHER] = {0};
    for (ptrdiff_t j = 0; j < words; j++, values += 64) {
        _Pragma("GCC unroll 32") for (int i = 0; i < 64; i += WIDTH) {
            const vec v = load(values, i, WIDTH, 0);
            UNROLL for (int r = 0; r < rows; r++) {
                s[r].part[ACCUMULATOR(i / WIDTH)] += keep_bits(group->words[first + r][j], i, v);
                IN_ORDER(s[r].part[ACCUMULATOR(i / WIDTH)]);
            }
        }
    }
    UNROLL for (int r = 0; r < rows; r++) out[first + r] += total(s[r]);
}

static void masked_sums(double *out, const Tile *tile, const Group *group, int rows,
                        ptrdiff_t words) {
    int r = 0;
    for (; r + TOGETHER <= rows; r += TOGETHER) sum_rows(out, tile->values, group, r, words, TOGETHER);
    for (; r < rows; r++) sum_rows(out, tile->values, group, r, words, 1);
}

INLINE void add_rows(double *values, const double *addends, const Group *group, int first,
                     ptrdiff_t words, int rows) {
    vec addend[SCO_GROUP];
    UNROLL for (int r = 0; r < rows; r++) addend[r] = splat(addends[first + r]);
    for (ptrdiff_t j = 0; j < words; j++, values += 64) {
        uint64_t word[SCO_GROUP];
        UNROLL for (int r = 0; r < rows; r++) word[r] = group->words[first + r][j];
        _Pragma("GCC unroll 32") for (int i = 0; i < 64; i += WIDTH) {
            vec v = load(values, i, WIDTH, 0);
            UNROLL for (int r = 0; r < rows; r++) v += keep_bits(word[r], i, addend[r]);
            store(values, i, WIDTH, 0, v);
        }
    }
}

static void masked_adds(Tile *tile, const double *addends, const Group *group, int rows,
                        ptrdiff_t words) {
    if (rows == SCO_GROUP) add_rows(tile->values, addends, group, 0, words, SCO_GROUP);
    else for (int r = 0; r < rows; r++) add_rows(tile->values, addends, group, r, words, 1);
}

typedef struct { sums residual, overlap, length; } Measures;
typedef struct { uint64_t observed, signs; } BlockBits;

#define EACH_IN_BLOCK(...)                                                     \
    UNROLL for (int k = 0; k < PER_BLOCK; k++) {                               \
        const ptrdiff_t i = base + k * WIDTH;                                  \
        const int live = left - k * WIDTH < WIDTH ? left - k * WIDTH : WIDTH;  \
        (void)i;                                                               \
        if (live > 0) { __VA_ARGS__ }                                          \
    }

INLINE BlockBits bits_at(const Bits *bits, size_t base, int noisy) {
    return (BlockBits){bits->observed[base / 64] >> base % 64,
                       noisy ? bits->signs[base / 64] >> base % 64 : 0};
}

INLINE vec residual(vec w, vec center, double noise, BlockBits bits, int k, int noisy, int single) {
    if (noisy)
        center = rounded(center + (keep_bits(bits.signs, k * WIDTH, splat(2 * noise)) - noise), single);
    return keep_bits(bits.observed, k * WIDTH, w - center);
}

INLINE void sweep_block(const Sweep *s, ptrdiff_t base, int left, Measures *m, int count, int write,
                        int noisy, int single) {
    vec w[PER_BLOCK] = {0};
    EACH_IN_BLOCK(w[k] = load(s->w, i, live, single););
    for (int t = 0; t < count; t++) {
        const Step step = s->steps[t];
        const BlockBits bits = bits_at(&step.bits, base, noisy);
        if (write && s->played)
            EACH_IN_BLOCK(store(s->played, i, live, single,
                                load(s->played, i, live, single) + step.weight * w[k]););
        EACH_IN_BLOCK(
            const vec center = load(s->center, i, live, single);
            const vec r = residual(w[k], center, s->noise, bits, k, noisy, single);
            w[k] = rounded(step.keep * w[k] - step.pull * r, single););
    }
    const BlockBits bits = bits_at(&s->next, base, noisy);
    EACH_IN_BLOCK(
        const vec center = load(s->center, i, live, single);
        const vec r = residual(w[k], center, s->noise, bits, k, noisy, single);
        m->residual.part[ACCUMULATOR(k)] += r * r;
        m->overlap.part[ACCUMULATOR(k)] += w[k] * r;
        m->length.part[ACCUMULATOR(k)] += w[k] * w[k];
        if (write) store(s->w, i, live, single, w[k]););
}

INLINE void fetch_ahead(const void *p, ptrdiff_t base, int single) {
    const uintptr_t address = (uintptr_t)p + base * (single ? 4 : 8) + 1536;
    __builtin_prefetch((const void *)address);
    if (!single) __builtin_prefetch((const void *)(address + 64));
}

INLINE void sweep_blocks(const Sweep *s, ptrdiff_t blocks, Measures *m, int count, int write,
                         int noisy, int single) {
    for (ptrdiff_t base = 0; base < blocks * BLOCK; base += BLOCK) {
        fetch_ahead(s->w, base, single);
        fetch_ahead(s->center, base, single);
        if (write && s->played) fetch_ahead(s->played, base, single);
        sweep_block(s, base, BLOCK, m, count, write, noisy, single);
    }
}

INLINE void sweep_as(const Sweep *given, ptrdiff_t count, Measure *out, int noisy, int single) {
    /* Local copies, which the stores cannot alias. */
    Sweep s = *given;
    Measures m = {0};
    if (s.write && s.count == 1) {
        const Step only = s.steps[0];
        Sweep one = s;
        one.steps = &only;
        sweep_blocks(&one, count / BLOCK, &m, 1, 1, noisy, single);
    } else if (s.write) {
        sweep_blocks(&s, count / BLOCK, &m, s.count, 1, noisy, single);
    } else {
        sweep_blocks(&s, count / BLOCK, &m, s.count, 0, noisy, single);
    }
    const int left = count % BLOCK;
    if (left) sweep_block(&s, count - left, left, &m, s.count, s.write, noisy, single);
    out->residual += total(m.residual);
    out->overlap += total(m.overlap);
    out->length += total(m.length);
}

static void sweep(const Sweep *s, ptrdiff_t count, Measure *out) {
    if (s->noise != 0) SPECIALISE(s->single, sweep_as, s, count, out, 1);
    else SPECIALISE(s->single, sweep_as, s, count, out, 0);
}

DEFINE_FAMILY(MaskKernels) = {random_words, residuals, masked_sums, masked_adds, sweep};
