"""What the reader of each format is asked, and what it gives back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from sco import _checks
from sco._checks import Array
from sco.files.classes import Classes
from sco.files.opening import FORMATS
from sco.problems.matrices import Matrix, RowSelection, take_rows
from sco.problems.schema import Schema


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `sco.read`, and those that the commands and the passes add.

    `labels` is how to take them: "auto" means as numbers unless they are text, and None that they
    are not wanted. `complete` refuses missing values. `at_once` allows blocks of any size.
    """

    path: Path
    name: str | None = None  # for messages, if not the path
    format: str | None = None
    target: str | int | None = None
    like: Schema | None = None
    skip: Sequence[str | int] = ()
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str = "utf-8-sig"
    labels: Literal["auto", "numbers", "classes"] | None = "auto"
    complete: bool = False
    at_once: bool = False

    def __post_init__(self) -> None:
        _checks.choice("format", self.format, (None, *FORMATS))
        _checks.choice("decimal", self.decimal, (None, ".", ","))
        _checks.choice("header", self.header, (None, True, False))
        if self.separator is not None and not re.fullmatch(r"[\t !#-/:-@\[-`{-~]", self.separator):
            raise ValueError(f"separator must be a tab, a space or a sign, not {self.separator!r}")
        try:
            "".encode(self.encoding)
        except LookupError as error:
            raise ValueError(str(error)) from None

    @property
    def expects_table(self) -> bool:
        """Whether anything is asked that suits a table better than svmlight."""
        options = self.target, self.separator, self.decimal, self.header
        if self.skip or any(option is not None for option in options):
            return True
        return bool(self.like.fields) if self.like else self.labels is None


class Block(NamedTuple):
    X: Matrix
    y: Array | None

    @property
    def labels(self) -> Array:
        if self.y is None:
            raise ValueError("there are no labels: say which column is the target")
        return self.y

    def take(self, rows: RowSelection) -> "Block":
        return Block(take_rows(self.X, rows), None if self.y is None else self.y[rows])


class Source(ABC):
    """One pass over a file.

    With `request.like`, its blocks are final. Without, only the end of the file settles which
    columns there are and the order of the classes: `settle` then corrects what was read.
    """

    def __init__(self, request: Request) -> None:
        self.request = request
        self.like = request.like
        self.classes = Classes(self.like.classes if self.like else ())

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...

    @abstractmethod
    def schema(self) -> Schema:
        """What the pass found, once it is over."""

    def has_gaps(self) -> bool:
        """Whether the pass met a missing value."""
        return False

    def settle(self, block: Block) -> Block:
        if block.y is None or not self.classes.ordered():
            return block
        return Block(block.X, self.classes.reorder(block.y))

    def wants_classes(self, text: bool) -> bool:
        """Whether labels, which may be `text`, are read as classes."""
        if self.like:
            return bool(self.like.classes)
        return self.request.labels == "classes" or (text and self.request.labels == "auto")

    def encode(self, labels: Array) -> Array:
        distinct, codes = np.unique(labels, return_inverse=True)
        return self.classes.encode(distinct.astype(str).tolist())[codes]
