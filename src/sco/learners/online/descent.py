"""The named algorithms: each is a choice of geometry, step rule and average for the one loop."""

import math
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from sco import _checks
from sco.learners.fit import Fit
from sco.learners.learner import Learner, Record
from sco.learners.online.plan import Plan, Step
from sco.learners.online.stream import Stream
from sco.problems.geometries import CustomGeometry, Geometry
from sco.problems.problem import Problem
from sco.problems.samples import Sample
from sco.problems.sparse_vector import SparseVector

_AVERAGES = ("uniform", "linear", "tail", "random", "last")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Descent(Learner):
    step: Step = None
    average: str = "uniform"
    w0: Any = None

    def __post_init__(self) -> None:
        if isinstance(self.step, str):
            _checks.choice("step", self.step, ("adaptive", "free"))
        elif self.step is not None and not callable(self.step):
            _checks.positive("step", self.step)
        _checks.choice("average", self.average, _AVERAGES)
        if not isinstance(self.w0, SparseVector | None):
            w0 = _checks.finite("w0", _checks.vector("w0", self.w0))
            vars(self)["w0"] = _checks.read_only(w0.astype(np.float64))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        given = [
            f"{field.name}={value!r}"
            for field in sorted(fields(self), key=lambda field: field.kw_only is True)
            if isinstance(value := getattr(self, field.name), np.ndarray) or value != field.default
        ]
        return f"{type(self).__name__}({', '.join(given)})"

    def _key(self) -> tuple[Any, ...]:
        values = (getattr(self, field.name) for field in fields(self))
        return tuple(v.tobytes() if isinstance(v, np.ndarray) else v for v in values)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OnlineDescent(Descent):
    """One step for each example."""

    epochs: int = 1
    shuffle: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if _checks.integer("epochs", self.epochs) >= 2**62:
            raise ValueError(f"epochs must be below 2**62, not {self.epochs}")
        _checks.instance("shuffle", self.shuffle, bool, "True or False")
        _checks.integer("seed", self.seed, 0)

    def start(
        self, problem: Problem, dim: int, horizon: int | None = None, record: Record = False
    ) -> Stream:
        """A stream of examples in `dim` coordinates, expected to last `horizon` rounds."""
        _checks.instance("problem", problem, Problem, "a sco.Problem")
        _checks.choice("record", record, (False, True, "w"))
        if isinstance(dim, float) and dim == math.inf:
            raise ValueError("a stream does not go with infinite dimension; `fit` does")
        dim = _checks.integer("dim", dim)
        dim = getattr(problem.loss, "dim", None) or dim
        if problem.domain is not None:
            problem.domain.check_dim(dim)
        if horizon is not None:
            horizon = _checks.integer("horizon", horizon)
        elif self.average == "tail":
            raise ValueError(
                'average="tail" does not go with a stream that has no horizon; '
                'give the horizon, or use average="linear"'
            )
        _checks.require_memory(16 * dim, f"a stream in {dim} coordinates")
        return Stream(Plan(self, problem, dim, horizon), record)

    def _fit(self, problem: Problem, sample: Sample, dim: int, record: Record) -> Fit:
        rows = len(sample) if sample.weights is None else np.count_nonzero(sample.weights)
        if not rows:
            raise ValueError("all weights are 0, so there is nothing to learn from")
        return Stream(Plan(self, problem, dim, int(rows) * int(self.epochs)), record)._fit(sample)


@dataclass(frozen=True, eq=False, repr=False)
class SGD(OnlineDescent):
    """Projected online subgradient descent, whose answer is an average of the points played.

    `step` is a number, a function of an array of t = 1, 2, ..., "adaptive", "free", or None for
    the step of the theorem that applies. `average` is "uniform", "linear", "tail", "random" or
    "last". `w0` is the first point, with the intercept last.
    """


@dataclass(frozen=True, eq=False, repr=False)
class MirrorDescent(OnlineDescent):
    """`SGD` in the geometry Ψ. If `lazy`, it plays argmin ⟨Σ g_s, w⟩ + Ψ(w)/η_t over W."""

    geometry: Geometry
    _: KW_ONLY
    lazy: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        _checks.instance("geometry", self.geometry, Geometry, "a geometry such as sco.Entropy()")
        _checks.instance("lazy", self.lazy, bool, "True or False")
        if isinstance(self.geometry, CustomGeometry) and not self.lazy:
            raise ValueError("CustomGeometry does not go with greedy steps; it needs lazy=True")


@dataclass(frozen=True, eq=False, repr=False)
class AdaGrad(OnlineDescent):
    """`SGD` with the step η_t/√(Σ_{s≤t} g_sj²) in coordinate j; unconstrained, or on a `Box`."""

    diagonal: ClassVar[bool] = True


@dataclass(frozen=True, eq=False, repr=False)
class GradientDescent(Descent):
    """`steps` steps of projected subgradient descent on the empirical risk; options as in `SGD`."""

    steps: int
    full_batch: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if _checks.integer("steps", self.steps) >= 2**62:
            raise ValueError(f"steps must be below 2**62, not {self.steps}")

    def _fit(self, problem: Problem, sample: Sample, dim: int, record: Record) -> Fit:
        fit = Stream(Plan(self, problem, dim, int(self.steps)), record)._fit(sample)
        return replace(
            fit,
            objective=problem.empirical_risk(fit.w, sample),
            gap=fit.regret_bound if self.average == "uniform" else None,
        )
