from typing import Any, final

from numpy.typing import NDArray

@final
class Composite:
    def __new__(
        cls,
        dim: int,
        l1: float,
        l2: float,
        lam: float = 0,
        box: tuple[NDArray[Any], NDArray[Any]] | None = None,
        p: float = 1,
        radius: float = 1,
        simplex: bool = False,
    ) -> Composite: ...
    def value(self, w: NDArray[Any]) -> float: ...
    def conjugate(self, v: NDArray[Any]) -> float: ...
    def minimize(self, pull: NDArray[Any], curvature: NDArray[Any], out: NDArray[Any]) -> None: ...
    def envelope(self, pull: NDArray[Any], curvature: NDArray[Any]) -> NDArray[Any]: ...
