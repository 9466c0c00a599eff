from typing import Any

from numpy.typing import NDArray

from sco._core.parts.losses import ScalarLoss
from sco._core.rows import Rows

def scores(rows: Rows, w: NDArray[Any]) -> NDArray[Any]: ...
def losses(
    loss: ScalarLoss, rows: Rows, labels: NDArray[Any] | None, w: NDArray[Any]
) -> NDArray[Any]: ...
def subgradient(
    loss: ScalarLoss, rows: Rows, labels: NDArray[Any] | None, shares: NDArray[Any], w: NDArray[Any]
) -> NDArray[Any]: ...
