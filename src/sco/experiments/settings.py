"""A study's arguments, checked, and worked out for one sample size."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple, TypeAlias, TypeVar

from sco import _checks
from sco.analysis.trials import AnyLearner, check_learner, check_setting
from sco.problems.distributions import Distribution
from sco.problems.problem import Problem

T = TypeVar("T")
OfN: TypeAlias = T | Callable[[int], T]
Learners: TypeAlias = OfN[Mapping[str, OfN[AnyLearner]]]

_MOST_SIZES, _LARGEST_SIZE = 100_000, 2**62
_NAME = re.compile(r"[^\0\ud800-\udfff]{1,1000}")  # what a CSV file gives back


class Setting(NamedTuple):
    problem: Problem
    distribution: Distribution
    learners: dict[str, AnyLearner]


def check_sizes(n: int | Iterable[int]) -> list[int]:
    listed = n if isinstance(n, Iterable) and getattr(n, "shape", None) != () else [n]
    sizes = [_checks.integer("n", size) for size in islice(listed, _MOST_SIZES + 1)]
    if not sizes:
        raise ValueError("n must list at least one sample size")
    if len(sizes) > _MOST_SIZES:
        raise ValueError(f"n may list at most {_MOST_SIZES:,} sample sizes")
    if max(sizes) > _LARGEST_SIZE:
        raise ValueError("n must be at most 2**62")
    if len(set(sizes)) < len(sizes):
        raise ValueError(f"n lists {Counter(sizes).most_common(1)[0][0]} more than once")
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
        if not _NAME.fullmatch(name):
            raise ValueError(f"a learner's name must be 1 to 1,000 characters, not {name[:40]!r}")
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
