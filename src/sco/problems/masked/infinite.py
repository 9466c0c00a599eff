"""Samples of `MissingData` in infinite dimension, exactly.

The first coordinates have the masks of finite dimension. Beyond them no search could find the
columns that matter, those that no example or only one observes, so their places are drawn
directly. Any other column is drawn when asked for, conditioned on being neither.
"""

import hashlib
import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.masked.generator import Masks
from sco.problems.masked.generated import DrawnMasks, unpack
from sco.problems.masked.sample import Masked

_HEAD = 1 << 20
# An unseen coordinate has about n·log2(1/(1 − p)) binary digits.
_MOST_DIGITS = 10**8
_MOST_LISTED = 10**7


def _random_bits(bits: int, *key: int) -> int:
    """A uniform integer below 2^bits that depends only on the key."""
    message = ",".join(map(hex, key)).encode()
    return int.from_bytes(hashlib.shake_128(message).digest(bits // 8 + 1)) % (1 << bits)


@dataclass(frozen=True)
class _Marks:
    """Marks each coordinate independently, with a probability q too small for a float.

    A block of about 1/q coordinates gets a Poisson number of uniform marks, and a coordinate
    counts if it gets any. Each block is drawn on its own, so any index can be looked up.
    """

    key: tuple[int, ...]
    digits: int
    mean: float

    @classmethod
    def at_rate(cls, log2_q: float, *key: int) -> "_Marks":
        digits, q = max(math.ceil(-log2_q), 0), min(2**log2_q, 1 - 2**-53)
        return cls(key, digits, 2 ** (log2_q + digits) * (-math.log1p(-q) / q if q else 1))

    def in_block(self, block: int) -> list[int]:
        marks, clock = set(), 0.0
        for arrival in count():
            place, uniform = divmod(
                _random_bits(self.digits + 53, *self.key, block, arrival), 2**53
            )
            clock -= math.log1p(-uniform / 2**53)
            if clock > self.mean:
                break
            marks.add((block << self.digits) + place)
        return sorted(marks)

    def __contains__(self, j: int) -> bool:
        return j in self.in_block(j >> self.digits)

    def past_head(self) -> Iterator[int]:
        blocks = map(self.in_block, count(_HEAD >> self.digits))
        return (j for marks in blocks for j in marks if j >= _HEAD)


class Restriction(Masked):
    """An infinite sample on some of its `coordinates`, which are in order."""

    coordinates: Sequence[int]

    def index_of(self, column: int) -> int:
        return self.coordinates[column]


class InfiniteMasks(DrawnMasks):
    """A sample in infinite dimension."""

    def restrict(self, coordinates: Iterable[int]) -> Restriction:
        """The sample on these coordinates and on those where the centre is not 0."""
        center = self.distribution.sparse_center
        kept = sorted({*coordinates, *center}) or [0]
        _checks.require_memory(2 * len(self) * len(kept), f"{len(kept)} columns of {self!r}")
        head = np.array([j for j in kept if j < _HEAD], np.int64)
        rows = np.asarray(self.row_numbers) if head.size < len(kept) else None
        tail = [self._column(j)[rows, None] for j in kept[head.size :]]
        sample = Restriction(center.at(kept), np.hstack([self.masks(_HEAD).columns(head), *tail]))
        vars(sample)["coordinates"] = kept
        return sample

    def to_arrays(self) -> tuple[Array, Array]:
        raise ValueError("a sample of infinite dimension has no arrays; use a finite dim")

    @cached_property
    def _rare(self) -> tuple[_Marks, _Marks]:
        """The columns that no example observes, and among the others, those that one does."""
        n, p = self.drawn, self.distribution.p_observed
        log2_missed = math.log1p(-p) / math.log(2)
        if -n * log2_missed > _MOST_DIGITS:
            raise ValueError(
                f"at n={n} the first unseen coordinate has over {_MOST_DIGITS:.0e} binary digits, "
                "which is the limit"
            )
        seen = -math.expm1(n * math.log1p(-p))
        once = math.log2(n * p / seen) + (n - 1) * log2_missed
        return _Marks.at_rate(n * log2_missed, self.seed, 0), _Marks.at_rate(once, self.seed, 1)

    def _only_observer(self, j: int) -> int:
        return _random_bits(128, self.seed, 2, j) % self.drawn

    def _column(self, j: int) -> Array:
        """Which of all the drawn examples observe coordinate j, beyond the head."""
        n, p = self.drawn, self.distribution.p_observed
        if p in (0, 1) or j in self._rare[0]:
            return np.full(n, p == 1)
        if n == 1 or j in self._rare[1]:
            return np.eye(1, n, self._only_observer(j), bool)[0, :]
        draws = (Masks(_random_bits(64, self.seed, 3, j, k), range(1), n, p) for k in count())
        return next(row for row in map(unpack, draws) if row.sum() >= 2).ravel()

    def _unseen(self, limit: int) -> list[int]:
        if self.distribution.p_observed == 1:
            return []
        if limit > _MOST_LISTED:
            raise ValueError(
                f"infinitely many coordinates are unseen: give a limit of at most {_MOST_LISTED}"
            )
        if self.distribution.p_observed == 0:
            return list(range(limit))
        found: list[int] = self.masks(_HEAD).unseen(limit).tolist()
        if len(found) < limit:
            found += islice(self._unseen_past_head(), limit - len(found))
        return found

    def _unseen_past_head(self) -> Iterator[int]:
        never, once = self._rare
        whole = isinstance(self.row_numbers, range) and len(self) == self.drawn
        omitted = [] if whole else np.setdiff1d(np.arange(self.drawn), self.row_numbers).tolist()
        if len(omitted) > 1:
            raise ValueError(
                "in infinite dimension, unseen coordinates are known for a sample, and for all its "
                f"rows but one; draw a sample of {len(self)} instead of selecting from {self.drawn}"
            )
        if not omitted:
            return never.past_head()
        lost = (
            j for j in once.past_head() if [self._only_observer(j)] == omitted and j not in never
        )
        return heapq.merge(never.past_head(), lost)
