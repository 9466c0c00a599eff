from typing import Any

from numpy.typing import NDArray

def ridge_step(
    origin: NDArray[Any], curvature: NDArray[Any], gradient: NDArray[Any], l2: float
) -> None: ...
