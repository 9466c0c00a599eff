from typing import Any

from numpy.typing import NDArray

NODES: NDArray[Any]
TO_CHEBYSHEV: NDArray[Any]
TO_WEIGHTS: NDArray[Any]

def summarize(
    w: NDArray[Any], center: NDArray[Any], noise: float
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
def expected_norm(
    near: NDArray[Any], far: NDArray[Any], counts: NDArray[Any], p: float
) -> float: ...
