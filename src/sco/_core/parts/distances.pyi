from typing import Any

from numpy.typing import NDArray

from sco._core.rows import Rows

def distances(
    rows: Rows, w: NDArray[Any], p: float, shares: NDArray[Any] | None = None, curved: bool = False
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
def ranges(rows: Rows) -> tuple[NDArray[Any], NDArray[Any]]: ...
