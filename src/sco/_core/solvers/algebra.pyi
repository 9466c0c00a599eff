from collections.abc import Callable
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from sco._core.solvers.examples import Examples

_Array: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.intp]

def inner(a: _Array, b: _Array) -> float: ...
def add_multiple(a: _Array, scale: float, b: _Array) -> None: ...
def typical_squared_norm(examples: Examples) -> float: ...
def gather(
    examples: Examples, chosen: _Indices, factors: _Array, columns: _Indices | None = None
) -> _Array: ...
def add_outer_products(
    examples: Examples, chosen: _Indices, factors: _Array, matrix: _Array
) -> None: ...

@final
class Secants:
    def __new__(cls, size: int, capacity: int) -> Secants: ...
    def remember(self, step: _Array, change: _Array) -> None: ...
    def direction(
        self, gradient: _Array, precondition: Callable[[_Array], _Array], rescale: bool
    ) -> _Array: ...
