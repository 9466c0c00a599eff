from typing import Any, final

from numpy.typing import NDArray

from sco._core.masked.examples import Examples
from sco._core.online.feeds import Feed
from sco._core.online.iterate import Iterate
from sco._core.rows import Rows

@final
class MaskedRows(Feed):
    def __new__(
        cls,
        dim: int,
        examples: Examples,
        squared: bool,
        ties: NDArray[Any] | None,
        rows: Rows | None,
    ) -> MaskedRows: ...

@final
class Swept(Iterate): ...

@final
class Sweeps(Feed):
    def __new__(cls, dim: int, examples: Examples, squared: bool, iterate: Swept, /) -> Sweeps: ...
