from typing import Any

from numpy.typing import NDArray

def assess(
    squares: NDArray[Any], roots: NDArray[Any], shares: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any], float]: ...
def first_guess(
    roots: NDArray[Any], ratios: NDArray[Any], shares: NDArray[Any], floor: float
) -> tuple[NDArray[Any], NDArray[Any]]: ...
def moved(roots: NDArray[Any], steps: NDArray[Any], floor: float) -> NDArray[Any]: ...
