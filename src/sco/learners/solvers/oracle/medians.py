"""Distance(1), exactly: a median in each column, given the multiplier that ties them together."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.parts.medians import Columns
from sco.learners.solvers.regularizer import Regularizer
from sco.problems.domains import NormBall, Simplex
from sco.problems.matrices import Matrix, is_sparse
from sco.problems.norms import norm
from sco.problems.samples import Points

# Columns are sorted in blocks of about this size, which stay in the cache and let Ctrl-C through.
_ENTRIES_AT_A_TIME = 1 << 16


def plain_medians(sample: Points, h: Regularizer) -> Array | None:
    """The minimiser by selection, for dense and unweighted rows under at most a box."""
    Z, (n, dim) = sample.Z, sample.Z.shape
    if is_sparse(Z) or sample.weights is not None or h.box is None or h.l1 or h.l2:
        return None
    # Whole cache lines of each row are read at once.
    w, middle, step = np.empty(dim), (n - 1) // 2, max(8, _ENTRIES_AT_A_TIME // n)
    for start in range(0, dim, step):
        block = Z[:, start : start + step].T.copy()
        block.partition(middle, axis=1)
        w[start : start + step] = block[:, middle]
    return h.project(w)


def minimizer(Z: Matrix, weights: Array, h: Regularizer) -> tuple[Array, Array, Array]:
    """The minimiser; and a point near it, with the loss's subgradient there that certifies it."""
    simplex = isinstance(h.domain, Simplex)
    low, high = (0.0, 1.0) if simplex else h.box or (-math.inf, math.inf)
    columns = _sorted_columns(Z, weights / weights.max(), low, high, float(simplex))
    p, radius = 1.0, 1.0
    if isinstance(h.domain, NormBall):
        p, radius = h.domain.p, h.domain.radius
    elif h.domain is None and h.lam:
        p, radius = h.geometry.norm, math.inf

    def solved(multiplier: float) -> tuple[Array, Array]:
        return columns.minimize(h.l1, h.l2, multiplier, p, h.lam if simplex else 0.0, simplex)

    def too_weak(multiplier: float) -> bool:
        length = norm(solved(multiplier)[0], p)
        return length > radius or (p > 1 and multiplier < h.lam * length ** (2 - p) / (p - 1))

    if h.box is not None or not (simplex or too_weak(0.0)):
        w, slope = solved(0.0)
        return w, w, slope
    # On the simplex, this multiplier takes every coordinate to 1.
    weak, strong = _bracket(too_weak, -2 - h.l1 - h.l2 - h.lam if simplex else 0.0)
    point, slope = solved(strong)
    w = point
    if p == 1:  # the length jumps across a flat piece, along which any point is a minimiser
        longer = solved(weak)[0]
        jump = norm(longer, 1) - norm(point, 1)
        w = point + (radius - norm(point, 1)) / jump * (longer - point) if jump > 0 else point
    return w, point, slope


def _bracket(too_weak: Callable[[float], bool], weak: float) -> tuple[float, float]:
    strong = 1.0
    while too_weak(strong) and strong < 1e300:
        weak, strong = strong, strong * 1024
    for _ in range(200):
        middle = (weak + strong) / 2
        if not weak < middle < strong:
            break
        weak, strong = (middle, strong) if too_weak(middle) else (weak, middle)
    return weak, strong


def _sorted_columns(
    Z: Matrix, weights: Array, low: Array | float, high: Array | float, top: float
) -> Columns:
    """The columns, each with the values 0 and `top` added, clipped to [low, high].

    Clipping changes the loss by a constant only, for w within those bounds.
    """
    (n, dim), total = Z.shape, weights.sum()
    low, high = np.broadcast_to(low, dim), np.broadcast_to(high, dim)
    _checks.require_memory(48 * (Z.size + 2 * dim), "sorting the columns")
    if is_sparse(Z):
        return _sparse_columns(Z, weights, low, high, top)
    values = np.empty((dim, n + 2))
    values[:, :n], values[:, n:] = Z.T, (0.0, top)
    np.clip(values, low[:, None], high[:, None], out=values)
    masses = np.empty_like(values)
    weights = np.append(weights, (0.0, 0.0))
    step = 1 + _ENTRIES_AT_A_TIME // n
    for start in range(0, dim, step):
        block = values[start : start + step]
        order = block.argsort(axis=1)
        block[:] = np.take_along_axis(block, order, axis=1)
        masses[start : start + step] = weights[order]
    return Columns(values, masses, np.arange(dim + 1, dtype=np.int64) * (n + 2), total)


def _sparse_columns(Z: Matrix, weights: Array, low: Array, high: Array, top: float) -> Columns:
    """The added 0 carries the weight of the rows that store nothing in its column."""
    Z, dim, total = Z.tocsc(), Z.shape[1], weights.sum()
    Z.sum_duplicates()
    starts = Z.indptr + 2 * np.arange(dim + 1, dtype=np.int64)
    values, masses = np.empty(starts[-1]), np.empty(starts[-1])
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], _ENTRIES_AT_A_TIME))
    for first, last in pairwise(np.unique(np.append(cuts, dim))):
        entries, own = slice(Z.indptr[first], Z.indptr[last]), np.arange(last - first)
        column, stored = (
            np.repeat(own, np.diff(Z.indptr[first : last + 1])),
            weights[Z.indices[entries]],
        )
        unstored = np.maximum(total - np.bincount(column, stored, own.size), 0)
        column = first + np.concatenate([column, own, own])
        block = np.concatenate([Z.data[entries], np.zeros(own.size), np.full(own.size, top)])
        block = np.clip(block, low[column], high[column])
        order, place = np.lexsort((block, column)), slice(starts[first], starts[last])
        values[place] = block[order]
        masses[place] = np.concatenate([stored, unstored, np.zeros(own.size)])[order]
    return Columns(values, masses, starts, total)
