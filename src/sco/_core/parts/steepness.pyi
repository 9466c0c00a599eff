from typing import Any

from numpy.typing import NDArray

from sco._core.parts.domains import Domain
from sco._core.parts.losses import ScalarLoss
from sco._core.rows import Rows

def steepness(
    loss: ScalarLoss,
    domain: Domain,
    rows: Rows,
    labels: NDArray[Any] | None,
    intercept: bool,
    dual_norm: float,
) -> NDArray[Any]: ...
