from typing import final

from sco._core.online.iterate import Folding

@final
class Shrunk(Folding): ...
