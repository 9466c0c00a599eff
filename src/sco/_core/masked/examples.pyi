from typing_extensions import disjoint_base

@disjoint_base
class Examples:
    @property
    def n(self) -> int: ...
    @property
    def dim(self) -> int: ...
    @property
    def sparse(self) -> bool: ...
