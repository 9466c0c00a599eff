"""What the instruments share: independent seeds, and one way to call any learner."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from sco import _checks
from sco.learners.fit import Fit
from sco.learners.learner import Learner
from sco.problems.distributions import Distribution
from sco.problems.problem import Problem
from sco.problems.samples import Sample

AnyLearner: TypeAlias = Learner | Callable[[Problem, Sample, "np.random.Generator"], Any]


def derive_seed(seed: int, *path: int) -> int:
    """A seed for the stream at `path`, independent of `seed`'s own and of every other path's."""
    sequence = np.random.SeedSequence(_checks.integer("seed", seed, 0), spawn_key=path)
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1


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
        if dataclasses.is_dataclass(learner) and hasattr(learner, "seed"):
            learner = dataclasses.replace(learner, seed=derive_seed(seed, learner.seed))
        return learner.fit(problem, sample)
    answer = learner(problem, sample, np.random.default_rng(seed))
    if isinstance(answer, Fit):
        return answer
    if answer is None:
        raise TypeError("the learner returned None, not a point w")
    w = problem.check_point(answer, problem.check_sample(sample), "the learner's w")
    # A function may reuse its buffer at the next call.
    return Fit(w=w.copy() if isinstance(w, np.ndarray) else w, intercept=problem.intercept)
