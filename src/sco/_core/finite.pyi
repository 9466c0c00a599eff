from typing import Any

from numpy.typing import NDArray

def all_finite(array: NDArray[Any]) -> bool: ...
