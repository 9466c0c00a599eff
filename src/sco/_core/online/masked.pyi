from typing import Any, final

from numpy.typing import NDArray

from sco._core.masked.examples import Examples
from sco._core.online.feeds import Feed
from sco._core.online.iterate import Iterate

@final
class MaskedRows(Feed):
    def __new__(
        cls, dim: int, examples: Examples, squared: bool, ties: NDArray[Any] | None
    ) -> MaskedRows: ...

@final
class Swept(Iterate): ...

@final
class Sweeps(Feed):
    def __new__(cls, dim: int, examples: Examples, squared: bool, iterate: Swept, /) -> Sweeps: ...
