"""Vectors with finitely many non-zero coordinates, whose indices may be of any size."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from sco import _checks
from sco._checks import Array


class SparseVector(Mapping[int, float]):
    """A mapping from coordinate to value, in order. Zeros are not stored, and read as 0.0.

    It has +, −, scaling and `norm()`: `(SparseVector({0: 3, 2**100: 4}) / 5).norm()` is 1.
    """

    __slots__ = ("_entries",)
    # Makes NumPy scalars defer to the operators below.
    __array_ufunc__ = None

    def __init__(self, entries: Mapping[int, float] | Iterable[tuple[int, float]] = ()) -> None:
        checked = sorted(
            (_checks.integer("a coordinate", j, 0), _checks.number("an entry", value))
            for j, value in dict(entries).items()
        )
        self._entries = {j: value for j, value in checked if value}

    def __getitem__(self, j: int) -> float:
        return self._entries.get(_checks.integer("a coordinate", j, 0), 0.0)

    def __contains__(self, j: object) -> bool:
        return j in self._entries

    def __iter__(self) -> Iterator[int]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        # NumPy would otherwise read the coordinates as if they were the values.
        raise TypeError("a SparseVector has no length of its own; use its to_array(dim)")

    def __hash__(self) -> int:
        return hash(tuple(self._entries.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._entries,)

    def __repr__(self) -> str:
        shown = [f"{_readable(j)}: {value!r}" for j, value in list(self.items())[:8]]
        return f"SparseVector({{{', '.join(shown + ['...'] * (len(self) > 8))}}})"

    def __add__(self, other: "SparseVector") -> "SparseVector":
        if not isinstance(other, SparseVector):
            return NotImplemented
        return SparseVector((j, self[j] + other[j]) for j in self.keys() | other.keys())

    def __sub__(self, other: "SparseVector") -> "SparseVector":
        return self + -other if isinstance(other, SparseVector) else NotImplemented

    def __neg__(self) -> "SparseVector":
        return self * -1.0

    def __mul__(self, factor: float) -> "SparseVector":
        if not isinstance(factor, Real):
            return NotImplemented
        return SparseVector((j, value * float(factor)) for j, value in self.items())

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "SparseVector":
        if not isinstance(divisor, Real):
            return NotImplemented
        return SparseVector((j, value / float(divisor)) for j, value in self.items())

    def norm(self) -> float:
        """The Euclidean norm."""
        return math.hypot(*self._entries.values())

    def at(self, coordinates: Sequence[int]) -> Array:
        """The values at these coordinates."""
        return np.array([self._entries.get(j, 0.0) for j in coordinates], dtype=np.float64)

    def to_array(self, dim: int, dtype: Any = np.float64) -> Array:
        """The same vector in `dim` coordinates."""
        self.check_dim(dim)
        _checks.require_memory(dim * np.dtype(dtype).itemsize, f"a vector of {dim} coordinates")
        array = np.zeros(dim, dtype)
        array[list(self)] = list(self._entries.values())
        return array

    def check_dim(self, dim: float) -> None:
        if self and max(self) >= dim:
            raise ValueError(f"coordinate {_readable(max(self))} is out of range for dim={dim}")


def _readable(j: int) -> str:
    # Python refuses to print integers of thousands of digits.
    return str(j) if j < 10**18 else f"≈2**{math.log2(j):.3f}"
