from collections.abc import Callable
from typing import Any, Self

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from sco._core.rows import Rows

class InfiniteLoss(ValueError): ...

@disjoint_base
class Oracle:
    @property
    def dim(self) -> int: ...
    @property
    def columns(self) -> int: ...
    def limit(self, steepest: float, dual_norm: float) -> None: ...
    def sweep(
        self, rows: Rows, point: NDArray[Any], shares: NDArray[Any] | None = None
    ) -> tuple[NDArray[Any], NDArray[Any]]: ...

@disjoint_base
class Distance(Oracle):
    def __new__(cls, dim: int, columns: int, p: float) -> Self: ...

@disjoint_base
class PythonOracle(Oracle):
    def __new__(cls, dim: int, columns: int, function: Callable[..., Any]) -> Self: ...

@disjoint_base
class CompiledOracle(Oracle):
    def __new__(cls, dim: int, columns: int, low_level_callable: object) -> Self: ...
