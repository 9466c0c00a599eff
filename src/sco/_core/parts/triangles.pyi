from typing import Any, final

from numpy.typing import NDArray

@final
class Triangle:
    def __new__(cls, factor: NDArray[Any], squares: NDArray[Any], ridge: float) -> Triangle: ...
    @property
    def ridge(self) -> float: ...
    def add(self, row: NDArray[Any]) -> None: ...
    def follow(
        self,
        rows: NDArray[Any],
        ridges: NDArray[Any],
        start: int,
        points: NDArray[Any],
        minima: NDArray[Any],
    ) -> int: ...
