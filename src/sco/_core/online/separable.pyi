from typing import final

from typing_extensions import disjoint_base

from sco._core.online.iterate import Iterate

@disjoint_base
class Separable(Iterate): ...

@final
class Clipped(Separable): ...

@final
class SparseAdaGrad(Separable): ...
