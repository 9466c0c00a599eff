"""Noticing that a file is sorted by its labels, and shuffling it in constant memory."""

import pickle
from array import array
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

import numpy as np

from sco._checks import Array
from sco.files.blocks import join
from sco.files.source import Block

PIECE_ENTRIES = 1 << 12
PIECES_AT_ONCE = 64


class LabelOrder:
    """Von Neumann's test: in a random order, neighbours differ as much as any two labels."""

    def __init__(self) -> None:
        self._origin = self._last = np.empty(0)
        self._count = 0
        self._sum = self._squares = self._steps = 0.0

    def add(self, labels: Array) -> None:
        if not self._count:
            self._origin = labels[:1].copy()
        with np.errstate(all="ignore"):
            y = labels - self._origin
            steps = np.diff(y, prepend=self._last)
            self._sum += float(y.sum())
            self._squares += float(y @ y)
            self._steps += float(steps @ steps)
        self._count, self._last = self._count + len(y), y[-1:]

    def is_sorted(self) -> bool:
        """Whether neighbours differ by under half of what chance would give."""
        return self._steps * self._count < self._squares * self._count - self._sum * self._sum


def shuffled(blocks: Iterable[Block], seed: int) -> Iterator[Block]:
    """The rows go to a temporary file in small pieces, and come back mixed from many at a time."""
    rng, offsets = np.random.default_rng(seed), array("q")
    with TemporaryFile() as file:
        for block in blocks:
            n = block.X.shape[0]
            step = max(1, PIECE_ENTRIES * n // (n + block.X.size))
            for first in range(0, n, step):
                offsets.append(file.tell())
                pickle.dump(block.take(slice(first, min(first + step, n))), file)

        def piece_at(offset: int) -> Block:
            file.seek(offset)
            piece: Block = pickle.load(file)
            return piece

        # Groups of equal size: a small last one would end the pass on a few labels.
        groups = -(-len(offsets) // PIECES_AT_ONCE)
        for group in np.array_split(rng.permutation(offsets), groups):
            block = join(map(piece_at, group))
            yield block.take(rng.permutation(block.X.shape[0]))
