from typing import Any, Self, final

from numpy.typing import NDArray

@final
class Columns:
    def __new__(
        cls, values: NDArray[Any], weights: NDArray[Any], starts: NDArray[Any], total: float
    ) -> Self: ...
    def minimize(
        self, l1: float, l2: float, multiplier: float, p: float, entropy: float, positive: bool
    ) -> tuple[NDArray[Any], NDArray[Any]]: ...
