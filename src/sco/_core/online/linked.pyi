from typing import final

from sco._core.online.iterate import Folding

class Linked(Folding): ...

@final
class SparseEntropic(Linked): ...

@final
class SparsePNorm(Linked): ...
