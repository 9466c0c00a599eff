"""Distributions that users bring: a data set, or a function that draws."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco.problems.distributions import Distribution, NoExactRisk
from sco.problems.matrices import is_sparse
from sco.problems.problem import Problem
from sco.problems.samples import Sample
from sco.problems.seeds import generator


def row_bytes(sample: Sample) -> float:
    """The mean size of a row in the matrices that the sample stores: 0 if it is generated."""
    matrices = [part for part in vars(sample).values() if getattr(part, "ndim", 0) == 2]
    return float(
        sum(m.size * (m.dtype.itemsize + 8 * is_sparse(m)) for m in matrices) / len(sample)
    )


@dataclass(frozen=True, eq=False, init=False)
class Empirical(Distribution):
    """Draws the rows of `sample` with replacement, in proportion to their weights.

    The data set, kept as `data`, plays the population, so every loss has an exact risk.
    """

    data: Sample

    def __init__(self, sample: Sample) -> None:
        _checks.instance("sample", sample, Sample, "a sample such as sco.Labeled(X, y)")
        if sample.weights is not None and not sample.weights.any():
            raise ValueError("all weights are 0, so there is no row to draw")
        object.__setattr__(self, "data", sample)

    def sample(self, n: int, seed: int = 0) -> Sample:
        n = _checks.integer("n", n)
        _checks.require_memory(n * (24 + row_bytes(self.data)), f"a sample of {n} rows")
        # The weights have done their work in the draw, and must not count twice.
        return self.data._take(self.rows(n, seed), None)

    def rows(self, n: int, seed: int = 0) -> Array:
        """The numbers of the rows of `data` that `sample(n, seed)` holds."""
        n, rng = _checks.integer("n", n), generator(seed)
        if self.data.weights is None:
            return rng.integers(len(self.data), size=n)
        places: Array = rng.random(n) * self._cumulative[-1]
        return np.searchsorted(self._cumulative, places, "right")

    def exact_risk(self, problem: Problem, w: Array) -> float:
        return problem.empirical_risk(w, self.data)

    @cached_property
    def _cumulative(self) -> Array:
        return np.cumsum(self.data.shares())


@dataclass(frozen=True, eq=False, repr=False)
class CustomDistribution(Distribution):
    """Examples from `draw(n, rng)`, which returns a sample of n rows given a NumPy generator.

    `risk(w)` gives the exact F(w), penalty included, and `optimum` is its minimiser, a vector.
    Name the `problem` they belong to, and they are refused for any other. To serve several
    problems, give `risk(problem, w)` and `optimum(problem)` instead.
    """

    draw: Callable[[int, "np.random.Generator"], Sample]
    _: KW_ONLY
    risk: Callable[..., float] | None = None
    optimum: ArrayLike | Callable[..., ArrayLike] | None = None
    problem: Problem | None = None

    def __post_init__(self) -> None:
        _arity(self.draw, {2: "draw(n, rng)"})
        if self.risk is not None:
            object.__setattr__(self, "_risk_arity", _arity(self.risk, _RISK_FORMS))
        if callable(self.optimum):
            _arity(self.optimum, _OPTIMUM_FORMS)
        elif self.optimum is not None:
            object.__setattr__(self, "optimum", _checks.read_only(_minimizer(self.optimum)))
        if self.problem is not None:
            _checks.instance("problem", self.problem, Problem, "a sco.Problem")

    def __repr__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        given = [f"{name}={_brief(value)}" for name, value in values.items() if value is not None]
        return f"CustomDistribution({', '.join(given)})"

    def sample(self, n: int, seed: int = 0) -> Sample:
        drawn = self.draw(_checks.integer("n", n), generator(seed))
        _checks.instance("what draw returns", drawn, Sample, "a sample such as sco.Points(Z)")
        if len(drawn) != n:
            raise ValueError(f"draw was asked for {n} examples, but returned {len(drawn)}")
        return drawn

    def exact_risk(self, problem: Problem, w: Array) -> float:
        if self.risk is None or not self._serves(problem):
            raise NoExactRisk(
                f"this CustomDistribution has no risk= for {problem!r}; "
                "sco.estimate_risk estimates it"
            )
        if isinstance(self.optimum, np.ndarray):
            _checks.vector("w", w, len(self.optimum))
        takes_problem = vars(self)["_risk_arity"] == 2
        answer = self.risk(problem, w) if takes_problem else self.risk(w)
        if (value := np.asarray(answer)).size != 1 or value.dtype.kind not in "iuf":
            raise TypeError(f"risk must return one number, not {answer!r}")
        return float(value.item())

    def minimizer(self, problem: Problem) -> Array:
        if self.optimum is None or not self._serves(problem):
            raise NoExactRisk(f"this CustomDistribution has no optimum= for {problem!r}")
        if not callable(self.optimum):
            return np.array(self.optimum)
        return _minimizer(self.optimum(*[problem] * _arity(self.optimum, _OPTIMUM_FORMS)))

    def _serves(self, problem: Problem) -> bool:
        return self.problem is None or self.problem is problem or self.problem == problem


_RISK_FORMS = {1: "risk(w)", 2: "risk(problem, w)"}
_OPTIMUM_FORMS = {0: "optimum()", 1: "optimum(problem)"}


def _brief(value: object) -> str:
    """A repr that gives functions by name, not by address."""
    if isinstance(value, partial):
        named = (f"{name}={_brief(part)}" for name, part in value.keywords.items())
        return f"partial({', '.join([_brief(value.func), *map(_brief, value.args), *named])})"
    return getattr(value, "__qualname__", None) or repr(value)


def _minimizer(value: Any) -> Array:
    if np.ndim(value) == 0:
        raise TypeError(f"optimum must be the minimiser w*, a vector, not {value!r}")
    return _checks.finite("optimum", _checks.vector("optimum", value)).copy()


def _arity(function: Any, forms: dict[int, str]) -> int:
    """The number of arguments in the first of `forms` that `function` accepts."""
    wanted = " or ".join(forms.values())
    if not callable(function):
        raise TypeError(f"expected a function {wanted}, not {type(function).__name__}")
    try:
        signature = inspect.signature(function)
    except ValueError:  # compiled functions may have none
        return min(forms)
    if list(signature.parameters)[:2] in (["w", "problem"], ["rng", "n"]):
        raise TypeError(f"expected a function {wanted}, but its arguments are the other way round")
    for count in forms:
        try:
            signature.bind(*range(count))
        except TypeError:
            continue
        return count
    raise TypeError(f"expected a function {wanted}, but this one takes {signature}")
