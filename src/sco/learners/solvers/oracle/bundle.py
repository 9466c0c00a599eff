"""CustomLoss: a proximal bundle method. Any mix of its cuts is a minorant, and so gives a gap."""

import math
from functools import partial

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.parts.distances import ranges
from sco._core.parts.oracles import InfiniteLoss
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.oracle.cuts import Model
from sco.learners.solvers.oracle.descent import Expansion, descend
from sco.learners.solvers.oracle.progress import Incumbent, lowest
from sco.learners.solvers.task import Task
from sco.problems.lipschitz import checked_oracle
from sco.problems.norms import norm
from sco.problems.samples import Points

_MOST_CUTS = 300
# Plain descent gives way to the bundle if this many steps do not halve the gap.
_PATIENCE = 4
# The part of its largest value to which a slope must fall, where nothing gives a gap.
_SETTLED = 1e-7
# A descent that gets this far from the origin is taken to have no end.
_HORIZON = 1e60
# How many times further away than a wide box reaches a minimiser can still be found.
_FARTHEST = 1e17
# The part of a slope that rounding accounts for, and of a value that a sloppy oracle does.
_ROUNDING, _SLOPPINESS = 1e-14, 1e-5


class _Bundle:
    """The risk and its subgradient at the points seen, and a centre, the last good one."""

    def __init__(self, task: Task) -> None:
        assert isinstance(task.sample, Points)
        self.oracle = checked_oracle(task.problem, task.sample.dim)
        self.rows, self.shares, self.h = task.sample.rows, task.sample.shares(), task.h
        self.modulus, dim = float(task.problem.loss.strong_convexity), self.oracle.dim
        self.capacity = min(3 * dim + 30, _MOST_CUTS)
        _checks.require_memory(8 * 6 * self.capacity * dim, "the cutting planes")
        self.points, self.gradients = np.empty((0, dim)), np.empty((0, dim))
        self.risks, self.mix = np.empty(0), np.empty(0)
        self.calls, self.activity = 0, np.zeros(dim)
        self.centre = self.h.project(np.zeros(dim) if task.w0 is None else task.w0.astype(float))
        self.objective = self.visit(self.centre)
        self.mix[0] = 1

    def visit(self, w: Array) -> float:
        """Adds the cut at w, and gives the objective there."""
        values, gradient = self.oracle.sweep(self.rows, w, self.shares)
        risk = float(np.sum(values * self.shares))
        self._check_convexity(w, risk, gradient)
        if self.mix.size == self.capacity:
            self._make_room()
        self.points = np.vstack([self.points, w])
        self.gradients = np.vstack([self.gradients, gradient])
        self.risks, self.mix = np.append(self.risks, risk), np.append(self.mix, 0.0)
        self.calls += 1
        self.activity += np.square(gradient / (norm(gradient) or 1.0))
        return risk + self.h.value(w)

    def newest(self) -> Expansion:
        w, gradient = self.points[-1].copy(), self.gradients[-1].copy()
        return Expansion(w, float(self.risks[-1]), gradient, 1.0)

    def expand(self, w: Array) -> Expansion:
        """Visits w, which becomes the centre if it is better."""
        if (value := self.visit(w)) < self.objective:
            self.centre, self.objective = w, value
            self.mix[:-1], self.mix[-1] = 0, 1
        return self.newest()

    def model(self) -> Model:
        """The cuts of the risk less modulus/2·‖w − centre‖²."""
        moves = self.centre - self.points
        rises = np.einsum("ij,ij->i", self.gradients + self.modulus / 2 * moves, moves)
        return Model(self.centre, self.risks + rises, self.gradients + self.modulus * moves, self.h)

    def shape(self) -> Array:
        """A diagonal metric that follows the sizes of the gradients, and so the data's units."""
        return (self.activity * self.activity.size + 1 / self.calls**2) / self.calls

    def _make_room(self) -> None:
        """Drops the oldest idle cut; if all are in use, their mix replaces the lighter half."""
        if self.mix.all():
            model, light = self.model(), np.argsort(self.mix)[: self.capacity // 2]
            mass, k = self.mix[light].sum(), light[0]
            part = self.mix[light] / mass
            self.points[k], self.risks[k] = self.centre, part @ model.heights[light]
            self.gradients[k] = part @ model.slopes[light]
            self.mix[light], self.mix[k] = 0, mass
        kept = np.arange(self.capacity) != self.mix.argmin()
        self.points, self.gradients = self.points[kept], self.gradients[kept]
        self.risks, self.mix = self.risks[kept], self.mix[kept]

    def _check_convexity(self, w: Array, risk: float, gradient: Array) -> None:
        """Refuses a loss that lies below one of its cuts, which would make the gap false."""
        moves = w - self.points
        bend = self.modulus / 2 * np.einsum("ij,ij->i", moves, moves)
        old = self.gradients * moves
        excess = bend + self.risks + old.sum(axis=1) - risk
        if self.mix.size:  # a merged cut is no value of the risk, so only the newest is compared
            excess[-1] = max(excess[-1], bend[-1] + risk - moves[-1] @ gradient - self.risks[-1])
        size = 1e-3 + abs(risk) + np.abs(self.risks) + np.abs(old).sum(axis=1) + bend
        if (excess > _SLOPPINESS * size).any():
            claim = f"{self.modulus:g}-strongly convex" if self.modulus else "convex"
            raise ValueError(
                f"the oracle's answers are not those of a {claim} loss: a value lies "
                f"{excess.max():.3g} below the bound from another point; check its subgradient"
            )


def solve(task: Task, monitor: Monitor) -> Array:
    bundle = _Bundle(task)
    best, start = Incumbent(monitor, bundle.centre), bundle.newest()
    h, free = task.h, task.h.domain is None and not task.h.l1
    has_gap = bool(bundle.modulus) or h.coercive
    if not has_gap:
        _check_scale(bundle, start)
    if has_gap or free:
        monitor.params["solver"] = "descent"
        stiffness = _first_weight(bundle, start.gradient) + bundle.modulus
        unrest = None if has_gap else partial(_unrest, bundle, monitor)
        if descend(
            bundle.expand,
            start,
            h,
            best,
            stiffness=stiffness,
            patience=_PATIENCE,
            modulus=bundle.modulus,
            unrest=unrest,
        ):
            return best.w
    monitor.params["solver"] = "bundle"
    return _cut(bundle, best, monitor)


def _check_scale(bundle: _Bundle, start: Expansion) -> None:
    """Refuses data so large that any first step is lost in rounding, and looks flat."""
    farthest = _FARTHEST * _reach(start.w)
    if abs(start.risk) > farthest * norm(start.gradient) > 0:
        low, high = ranges(bundle.rows)
        if (largest := max(-low.min(), high.max())) > farthest:
            raise ValueError(
                f"the data reach {largest:.3g}, too far from the first point for the loss's fall "
                "to show; rescale them, bound the domain, or give a w0 of their size"
            )


def _unrest(bundle: _Bundle, monitor: Monitor, here: Expansion) -> float:
    """The gradient test for a smooth risk on the whole space. Each slope must have shrunk from its
    own largest, whatever its units, and together they must promise no gain in a wide box."""
    slopes = np.abs(here.gradient)
    shrunk = float(np.max(slopes / (np.abs(bundle.gradients).max(axis=0) + 1e-300)))
    if shrunk < 10 * _ROUNDING:  # perhaps a flat piece, on which the bundle can prove a gap
        return math.inf
    promise = _reach(here.w) * float(slopes.sum()) / (monitor.target(here.risk) + 1e-300)
    return max(promise, shrunk / _SETTLED)


def _reach(w: Array) -> float:
    """The half-width of a wide box around w."""
    return 10 * max(1.0, norm(w, math.inf))


def _first_weight(bundle: _Bundle, gradient: Array) -> float:
    """The first step aims at a tenth of the objective, within a distance of 1 + ‖w‖."""
    slope = norm(gradient) or 1.0
    return slope * max(slope / (0.1 * abs(bundle.objective) + 1e-3), 1 / (1 + norm(bundle.centre)))


def _cut(bundle: _Bundle, best: Incumbent, monitor: Monitor) -> Array:
    w, value, dim = bundle.centre, bundle.objective, bundle.centre.size
    weight = _first_weight(bundle, bundle.mix @ bundle.gradients / np.sqrt(bundle.shape()))
    mark, marked_objective, waited, flat_for = math.inf, value, 0, 0
    while waited < 100 + 3 * bundle.capacity:
        model, target = bundle.model(), monitor.target(bundle.objective)
        # A fall too small to matter, with no proof yet, calls for a look further afield.
        for _ in range(30):
            metric = weight * bundle.shape() + bundle.modulus
            trial, bundle.mix = model.proximal_step(metric, bundle.mix, bundle.objective)
            lower, nearby = _lower_bounds(model, bundle.mix, trial, bundle.modulus)
            fall = bundle.objective - _level(model, bundle.mix, trial, bundle.modulus)
            noise = 1e-15 * abs(bundle.objective)
            if fall > max(target / 4, noise) or bundle.objective - max(lower, nearby) <= target:
                break
            weight /= 4
        local_gap = min(value, best.objective) - max(nearby, lower, best.lower)
        flat_for += local_gap <= target
        if best.offer(w, value, lower, stationary=flat_for > 10 + min(dim, 100)):
            break
        if local_gap <= target:
            weight /= 4
        w, value = _visit_towards(bundle, trial)
        gain = bundle.objective - value
        if gain > 0.1 * fall > 0:
            bundle.centre, bundle.objective = w, value
            weight /= 4 if gain > 0.9 * fall else 2 if gain > 0.5 * fall else 1
            if norm(w, math.inf) > _HORIZON and lower == -math.inf:
                raise ValueError(
                    "the objective is unbounded below: it keeps falling as w grows; "
                    "bound the domain or add an L2 penalty"
                )
        elif gain < -3 * abs(fall):
            weight *= 2
        waited += 1
        if local_gap < 0.9 * mark or marked_objective - best.objective > 0.01 * local_gap > 0:
            mark, marked_objective, waited = local_gap, best.objective, 0
    return best.w


def _visit_towards(bundle: _Bundle, w: Array) -> tuple[Array, float]:
    """Visits w or, where the loss is inf, a point nearer the centre."""
    for _ in range(60):
        try:
            return w, bundle.visit(w)
        except InfiniteLoss:
            w = bundle.h.project((w + bundle.centre) / 2)
    return w, bundle.visit(w)


def _level(model: Model, mix: Array, w: Array, modulus: float) -> float:
    move = w - model.centre
    rise = (mix @ model.slopes + modulus / 2 * move) @ move
    return float(mix @ model.heights + rise) + model.h.value(w)


def _lower_bounds(model: Model, mix: Array, w: Array, modulus: float) -> tuple[float, float]:
    """Bounds on the objective over the whole domain, and over a wide box around the centre."""
    h, centre = model.h, model.centre
    height, slope = float(mix @ model.heights), mix @ model.slopes
    if modulus or h.coercive:
        lower = height + lowest(h, slope, centre, modulus)
        return lower, lower
    reach = _reach(centre)
    nearby = height + lowest(h.within(centre - reach, centre + reach), slope, centre)
    return _balanced_bound(model, mix, w), nearby


def _balanced_bound(model: Model, mix: Array, w: Array) -> float:
    """The bound from a mix whose slope cancels h's, to rounding, wherever w is free to move."""
    h = model.h
    assert h.box is not None
    used = mix > 0
    mix, slopes = mix[used], model.slopes[used]
    free = (h.box[0] < w) & (w < h.box[1]) & ((w != 0) | (h.l1 == 0))
    sizes = mix @ np.abs(slopes) + h.l1 + 1e-300
    system = np.vstack(
        [(slopes[:, free] + h.l1 * np.sign(w[free])).T / sizes[free, None], np.ones(mix.size)]
    )
    if mix.size > free.sum() or free.sum() <= _MOST_CUTS:
        miss = np.append(system[:-1] @ mix, 0.0)
        mix = np.maximum(mix - mix * np.linalg.lstsq(system * mix, miss)[0], 0)
    if not mix.any():
        return -math.inf
    mix /= mix.sum()
    slope = mix @ slopes
    level = np.clip(slope, -h.l1, h.l1)
    slope = np.where(np.abs(slope - level) <= _ROUNDING * sizes, level, slope)
    return float(mix @ model.heights[used]) + lowest(h, slope, model.centre)
