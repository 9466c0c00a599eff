from typing import Any, final

from numpy.typing import NDArray

from sco._core.masked.examples import Examples
from sco._core.masked.generator import Masks

@final
class Generated(Examples):
    def __new__(cls, masks: Masks, center: NDArray[Any], noise: float) -> Generated: ...
    @property
    def masks(self) -> Masks: ...
    @property
    def center(self) -> NDArray[Any]: ...
    @property
    def noise(self) -> float: ...
    @property
    def single(self) -> bool: ...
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
