"""The largest of a set of linear minorants, and its proximal step."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from sco._checks import Array
from sco.learners.solvers.oracle.progress import line_search
from sco.learners.solvers.regularizer import Regularizer


@dataclass(frozen=True)
class Model:
    """max_k heights[k] + ⟨slopes[k], w − centre⟩, plus h(w)."""

    centre: Array
    heights: Array
    slopes: Array
    h: Regularizer

    def proximal_step(self, metric: Array, mix: Array, ceiling: float) -> tuple[Array, Array]:
        """The minimiser of the model plus ½Σ metric_j·(w − centre)_j², and the mix of cuts there.

        Newton's method on the dual, from `mix`. The accuracy is a small part of the model's fall
        below `ceiling`.
        """
        envelope, values = self._respond(metric, mix)
        for _ in range(30):
            accuracy = 1e-3 * (ceiling - mix @ values - self.h.value(envelope[0]))
            if values.max() - mix @ values <= accuracy:
                break
            # Differences from the top keep the digits that a common height would take.
            gains = values - values.max()
            change = _best_mix(self._sensitivity(metric, envelope), gains, mix, accuracy) - mix
            probe = partial(self._probe, metric, mix, change)
            if (found := line_search(probe, -float(change @ gains))) is None:
                break
            mix, envelope, values = found
        return envelope[0].copy(), mix / mix.sum()

    def _respond(self, metric: Array, mix: Array) -> tuple[Array, Array]:
        envelope = self.h.envelope(metric * self.centre - mix @ self.slopes, metric)
        return envelope, self.heights + self.slopes @ (envelope[0] - self.centre)

    def _probe(
        self, metric: Array, mix: Array, change: Array, t: float
    ) -> tuple[float, tuple[Array, Array, Array]]:
        mix = np.maximum(mix + t * change, 0)
        envelope, values = self._respond(metric, mix)
        return float(change @ (values.max() - values)), (mix, envelope, values)

    def _sensitivity(self, metric: Array, envelope: Array) -> Array:
        """A such that −A·Aᵀ is the dual's Hessian."""
        freedom = np.sqrt(np.maximum(metric - envelope[2], 0))
        free = freedom > 0
        scaled: Array = self.slopes[:, free] * (freedom / metric)[free]
        normal = envelope[3, free] / freedom[free]
        if normal.any():
            scaled -= np.outer(
                scaled @ normal, normal / (1 + math.sqrt(max(1 - normal @ normal, 0)))
            )
        return scaled


def _best_mix(A: Array, gains: Array, mix: Array, accuracy: float) -> Array:
    """Maximises ⟨gains, δ⟩ − ½‖Aᵀδ‖² over mix + δ in the simplex, by active sets."""
    mix, active = mix.copy(), mix > 0
    active[gains.argmax()] = True
    for _ in range(20 + 2 * len(mix)):
        members = np.flatnonzero(active)
        members = members[np.argsort(-mix[members], kind="stable")]
        step = _face_step(A[members[1:]] - A[members[0]], gains[members[1:]] - gains[members[0]])
        room = np.divide(mix[members], -step, out=np.full(step.size, np.inf), where=step < 0)
        length = min(1.0, room.min())
        mix[members] = np.maximum(mix[members] + length * step, 0)
        gains = gains - A @ (length * step @ A[members])
        if length < 1:
            blocked = members[room.argmin()]
            mix[blocked], active[blocked] = 0, False
        elif gains.max() - mix @ gains <= accuracy / 2 or active[gains.argmax()]:
            break
        else:
            active[gains.argmax()] = True
    return mix


def _face_step(edges: Array, gains: Array) -> Array:
    """The Newton step along a face's edges, after the change that it makes at their common vertex.

    A little damping turns a direction with no curvature into a very long step.
    """
    from scipy.linalg.lapack import dgeqrf, dpotrs

    if not gains.any():
        return np.zeros(gains.size + 1)
    damping = np.sqrt(1e-24 * np.einsum("ij,ij->i", edges, edges) + 1e-12 * np.abs(gains).max())
    triangle = dgeqrf(np.hstack([edges, np.diag(damping)]).T, overwrite_a=True)[0][: gains.size]
    step = dpotrs(triangle, gains)[0]
    return np.append(-step.sum(), step)
