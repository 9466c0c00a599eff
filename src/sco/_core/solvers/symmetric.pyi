from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Array: TypeAlias = NDArray[np.float64]

def add_gram(matrix: _Array, block: _Array, of_rows: bool) -> None: ...
def mirror(matrix: _Array) -> None: ...

@final
class Cholesky:
    def __new__(cls, matrix: _Array) -> Cholesky: ...
    def __call__(self, vector: _Array) -> _Array: ...
