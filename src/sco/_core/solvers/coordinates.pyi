from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from sco._core.rows import Rows

_Array: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.intp]

@final
class Columns:
    def __new__(cls, rows: Rows) -> Columns: ...
    def scaled(
        self, chosen: _Indices, factors: _Array
    ) -> tuple[_Array, NDArray[Any], NDArray[Any]]: ...

@final
class Curvature:
    def __new__(cls, rows: Rows, is_gram: bool, l2: float, along: _Array | None) -> Curvature: ...
    @property
    def centre(self) -> _Array: ...
    @property
    def diagonal(self) -> _Array: ...
    def multiply(self, vector: _Array, chosen: _Indices) -> _Array: ...
    def descend(
        self,
        point: _Array,
        gradient: _Array,
        l1: float,
        bounds: _Array,
        accuracy: float,
        epochs: int,
    ) -> tuple[float, float]: ...
