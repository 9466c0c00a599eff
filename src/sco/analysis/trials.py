"""What the instruments share: one way to check and to call any learner."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from sco import _checks
from sco.learners.fit import Fit
from sco.learners.learner import Learner
from sco.problems.distributions import Distribution
from sco.problems.matrices import is_sparse
from sco.problems.problem import Problem
from sco.problems.samples import Sample
from sco.problems.seeds import derive_seed as derive_seed
from sco.problems.seeds import generator

AnyLearner: TypeAlias = Learner | Callable[[Problem, Sample, "np.random.Generator"], Any]
T = TypeVar("T")

_CSR_FIELDS = ("data", "indices", "indptr")


def check_setting(problem: Problem, distribution: Distribution) -> None:
    _checks.instance("problem", problem, Problem, "a sco.Problem")
    _checks.instance("distribution", distribution, Distribution, "one such as sco.MissingData")


def check_learner(learner: object, name: str = "learner") -> None:
    if isinstance(learner, type) or not (isinstance(learner, Learner) or callable(learner)):
        _checks.instance(
            name, learner, Learner, "one such as sco.SGD(), or a function (problem, sample, rng)"
        )


def run_learner(learner: AnyLearner, problem: Problem, sample: Sample, seed: int) -> Fit:
    """Fits a learner, or calls a function `(problem, sample, rng) -> w`.

    `seed` fixes all of its randomness. A learner's own seed is mixed with it, so that shuffles and
    random iterates vary between trials as the theorems assume.
    """
    if isinstance(learner, Learner):
        return _reseeded(learner, seed).fit(problem, sample)
    answer = learner(problem, _read_only(sample), generator(seed))
    if isinstance(answer, Fit):
        return answer
    if answer is None:
        raise TypeError("the learner returned None, not a point w")
    w = problem.check_point(answer, problem.check_sample(sample), "the learner's w")
    # A function may reuse its buffer at the next call.
    return Fit(w=w.copy() if isinstance(w, np.ndarray) else w, intercept=problem.intercept)


def _reseeded(learner: Learner, seed: int) -> Learner:
    if "seed" not in vars(learner):
        return learner
    return _with_fields(learner, {"seed": derive_seed(seed, vars(learner)["seed"])})


def _read_only(sample: Sample) -> Sample:
    """Other learners share the sample, so a function must not be able to change it."""
    views: dict[str, Any] = {}
    for name, part in vars(sample).items():
        if isinstance(part, np.ndarray):
            views[name] = _checks.read_only(part)
        elif is_sparse(part):
            arrays = {key: _checks.read_only(getattr(part, key)) for key in _CSR_FIELDS}
            views[name] = _with_fields(part, arrays)
    return _with_fields(sample, views)


def _with_fields(original: T, changed: dict[str, Any]) -> T:
    """A shallow copy that skips the constructor's checks, which cost as much as a small fit."""
    copy = object.__new__(type(original))
    vars(copy).update(vars(original), **changed)
    return copy
