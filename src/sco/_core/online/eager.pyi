from typing import final

from sco._core.online.iterate import Iterate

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
