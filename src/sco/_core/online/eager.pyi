from typing import final

from typing_extensions import disjoint_base

from sco._core.online.iterate import Iterate

@disjoint_base
class Eager(Iterate): ...

@final
class Projected(Eager): ...

@final
class Entropic(Eager): ...

@final
class PNorm(Eager): ...

@final
class Custom(Eager): ...

@final
class AdaGrad(Eager): ...
