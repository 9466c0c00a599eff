from typing import Any, final

from numpy.typing import NDArray

from sco._core.masked.generated import Generated

@final
class Descent:
    def __new__(
        cls, examples: Generated, w: NDArray[Any], played: NDArray[Any] | None
    ) -> Descent: ...
