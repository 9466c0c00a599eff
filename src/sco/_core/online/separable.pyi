from typing import final

from sco._core.online.iterate import Iterate

class Separable(Iterate): ...

@final
class Clipped(Separable): ...

@final
class SparseAdaGrad(Separable): ...
