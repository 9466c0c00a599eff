from typing import Any, final

from numpy.typing import NDArray

from sco._core.masked.examples import Examples
from sco._core.rows import Rows

@final
class Stored(Examples):
    def __new__(cls, x: Rows, alpha: Rows | NDArray[Any] | None) -> Stored: ...
    def column_ranges(self) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def squared_distances(
        self, w: NDArray[Any], offset: NDArray[Any] | None = None, scale: float = 1.0
    ) -> NDArray[Any]: ...
    def moments(
        self,
        w: NDArray[Any],
        coefficients: NDArray[Any],
        curvature: NDArray[Any],
        gradient: NDArray[Any],
    ) -> None: ...

def is_canonical(rows: Rows) -> bool: ...
