from typing import Self, final

@final
class Threshold:
    def __new__(cls, dim: int, total: float, sizes: bool) -> Self: ...
