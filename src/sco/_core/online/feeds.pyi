from collections.abc import Callable
from typing import Any, final

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from sco._core.parts.losses import ScalarLoss
from sco._core.parts.oracles import Oracle
from sco._core.rows import Rows

@disjoint_base
class Feed:
    @property
    def n(self) -> int: ...
    @property
    def dim(self) -> int: ...
    def limit(
        self, steepest: float, dual_norm: float, contradiction: Callable[[int, float], Exception]
    ) -> None: ...
    def release(self) -> None: ...

@disjoint_base
class RowFeed(Feed):
    @property
    def columns(self) -> int: ...
    @property
    def labelled(self) -> bool: ...
    def attach(self, rows: Rows, labels: NDArray[Any] | None) -> None: ...

@final
class Scores(RowFeed):
    def __new__(
        cls, dim: int, loss: ScalarLoss, labelled: bool, intercept: bool, max_slope: float
    ) -> Scores: ...

@final
class Oracles(RowFeed):
    def __new__(cls, dim: int, oracle: Oracle, /) -> Oracles: ...

@final
class Batches(Feed):
    def __new__(cls, dim: int, examples: Feed, shares: NDArray[Any], n: int, /) -> Batches: ...
