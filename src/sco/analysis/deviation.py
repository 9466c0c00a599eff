"""A point at which the empirical risk is far from the population's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sco import _checks
from sco._checks import Array
from sco.analysis.trials import check_setting
from sco.problems import Problem, Sample
from sco.problems.distributions import Distribution
from sco.problems.domains import Domain
from sco.problems.masked import Masked, SparseVector
from sco.problems.norms import norm
from sco.problems.sampling import Empirical
from sco.problems.seeds import derive_seed

# Spread over this many unseen coordinates, the masked norm is within 0.2% of its supremum.
_SPREAD = 64
_STEPS = 30
_SHORTEST_STEP = 1e-3
_STARTS = 8
# Up to this dimension F is differenced exactly; above it, a fresh sample stands in for it.
_DIFFERENCED_DIM = 64
# About how many entries the search from all starts reads in one step.
_BUDGET = 1 << 23
_WITNESS_STREAM = 0x7769746E


@dataclass(frozen=True, eq=False)
class Witness:
    """A point `w` of W, and its `value` = |`risk` − `empirical_risk`|."""

    w: Any = field(repr=False)
    value: float
    risk: float
    empirical_risk: float


def deviation_witness(
    problem: Problem, sample: Sample, distribution: Distribution, *, seed: int = 0
) -> Witness:
    """The largest |F(w) − F̂(w)| that a search of W finds: a lower bound on the supremum.

    It tries the coordinates that a masked sample observes least or most, and in finite dimension
    climbs from several starts. The value is exact, so the distribution needs an exact risk. An
    intercept is held at 0.
    """
    check_setting(problem, distribution)
    dim, domain = problem.check_sample(sample), problem.domain
    if domain is None or domain.reach(dim) == math.inf:
        raise ValueError(
            "deviation_witness needs a bounded domain such as sco.Ball(1.0): "
            f"over {domain or 'the whole space'} the deviation may have no maximum"
        )
    if dim < math.inf:
        _checks.require_memory(64 * dim, f"a search in {dim} coordinates")
    search = _Search(problem, domain, sample, distribution, dim, derive_seed(seed, _WITNESS_STREAM))
    return max(search.candidates(), key=_size)


def _size(witness: Witness) -> float:
    """Two infinite risks say nothing of their difference."""
    return -1 if math.isnan(witness.value) else witness.value


@dataclass
class _Search:
    problem: Problem
    domain: Domain
    sample: Sample
    distribution: Distribution
    dim: int
    seed: int

    def candidates(self) -> Iterator[Witness]:
        if isinstance(self.sample, Masked):
            if self.dim == math.inf:
                yield self.on_unseen(self.sample)
                return
            best = max(self.on_unusual_columns(self.sample), key=_size)
            yield self.climb(best, 1 if best.risk > best.empirical_risk else -1)
        if self.dim <= _DIFFERENCED_DIM:
            # Kinks often lie on the axes, which a climb only creeps towards.
            axes = np.vstack([np.eye(self.dim), -np.eye(self.dim)])
            yield from (self.at(self.vertex(axis)) for axis in axes)
        rng = np.random.default_rng(self.seed)
        rows = len(self.sample) + (0 if self.population is None else len(self.population))
        fewest = 0 if isinstance(self.sample, Masked) else 1
        for _ in range(int(np.clip(_BUDGET // (rows * self.dim), fewest, _STARTS))):
            start = self.at(self.vertex(rng.standard_normal(self.dim)))
            yield from (self.climb(start, sign) for sign in (1, -1))

    def at(self, w: Any) -> Witness:
        risk = self.problem.risk(w, self.distribution)
        empirical = self.problem.empirical_risk(w, self.sample)
        return Witness(w, abs(risk - empirical), risk, empirical)

    def vertex(self, direction: Array) -> Array:
        """The point of W farthest along `direction`."""
        point = self.domain.linear_minimizer(-direction[: self.dim])
        return np.append(point, 0.0) if self.problem.intercept else point

    def on_unseen(self, sample: Masked) -> Witness:
        coordinates = list(sample.unseen(_SPREAD)) or [0]
        values = self.domain.linear_minimizer(-np.ones(len(coordinates)))
        return self.at(SparseVector(zip(coordinates, values, strict=True)))

    def on_unusual_columns(self, sample: Masked) -> Iterator[Witness]:
        """Points spread over the coordinates that are seen least, or most."""
        seen, _ = sample.moments(np.zeros(self.dim), sample.shares())
        yield self.at(self.vertex((seen == seen.min()).astype(float)))
        ranks = [rank for rank in (0, 3, 15, _SPREAD) if rank < self.dim]
        for order in (np.argpartition(sign * seen, ranks) for sign in (1, -1)):
            for rank in ranks:
                direction = np.zeros(self.dim)
                direction[order[: rank + 1]] = 1
                yield self.at(self.vertex(direction))

    def climb(self, best: Witness, sign: int) -> Witness:
        """Frank–Wolfe ascent on sign·(F − F̂), which halves its step whenever it fails."""
        step, target = 1.0, None
        for _ in range(_STEPS):
            if target is None:
                if not math.isfinite(best.value):
                    break
                slope = self.risk_slope(best) - self.problem.subgradient(best.w, self.sample)
                if not 0 < norm(slope) < math.inf:
                    break
                target = self.vertex(sign * slope)
            if step * norm(target - best.w) <= _SHORTEST_STEP * norm(best.w):
                break
            moved = self.at((1 - step) * best.w + step * target)
            if sign * (moved.risk - moved.empirical_risk - best.risk + best.empirical_risk) > 0:
                best, target = moved, None
            else:
                step /= 2
        return best

    def risk_slope(self, point: Witness) -> Array:
        if self.population is not None:
            return np.asarray(self.problem.subgradient(point.w, self.population))
        width = 1e-7 * self.domain.reach(self.dim)
        nearby = point.w + width * np.eye(len(point.w))
        risks = np.array([self.problem.risk(w, self.distribution) for w in nearby])
        slope: Array = (risks - point.risk) / width
        return slope

    @cached_property
    def population(self) -> Sample | None:
        """The sample whose slope is F's, or stands in for it where differences would cost more."""
        if isinstance(self.distribution, Empirical):
            return self.distribution.data
        if self.dim <= _DIFFERENCED_DIM:
            return None
        n = len(self.sample)
        rows = int(np.clip(_BUDGET // self.dim, 4 * n, 100 * n))
        return self.distribution.sample(rows, self.seed)
