"""Distance(p) at its kinks: the method of multipliers, with Newton's method inside.

Each round minimises the sum of the Moreau envelopes of the distances and of h, shifted by their
multipliers. An envelope's gradient is a projection on the dual ball, so it is always a valid
multiplier, and its Hessian is a diagonal less one outer product.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.parts import domains
from sco.learners.solvers.oracle.progress import Incumbent, line_search, lowest
from sco.learners.solvers.regularizer import Regularizer
from sco.problems.matrices import Matrix, is_sparse
from sco.problems.norms import dual_exponent, norm

_NEWTON_STEPS = 40
# Rounds in a row that may fail to cut the gap by a tenth.
_PATIENCE = 12


@dataclass(frozen=True)
class _State:
    shift: Array  # from the round's anchor
    unprojected: Array
    duals: Array
    envelope: Array  # of h
    slope: Array  # of the distances alone
    gradient: Array


class _Round:
    """The augmented Lagrangian for fixed multipliers, as a function of the shift from an anchor."""

    def __init__(
        self,
        Z: Array,
        shares: Array,
        q: float,
        h: Regularizer,
        sigma: float,
        anchor: Array,
        duals: Array,
        normal: Array,
    ) -> None:
        self.shares, self.q, self.h, self.sigma = shares, q, h, sigma
        self.residuals = anchor - Z
        self.base, self.pull = duals + sigma * self.residuals, normal + sigma * anchor
        kind = {1: domains.L1Ball, 2: domains.Ball}.get(q, domains.LpBall)  # type: ignore[call-overload]
        self.ball = kind(anchor.size, 1.0, q)

    def at(self, shift: Array) -> _State:
        unprojected = self.base + self.sigma * shift
        duals = unprojected.copy()
        self.ball.project_rows(duals)
        envelope = self.h.envelope(self.pull + self.sigma * shift, np.array(self.sigma))
        slope = self.shares @ duals
        return _State(shift, unprojected, duals, envelope, slope, slope + envelope[1])

    def probe(self, start: Array, direction: Array, t: float) -> tuple[float, _State]:
        state = self.at(start + t * direction)
        return float(state.gradient @ direction), state

    def newton_step(self, state: _State) -> _State | None:
        diagonal, factors = self._jacobians(state)
        damping = min(1e-2, max(1e-2 * norm(state.gradient), 1e-11))
        diagonal += state.envelope[2] / self.sigma + damping
        factors = np.vstack([factors, state.envelope[3] / math.sqrt(self.sigma)])
        signs = np.append(np.full(len(factors) - 1, -1.0), 1.0)
        direction = _solve(diagonal, factors, signs, -state.gradient / self.sigma)
        probe = partial(self.probe, state.shift, direction)
        return line_search(probe, float(state.gradient @ direction))

    def _jacobians(self, state: _State) -> tuple[Array, Array]:
        """(D, B) such that the projections' mean Jacobian is diag(D) − BᵀB."""
        q, u = self.q, state.duals
        multipliers = np.einsum("ij,ij->i", state.unprojected - u, u)
        bending = multipliers > 0
        inside = self.shares[~bending].sum()
        if q == 1:  # a projection that lands on a vertex does not move
            bending &= np.count_nonzero(u, axis=1) > 1
        u, shares = u[bending], self.shares[bending]
        if q == 1:
            normals = np.sign(u)
            diagonals = np.abs(normals)
        else:
            power = np.maximum(np.abs(u), 1e-200) ** (q - 2)
            normals, diagonals = power * u, 1 / (1 + (q - 1) * multipliers[bending, None] * power)
        factors = diagonals * normals
        factors *= np.sqrt(shares / np.einsum("ij,ij->i", factors, normals))[:, None]
        return inside + shares @ diagonals, factors


def _solve(diagonal: Array, factors: Array, signs: Array, target: Array) -> Array:
    """Solves (diag(diagonal) + Σ sign_i·f_i·f_iᵀ)·x = target, in the smaller of the two sizes."""
    x: Array = target / diagonal
    used = factors.any(axis=0)
    root = np.sqrt(diagonal[used])
    scaled, right = factors[:, used] / root, target[used] / root
    if root.size <= signs.size:
        x[used] = np.linalg.solve(np.eye(root.size) + scaled.T * signs @ scaled, right) / root
    else:
        inner = np.linalg.solve(np.diag(signs) + scaled @ scaled.T, scaled @ right)
        x[used] = (right - inner @ scaled) / root
    return x


def solve(
    Z: Matrix,
    shares: Array,
    p: float,
    h: Regularizer,
    objective: Callable[[Array], float],
    best: Incumbent,
) -> None:
    _checks.require_memory(8 * 16 * math.prod(Z.shape), f"the multipliers of Distance({p:g})")
    Z = Z.toarray() if is_sparse(Z) else Z
    q, anchor = dual_exponent(p), best.w
    duals, normal = np.zeros(Z.shape), np.zeros(anchor.size)
    sigma = 10 / (float(shares @ np.abs(anchor - Z).max(axis=1)) or 1.0)
    mark, waited = best.gap, 0
    while waited < _PATIENCE:
        current = _Round(Z, shares, q, h, sigma, anchor, duals, normal)
        state, steps = current.at(np.zeros(anchor.size)), 0
        while steps < _NEWTON_STEPS:
            advanced = current.newton_step(state)
            state, steps = advanced or state, steps + 1
            w = state.envelope[0].copy()
            minorant = float(shares @ np.einsum("ij,ij->i", state.duals, current.residuals))
            if best.offer(w, objective(w), minorant + lowest(h, state.slope, anchor)):
                return
            change = math.sqrt(shares @ np.square(state.duals - duals).sum(axis=1))
            change += norm(state.envelope[1] - normal)
            if advanced is None or norm(state.gradient) <= 1e-3 * change + 1e-15:
                break
        anchor, duals, normal = anchor + state.shift, state.duals, state.envelope[1]
        sigma *= 0.3 if advanced is None or steps == _NEWTON_STEPS else 8 if steps < 8 else 2
        mark, waited = (best.gap, 0) if best.gap < 0.9 * mark else (mark, waited + 1)
