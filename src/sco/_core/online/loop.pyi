from typing import Any

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from sco._core.online.feeds import Feed, RowFeed
from sco._core.online.iterate import Iterate

@disjoint_base
class Loop:
    _progress: dict[str, Any]
    _iterate: Iterate
    _row_feed: RowFeed | None
    _layout: str
    _sparse_layout: str
    _seconds: float
    _loss: float
    _plan: Any
    _log: NDArray[Any]
    def __init__(self, plan: Any) -> None: ...
    def step(self, x: Any, y: Any = None) -> float: ...
    def _step_gradient(self, gradient: NDArray[Any]) -> float: ...
    def _consume(
        self, feed: Feed, weights: NDArray[Any] | None, epochs: int, shuffle: bool
    ) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *_error: object) -> None: ...
    def _summary(self) -> tuple[int, float | None, float | None, float | None, float]: ...
    def _prior_regret(self, lipschitz: float) -> float | None: ...
    def _adopt_log(self, log: NDArray[Any]) -> None: ...
