"""A study's arguments, checked, and worked out for one sample size."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

from sco import _checks
from sco.analysis.trials import AnyLearner, check_learner, check_setting
from sco.problems.distributions import Distribution
from sco.problems.problem import Problem

T = TypeVar("T")
OfN: TypeAlias = T | Callable[[int], T]
Learners: TypeAlias = OfN[Mapping[str, OfN[AnyLearner]]]


class Setting(NamedTuple):
    problem: Problem
    distribution: Distribution
    learners: dict[str, AnyLearner]


def check_sizes(n: int | Iterable[int]) -> list[int]:
    sizes = [_checks.integer("n", size) for size in (n if isinstance(n, Iterable) else [n])]
    if not sizes:
        raise ValueError("n must list at least one sample size")
    if len(set(sizes)) < len(sizes):
        raise ValueError(f"n lists {max(sizes, key=sizes.count)} more than once")
    return sizes


def resolve(
    problem: OfN[Problem], distribution: OfN[Distribution], learners: Learners, n: int
) -> Setting:
    named = _checks.instance(
        "learners", _at(learners, n), Mapping, 'a dict such as {"SGD": sco.SGD()}'
    )
    if not named:
        raise ValueError("learners must name at least one learner")
    setting = Setting(_at(problem, n), _at(distribution, n), {})
    check_setting(setting.problem, setting.distribution)
    for name, learner in named.items():
        _checks.instance("a learner's name", name, str, "a string")
        if not name or "\0" in name:
            raise ValueError(f"a learner's name must be some text, not {name!r}")
        setting.learners[str(name)] = _at(learner, n)
        check_learner(setting.learners[name], f"learner {name!r}")
    return setting


def _at(value: Any, n: int) -> Any:
    return value(n) if _is_function_of_n(value) else value


def _is_function_of_n(value: object) -> bool:
    """It needs one argument, where a learner needs three."""
    if isinstance(value, type) or not callable(value):
        return False
    try:
        signature = inspect.signature(value)
        first = next(iter(signature.bind(0).arguments))
    except (TypeError, ValueError):
        return False
    return signature.parameters[first].kind is not inspect.Parameter.VAR_POSITIONAL
