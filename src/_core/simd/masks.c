#include "masks.h"

#include "vector.h"

/* keep_bits is v in the lanes whose bit is set, counting from bit `first`, and 0 in the others.
 * add_bits adds that to a sum. A bitstring is a place in the words, in the form quickest to read. */
#if WIDTH == 8
typedef const __mmask8 *bitstring;

INLINE bitstring bits_from(const uint64_t *words, size_t first) {
    return (bitstring)words + first / 8;
}
INLINE __mmask8 lanes_at(bitstring bits, int first) {
    /* Straight from memory. Left to itself, the compiler goes through an integer register. */
    __mmask8 lanes;
    __asm__("kmovb %1, %0" : "=k"(lanes) : "m"(bits[first / 8]));
    return lanes;
}
INLINE vec keep_bits(bitstring bits, int first, vec v) {
    return _mm512_maskz_mov_pd(lanes_at(bits, first), v);
}
INLINE vec add_bits(vec sum, bitstring bits, int first, vec v) {
    return _mm512_mask_add_pd(sum, lanes_at(bits, first), sum, v);
}
INLINE int any_bit(flags v) { return _mm512_test_epi64_mask((__m512i)v, (__m512i)v) != 0; }
#else
typedef uint64_t bitstring;

INLINE bitstring bits_from(const uint64_t *words, size_t first) {
    return words[first / 64] >> first % 64;
}
#if WIDTH == 4
#define LANES(b) {-((b) & 1), -((b) >> 1 & 1), -((b) >> 2 & 1), -((b) >> 3 & 1)}
#else
#define LANES(b) {-((b) & 1), -((b) >> 1 & 1)}
#endif
#define FOUR(b) LANES(b), LANES(b + 1), LANES(b + 2), LANES(b + 3)
static const flags LANES_OF[16] = {FOUR(0), FOUR(4), FOUR(8), FOUR(12)};

INLINE vec keep_bits(bitstring word, int first, vec v) {
    /* Rotating straight to the table's byte offset saves a shift. */
    const int turn = (first - __builtin_ctz(sizeof(flags))) & 63;
    const uint64_t turned = word >> turn | word << (-turn & 63);
    return keep(*(const flags *)((const char *)LANES_OF + (turned & 15 * sizeof(flags))), v);
}
INLINE vec add_bits(vec sum, bitstring bits, int first, vec v) {
    return sum + keep_bits(bits, first, v);
}
INLINE int any_bit(flags v) { return (v[0] | v[1] | v[WIDTH - 2] | v[WIDTH - 1]) != 0; }
#endif

INLINE vec rounded(vec v, int single) {
    return single ? widen(__builtin_convertvector(v, floats)) : v;
}

static void random_words(uint64_t *out, uint64_t key, uint64_t first, ptrdiff_t words) {
    key += first * SCO_STRIDE;
    for (ptrdiff_t j = 0; j < words; j++, key += SCO_STRIDE) out[j] = sco_random_word(key, 0);
}

typedef uint64_t wide_word __attribute__((vector_size(sizeof(vec))));
#define TILE_VECTORS (SCO_TILE / 64 / WIDTH)
/* Rows that usually observe a whole tile. Testing for that sooner is a branch mispredicted. */
#define ROWS_NEEDED 13

static int find_unseen(uint64_t *unseen, const uint64_t *keys, int rows, uint64_t first) {
    wide_word seen[TILE_VECTORS], counters[TILE_VECTORS];
    UNROLL for (int k = 0; k < TILE_VECTORS; k++) {
        seen[k] = (wide_word){0};
        UNROLL for (int j = 0; j < WIDTH; j++) counters[k][j] = (k * WIDTH + j + 1) * SCO_STRIDE;
    }
    for (int r = 0; r < rows; r++) {
        wide_word everywhere = ~(wide_word){0};
        UNROLL for (int k = 0; k < TILE_VECTORS; k++) {
            wide_word z = counters[k] + (keys[r] + first * SCO_STRIDE);
            SCO_MIX(z);
            everywhere &= seen[k] |= z;
        }
        if (r + 1 >= ROWS_NEEDED && !any_bit((flags)~everywhere)) return 0;
    }
    UNROLL for (int k = 0; k < TILE_VECTORS; k++) store(unseen, k * WIDTH, WIDTH, 0, (vec)~seen[k]);
    return 1;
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
                vec *sum = &s[r].part[ACCUMULATOR(i / WIDTH)];
                *sum = add_bits(*sum, bits_from(group->words[first + r] + j, 0), i, v);
                IN_ORDER(*sum);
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
        bitstring bits[SCO_GROUP];
        UNROLL for (int r = 0; r < rows; r++) bits[r] = bits_from(group->words[first + r] + j, 0);
        _Pragma("GCC unroll 32") for (int i = 0; i < 64; i += WIDTH) {
            vec v = load(values, i, WIDTH, 0);
            UNROLL for (int r = 0; r < rows; r++) v = add_bits(v, bits[r], i, addend[r]);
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
typedef struct { bitstring observed, signs; } SpanBits;

/* A replayed step waits for the one before, so a span holds enough vectors to fill the wait. */
#define PER_SPAN 4
#define SPAN (PER_SPAN * WIDTH)

#define EACH_IN_SPAN(...)                                                      \
    UNROLL for (int k = 0; k < PER_SPAN; k++) {                                \
        const ptrdiff_t i = base + k * WIDTH;                                  \
        const int live = left - k * WIDTH < WIDTH ? left - k * WIDTH : WIDTH;  \
        (void)i;                                                               \
        if (live > 0) { __VA_ARGS__ }                                          \
    }

INLINE SpanBits bits_at(const Bits *bits, size_t base, int noisy) {
    return (SpanBits){bits_from(bits->observed, base), noisy ? bits_from(bits->signs, base) : 0};
}

INLINE vec residual(vec w, vec center, double noise, SpanBits bits, int k, int noisy, int single) {
    if (noisy)
        center = rounded(center + (keep_bits(bits.signs, k * WIDTH, splat(2 * noise)) - noise), single);
    return keep_bits(bits.observed, k * WIDTH, w - center);
}

INLINE void sweep_span(const Sweep *s, ptrdiff_t base, int left, Measures *m, int count, int write,
                        int noisy, int single) {
    vec w[PER_SPAN] = {0}, center[PER_SPAN] = {0}, played[PER_SPAN] = {0};
    const int averages = write && s->played;
    EACH_IN_SPAN(
        w[k] = load(s->w, i, live, single);
        center[k] = load(s->center, i, live, single);
        if (averages) played[k] = load(s->played, i, live, single););
    for (int t = 0; t < count; t++) {
        const Step step = s->steps[t];
        const SpanBits bits = bits_at(&step.bits, base, noisy);
        EACH_IN_SPAN(
            const vec r = residual(w[k], center[k], s->noise, bits, k, noisy, single);
            if (write) played[k] = rounded(played[k] + step.weight * w[k], single);
            w[k] = rounded(step.keep * w[k] - step.pull * r, single););
    }
    const SpanBits bits = bits_at(&s->next, base, noisy);
    EACH_IN_SPAN(
        const vec r = residual(w[k], center[k], s->noise, bits, k, noisy, single);
        m->residual.part[ACCUMULATOR(k)] += r * r;
        m->overlap.part[ACCUMULATOR(k)] += w[k] * r;
        m->length.part[ACCUMULATOR(k)] += w[k] * w[k];
        if (averages) store(s->played, i, live, single, played[k]);
        if (write) store(s->w, i, live, single, w[k]););
}

INLINE void fetch_ahead(const void *p, ptrdiff_t base, int single) {
    const uintptr_t address = (uintptr_t)p + base * (single ? 4 : 8) + 3072;
    UNROLL for (int line = 0; line < SPAN * (single ? 4 : 8); line += 64)
        __builtin_prefetch((const void *)(address + line));
}

INLINE void sweep_spans(const Sweep *s, ptrdiff_t spans, Measures *m, int count, int write,
                         int noisy, int single) {
    for (ptrdiff_t base = 0; base < spans * SPAN; base += SPAN) {
        fetch_ahead(s->w, base, single);
        fetch_ahead(s->center, base, single);
        if (write && s->played) fetch_ahead(s->played, base, single);
        sweep_span(s, base, SPAN, m, count, write, noisy, single);
    }
}

/* With a constant count of at most 2, the steps stay in registers. */
INLINE void sweep_few(Sweep s, ptrdiff_t spans, Measures *m, int count, int write, int noisy,
                      int single) {
    const Step steps[2] = {s.steps[0], s.steps[count - 1]};
    s.steps = steps;
    sweep_spans(&s, spans, m, count, write, noisy, single);
}

INLINE void sweep_as(const Sweep *given, ptrdiff_t count, Measure *out, int noisy, int single) {
    /* Local copies, which the stores cannot alias. */
    Sweep s = *given;
    Measures m = {0};
    if (s.write && s.count == 1) {
        sweep_few(s, count / SPAN, &m, 1, 1, noisy, single);
    } else if (s.write && s.count == 2 && !single) {
        sweep_few(s, count / SPAN, &m, 2, 1, noisy, single);
    } else if (s.count == 1 && !single) {
        sweep_few(s, count / SPAN, &m, 1, 0, noisy, single);
    } else if (s.write) {
        sweep_spans(&s, count / SPAN, &m, s.count, 1, noisy, single);
    } else {
        sweep_spans(&s, count / SPAN, &m, s.count, 0, noisy, single);
    }
    const int left = count % SPAN;
    if (left) sweep_span(&s, count - left, left, &m, s.count, s.write, noisy, single);
    out->residual += total(m.residual);
    out->overlap += total(m.overlap);
    out->length += total(m.length);
}

static void sweep(const Sweep *s, ptrdiff_t count, Measure *out) {
    if (s->noise != 0) SPECIALISE(s->single, sweep_as, s, count, out, 1);
    else SPECIALISE(s->single, sweep_as, s, count, out, 0);
}

DEFINE_FAMILY(MaskKernels) = {random_words, find_unseen, residuals, masked_sums, masked_adds, sweep};
