"""NumPy's .npy and .npz files, and SciPy's sparse .npz. Nothing in them is unpickled."""

import math
import warnings
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from sco import _checks
from sco._checks import Array
from sco.files.columns import Columns, listing
from sco.files.opening import open_bytes
from sco.files.source import Block, Request, Source
from sco.problems.matrices import Matrix, as_matrix, is_sparse
from sco.problems.schema import Schema

BLOCK_BYTES = 1 << 20


class Arrays(Source):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.columns: Columns | None = None
        self.dim = self.rows = 0
        self.gaps = False
        self.by_column = bool(
            request.target is not None or request.skip or (self.like and self.like.fields)
        )
        # Picking columns from the whole matrix would hold it twice.
        self.at_once = request.at_once and not self.by_column

    def blocks(self) -> Iterator[Block]:
        with open_bytes(self.request.path) as file:
            if self.request.format == "npy":
                yield from (self._block(X, None) for X in _row_blocks(file, self.at_once))
            else:
                yield from self._archive_blocks(file)

    def schema(self) -> Schema:
        if self.columns is None:
            return Schema(dim=self.dim, classes=self.classes.ordered())
        width = len(self.columns.names)
        return self.columns.schema(self.columns.inputs, self.classes.ordered(), width)

    def has_gaps(self) -> bool:
        return self.gaps

    def _archive_blocks(self, file: IO[bytes]) -> Iterator[Block]:
        with zipfile.ZipFile(file) as archive:
            members = {name.removesuffix(".npy"): name for name in archive.namelist()}
            y = None
            if label := next((name for name in ("y", "Y") if name in members), None):
                with archive.open(members.pop(label)) as member:
                    y = np.atleast_1d(_decoded(npy.read_array, member).squeeze())
            if {"format", "shape", "data"} <= members.keys():
                from scipy.sparse import load_npz

                file.seek(0)
                X = as_matrix("the array", _decoded(load_npz, file))
                X.check_format(full_check=True)
                yield self._block(X, y)
            else:
                with archive.open(members[_matrix_among(list(members))]) as member:
                    yield from (self._block(X, y) for X in _row_blocks(member, self.at_once))
        if y is not None and y.shape != (self.rows,):
            raise ValueError(f"y has shape {y.shape}, but the matrix has {self.rows} rows")

    def _block(self, X: Matrix, y: Array | None) -> Block:
        X, first = as_matrix("the array", X), self.rows
        self.rows += X.shape[0]
        request = self.request
        if y is not None:
            if request.target not in (None, "y") or y.ndim != 1 or len(y) < self.rows:
                raise ValueError(f"y, of shape {y.shape}, must be the target: one label a row")
            y = y[first : self.rows]
        if y is None and self.by_column:
            self.columns = self.columns or Columns(request, None, X.shape[1])
            if self.columns.target is not None:
                y = X[:, [self.columns.target]]
                y = (y.toarray() if is_sparse(y) else y).ravel()
            inputs = self.columns.inputs
            X = as_matrix("the array", X[:, inputs] if is_sparse(X) else X.take(inputs, axis=1))
        elif y is None and request.labels in ("numbers", "classes"):
            raise ValueError("there is no array y, so say which column is the target")
        elif request.skip:
            raise ValueError("columns cannot be skipped in an archive that has its own y")
        elif self.like and X.shape[1] != self.like.dim:
            if not is_sparse(X):
                raise ValueError(f"there are {X.shape[1]} columns, not the {self.like.dim} wanted")
            X.resize(X.shape[0], self.like.dim)
        self.dim = X.shape[1]
        if y is None and not self.gaps:
            self.gaps = bool(np.isnan((X.data if is_sparse(X) else X).min(initial=0)))
        return Block(X, None if y is None or request.labels is None else self._labels(y))

    def _labels(self, y: Array) -> Array:
        text = y.dtype.kind in "US"
        if not text:
            _checks.finite("the target", _checks.real_array("the target", y))
        if self.wants_classes(text):
            return self.encode(y)
        return _checks.real_array("the target", y).astype(float, copy=False)


def _decoded(read: Callable[[IO[bytes]], Any], file: IO[bytes]) -> Any:
    try:
        return read(file)
    except (ValueError, MemoryError):
        raise
    # Damage surfaces as nearly any kind of exception, in NumPy and SciPy.
    except Exception as error:
        raise ValueError(f"the file is damaged: {error}") from None


def _matrix_among(names: list[str]) -> str:
    chosen = next((name for name in ("X", "x", "Z") if name in names), None)
    if chosen is None and len(names) != 1:
        raise ValueError(f"the matrix must be called X and the labels y; found {listing(names)}")
    if others := [name for name in names if name != (chosen or names[0])]:
        warnings.warn(f"skipped the arrays {listing(others)}", stacklevel=2)
    return chosen or names[0]


def _row_blocks(file: IO[bytes], at_once: bool) -> Iterator[Array]:
    """A matrix in .npy format, a few rows at a time unless it is stored by columns."""
    old = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
    shape, by_columns, dtype = _decoded(read_header, file)
    if dtype.kind not in "biuf" or len(shape) not in (1, 2) or min(shape) < 1:
        raise ValueError(f"expected a matrix of real numbers, not {dtype} of shape {shape}")
    n, width = shape[0], math.prod(shape[1:])
    step = n if by_columns or at_once else max(1, BLOCK_BYTES // (width * dtype.itemsize))
    for first in range(0, n, step):
        rows = min(step, n - first)
        _checks.require_memory(rows * width * dtype.itemsize, "the array")
        block = np.empty(rows * width, dtype)
        # In parts, since a decompressor copies what it reads, and is deaf to Ctrl-C meanwhile.
        for start in range(0, block.nbytes, BLOCK_BYTES):
            part = block.view(np.uint8)[start : start + BLOCK_BYTES]
            if file.readinto(part) != part.size:  # type: ignore[attr-defined]
                raise EOFError(f"it ends before row {n}")
        yield block.reshape((rows, width), order="F" if by_columns else "C")
