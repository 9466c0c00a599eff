"""The theory's examples, ready to run: `problem, truth = sco.instances.coin(100)`.

Each gives a problem and a distribution with an exact risk and optimum, and serves as a template
for your own: only the checks of its arguments use anything private.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from sco import _checks
from sco.instances.classic import Instance, center_of_mass, coin, mask, ridge, shift, zigzag
from sco.instances.later import feldman, feldman_erm, overfitting_descent, unstable_descent

__all__ = [
    "NAMED",
    "Instance",
    "by_name",
    "center_of_mass",
    "coin",
    "feldman",
    "feldman_erm",
    "mask",
    "overfitting_descent",
    "ridge",
    "shift",
    "unstable_descent",
    "zigzag",
]

NAMED: Mapping[str, Callable[..., Instance]] = MappingProxyType(
    {
        "mask": mask,
        "shift": shift,
        "coin": coin,
        "ridge": ridge,
        "center-of-mass": center_of_mass,
        "feldman": feldman,
        "overfitting-descent": overfitting_descent,
        "unstable-descent": unstable_descent,
    }
)
_TUNED_TO_N = (coin, overfitting_descent, unstable_descent)


def by_name(name: str, n: int, **options: float) -> Instance:
    """The instance of `NAMED` for samples of size n. `options`, such as `dim`, are its own."""
    build = NAMED[_checks.choice("instance", name, NAMED)]
    return build(n, **options) if build in _TUNED_TO_N else build(**options)
