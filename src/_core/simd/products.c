#include "products.h"

#include "vector.h"

/* A tile of the product is held in registers. */
#define TILE_ROWS (WIDTH == 8 ? 8 : 4)
#define TILE_VECTORS 2
#define EACH_OF_TILE                              \
    UNROLL for (int r = 0; r < TILE_ROWS; r++)    \
        UNROLL for (int c = 0; c < TILE_VECTORS; c++)

static void pack(const Panel *panel, double *packed) {
    const ptrdiff_t depth = panel->depth, down = panel->down, across = panel->across;
    for (ptrdiff_t first = 0; first < panel->size; first += STRIP) {
        const double *from = panel->values + first * across;
        const ptrdiff_t count = panel->size - first < STRIP ? panel->size - first : STRIP;
        for (ptrdiff_t k = 0; k < depth; k++, from += down, packed += STRIP) {
            if (across == 1 && count == STRIP) {
                memcpy(packed, from, STRIP * sizeof(double));
                continue;
            }
            memset(packed, 0, STRIP * sizeof(double));
            if (across == 1) EACH_VECTOR(count, store(packed, i, WIDTH, 0, load(from, i, live, 0)););
            else for (ptrdiff_t j = 0; j < count; j++) packed[j] = from[j * across];
        }
    }
}

INLINE const double *column(const double *packed, ptrdiff_t depth, ptrdiff_t j) {
    return packed + j / STRIP * STRIP * depth + j % STRIP;
}

static void multiply(const Panel *panel, const double *packed, ptrdiff_t first, double sign,
                     double *out, ptrdiff_t stride) {
    const ptrdiff_t depth = panel->depth, size = panel->size;
    for (ptrdiff_t j = first; j < first + STRIP && j < size; j += TILE_VECTORS * WIDTH) {
        for (ptrdiff_t i = 0; i < j + TILE_VECTORS * WIDTH && i < size; i += TILE_ROWS) {
            const double *left = column(packed, depth, i), *right = column(packed, depth, j);
            vec tile[TILE_ROWS][TILE_VECTORS];
            EACH_OF_TILE {
                tile[r][c] = splat(0);
                __builtin_prefetch((void *)((uintptr_t)out + 8 * ((i + r) * stride + j + c * WIDTH)));
            }
            for (ptrdiff_t k = 0; k < depth; k++, left += STRIP, right += STRIP)
                EACH_OF_TILE tile[r][c] += left[r] * load(right, c * WIDTH, WIDTH, 0);
            EACH_OF_TILE {
                const ptrdiff_t rest = size - j - c * WIDTH, at = (i + r) * stride + j + c * WIDTH;
                const int live = rest < WIDTH ? (int)rest : WIDTH;
                if (i + r < size && live > 0)
                    store(out, at, live, 0, load(out, at, live, 0) + sign * tile[r][c]);
            }
        }
    }
}

DEFINE_FAMILY(ProductKernels) = {pack, multiply};
