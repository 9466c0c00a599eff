"""Joining blocks of rows, and cutting them to a given length."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from sco import _checks
from sco._checks import Array
from sco.files.source import Block
from sco.problems.matrices import csr, is_sparse

_MEMORY_STEP = 1 << 28


class _Pile:
    """A growing array. The allocator extends it in place, so that nothing is held twice."""

    def __init__(self) -> None:
        self.bytes = bytearray()
        self.dtype = np.dtype(np.int8)

    def add(self, array: Array) -> None:
        if array.itemsize > self.dtype.itemsize:
            self.bytes, self.dtype = bytearray(self.array().astype(array.dtype).data), array.dtype
        if (len(self.bytes) + array.nbytes) // _MEMORY_STEP > len(self.bytes) // _MEMORY_STEP:
            _checks.require_memory(2 * _MEMORY_STEP, "reading more of the file in one piece")
        self.bytes += np.ascontiguousarray(array, self.dtype).ravel().data

    def array(self) -> Array:
        return np.frombuffer(self.bytes, self.dtype)


def join(blocks: Iterable[Block]) -> Block:
    """All the rows, of which there must be some. The last block has the most columns."""
    rest = iter(blocks)
    first, second = next(rest), next(rest, None)
    if second is None:
        return first
    values, indices, lengths, labels = _Pile(), _Pile(), _Pile(), _Pile()
    n = 0
    for X, y in chain([first, second], rest):
        n += X.shape[0]
        if y is not None:
            labels.add(y)
        if is_sparse(X):
            values.add(X.data[: X.indptr[-1]])
            indices.add(X.indices[: X.indptr[-1]])
            lengths.add(np.diff(X.indptr))
        else:
            values.add(X)
    if is_sparse(X):
        starts = np.concatenate([[0], lengths.array().cumsum(dtype=np.int64)])
        index_type = indices.dtype if starts[-1] < 2**31 else starts.dtype
        columns = indices.array().astype(index_type, copy=False)
        X = csr(values.array(), columns, starts.astype(index_type), X.shape[1])
    else:
        X = values.array().reshape(n, X.shape[1])
    return Block(X, None if y is None else labels.array())


def recut(blocks: Iterable[Block], rows: int) -> Iterator[Block]:
    """The same rows in blocks of `rows`, and a last one of the rest."""
    pieces: list[Block] = []
    wanted = rows
    for block in blocks:
        start, n = 0, block.X.shape[0]
        while start < n:
            part = slice(start, min(start + wanted, n))
            pieces.append(block.take(part))
            start, wanted = part.stop, wanted - (part.stop - start)
            if not wanted:
                yield join(pieces)
                pieces, wanted = [], rows
    if pieces:
        yield join(pieces)
