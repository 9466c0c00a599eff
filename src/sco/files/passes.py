"""Passes over a file of any format: to read it whole, to survey it, or to stream it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from sco.files.blocks import join
from sco.files.opening import format_of
from sco.files.shuffling import LabelOrder
from sco.files.source import Block, Request, Source
from sco.problems.schema import Schema


class Survey(NamedTuple):
    schema: Schema
    rows: int
    gaps: bool
    is_sorted: bool = False  # by label; only `survey` looks


def whole(request: Request) -> tuple[Block, Survey]:
    with _opened(replace(request, at_once=True)) as source:
        block = join(_some_blocks(source))
        found = Survey(request.like or source.schema(), block.X.shape[0], source.has_gaps())
        return source.settle(block), found


def survey(request: Request) -> Survey:
    """Checks the whole file and finds its schema, in constant memory."""
    with _opened(request) as source:
        rows, order = 0, LabelOrder()
        for X, y in _some_blocks(source):
            rows += X.shape[0]
            if y is not None:
                order.add(y)
        return Survey(request.like or source.schema(), rows, source.has_gaps(), order.is_sorted())


def stream(request: Request, schema: Schema) -> Iterator[Block]:
    """The file in blocks that all have the columns and classes of `schema`."""
    with _opened(replace(request, like=schema)) as source:
        yield from _some_blocks(source)


def _some_blocks(source: Source) -> Iterator[Block]:
    block = None
    for block in source.blocks():
        yield block
    if block is None:
        raise ValueError("there are no rows of data")
    if not source.like:
        source.classes.warn_of_lookalikes()


@contextmanager
def _opened(request: Request) -> Iterator[Source]:
    """The reader for the file's format, imported only now. Its complaints get the file's name."""
    try:
        if request.format is None:
            found = format_of(request.path, request.encoding, request.expects_table)
            request = replace(request, format=found)
        if request.format == "svmlight":
            from sco.files.svmlight import Svmlight

            yield Svmlight(request)
        elif request.format == "csv":
            from sco.files.table import Table

            yield Table(request)
        else:
            from sco.files.arrays import Arrays

            yield Arrays(request)
    except ValueError as error:
        raise ValueError(f"{request.name or request.path}: {error}") from None
