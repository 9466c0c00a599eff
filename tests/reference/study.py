"""The default `sco simulate` study in plain NumPy, written to be as fast as NumPy allows.

Like the library, it takes the centre as a dense vector. Masks are float64 rows, so that the sums
over them are BLAS products.
"""

import math

import numpy as np

TOLERANCE = 1e-8
NODES = np.arange(-75, 75.25, 0.25)


def draw_masks(n, dim, rng):
    return np.unpackbits(rng.integers(256, size=(n, -(-dim // 8)), dtype=np.uint8), 1, dim)


def unseen_erm(masks, x):
    seen = masks.any(axis=0)
    w = x * seen
    if not seen.all():
        w[seen.argmin()] = math.sqrt(1 - w @ w)
    return w


def sgd(masks, x):
    n = len(masks)
    w, total, pull = np.zeros_like(x), np.zeros_like(x), np.empty_like(x)
    for mask in masks:
        total += w
        np.subtract(w, x, out=pull)
        pull *= mask
        if length := math.sqrt(pull @ pull):
            pull *= 1 / (length * math.sqrt(n))
            w -= pull
            if (size := math.sqrt(w @ w)) > 1:
                w /= size
    return total / n


def regularized_erm(masks, x):
    """Reweighted least squares to a duality gap of 1e-8. Here w never leaves the ball."""
    n = len(masks)
    lam, scales = 2 / math.sqrt(n), np.ones(n)
    for _ in range(1000):
        curvature = 1 / (n * scales) @ masks
        w = curvature * x / (curvature + lam)
        offset = w - x
        lengths = np.sqrt(masks @ (offset * offset))
        larger = np.maximum(scales, lengths)
        slope = 1 / (n * larger) @ masks * offset + lam * w
        if np.mean(lengths - lengths**2 / larger) + slope @ slope / (2 * lam) <= TOLERANCE:
            break
        # The kink at the centre is the usual answer, and plain iteration only creeps towards it.
        scales = np.maximum(lengths, TOLERANCE)
        if 2 * np.mean(lengths > 0) > lam:
            scales = np.where(lengths > 0, TOLERANCE, scales)
    return w


def risk(offset):
    squares = offset[offset != 0] ** 2
    if not squares.size:
        return 0.0
    logs = np.log1p(np.expm1(-np.outer(np.exp(NODES), squares / squares.sum())) / 2).sum(axis=1)
    return math.sqrt(squares.sum() / math.pi) / 8 * (-np.expm1(logs) @ np.exp(-NODES / 2))


def trial(bits):
    """Each learner's (empirical risk, excess risk) on these masks."""
    x = np.zeros(bits.shape[1])
    x[0] = 0.5
    masks = bits.astype(float)
    offsets = unseen_erm(bits, x) - x, sgd(masks, x) - x, regularized_erm(masks, x) - x
    return [(np.sqrt(masks @ offset**2).mean(), risk(offset)) for offset in offsets]


def study(sizes, trials):
    rng = np.random.default_rng(0)
    return {n: np.mean([trial(draw_masks(n, 2**n, rng)) for _ in range(trials)], 0) for n in sizes}
