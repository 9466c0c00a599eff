"""CSV and its relatives, which pandas parses a block of lines at a time."""

import re
import warnings
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import IO, Any, NoReturn

import numpy as np
import pandas as pd

from sco._checks import Array
from sco.files import cells
from sco.files.columns import Columns, listing
from sco.files.layout import Record, find_layout, footer_start, records
from sco.files.opening import open_text, whole_lines
from sco.files.source import Block, Request, Source
from sco.problems.schema import Schema

BLOCK_SIZE = 1 << 22
_HEAD_SIZE = 1 << 18
_PLAINLY_TEXT = 500  # words in a row


class Table(Source):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        with open_text(request.path, request.encoding) as file:
            head = _whole_records(file, _HEAD_SIZE) + "".join(islice(file, 10))
        self.layout = layout = find_layout(head, request)
        self.columns = Columns(request, layout.names, layout.width)
        self.inputs, self.target = self.columns.inputs, self.columns.target
        self.decimal = request.decimal
        self.row_names = not self.like and layout.names is not None and not layout.names[0]
        # Per input, so far: how many numbers and words, and the complaint about its first flaw.
        self.numbers, self.words = np.zeros((2, len(self.inputs)), int)
        self.strays: dict[int, str] = {}
        self.first_gaps: dict[int, str] = {}
        self.rows = 0
        # The block being read, and how many lines precede it.
        self.text, self.lines_above = "", layout.lines_above

        labels = (row.cells[self.target or 0 :][:1] for row in layout.rows)
        kinds = [cells.kind_of("".join(label)) for label in labels]
        self.text_labels = kinds.count("word") > (
            min(1, kinds.count("number") // 2)
            if self.wants_classes(text=False)
            else kinds.count("number")
        )

    def blocks(self) -> Iterator[Block]:
        with open_text(self.request.path, self.request.encoding) as file:
            for _ in range(self.lines_above):
                file.readline()
            # pandas pays for each column of each block, so wide tables get larger blocks.
            size = max(BLOCK_SIZE, BLOCK_SIZE // 2048 * self.layout.width)
            following = _whole_records(file, size)
            while text := following:
                if not (following := _whole_records(file, size)):
                    text = text[: footer_start(text, self.layout.separator, self.layout.width)]
                self.text = text
                self.decimal = self.decimal or self._find_decimal_mark()
                frame = self._parse()
                if len(frame):
                    self.rows += len(frame)
                    yield Block(self._inputs(frame), self._labels(frame))
                self.lines_above += text.count("\n")

    def schema(self) -> Schema:
        kept = self._kept()
        self._refuse_flaws(kept)
        inputs = [self.inputs[k] for k in kept]
        skipped = [self.columns.names[k] for k in sorted(set(self.inputs) - set(inputs))]
        if self.row_names and self.inputs[:1] == [0]:
            warnings.warn("skipped the first column, which has no name, as row names", stacklevel=2)
            del skipped[0]
        if skipped and inputs:
            warnings.warn(f"skipped the text columns {', '.join(map(repr, skipped))}", stacklevel=2)
        elif skipped:
            raise ValueError(f"no column of numbers was found among {listing(skipped)}")
        return self.columns.schema(inputs, self.classes.ordered(), self.layout.width)

    def has_gaps(self) -> bool:
        return bool((self.numbers[self._kept()] < self.rows).any())

    def settle(self, block: Block) -> Block:
        kept = self._kept()
        X = block.X if len(kept) == len(self.inputs) else block.X.take(kept, axis=1)
        return super().settle(Block(X, block.y))

    def _kept(self) -> list[int]:
        """The inputs that are not mostly words."""
        kept = (self.numbers >= self.words) | bool(self.like)
        if self.row_names and self.inputs[:1] == [0]:
            kept[0] = False
        return [int(k) for k in np.flatnonzero(kept)]

    def _refuse_flaws(self, kept: list[int]) -> None:
        for flaws in self.strays, self.first_gaps:
            for k in sorted(flaws.keys() & set(kept)):
                raise ValueError(flaws[k])

    def _find_decimal_mark(self) -> str | None:
        separator = self.layout.separator
        mark = r'\.\d|"[^",\n]*,\d' if separator == "," else r"[.,]\d"
        if not (found := re.search(mark, self.text)):
            return None
        start = self.text.rfind("\n", 0, found.start()) + 1
        rows = records(self.text[start:], separator)
        used = {*self.inputs, self.target}
        values = (cell for row in rows for k, cell in enumerate(row.cells) if k in used)
        return cells.decimal_mark(islice(values, 2000), separator)

    def _parse(self) -> pd.DataFrame:
        separator, width = self.layout.separator, self.layout.width
        blank = rf'\n(?:[^\S\n]|{re.escape(separator)}|"")*(?=\n)'
        # pandas takes the number of fields from the first line, and would cut a long one short.
        # Here that is a row of zeros, with spare fields for separators at the ends of lines.
        spare = max([width, *(len(row.cells) for row in self.layout.rows)]) + 1
        text = separator.join("0" * spare) + re.sub(blank, "", f"\n{self.text}\n")
        missing: Any = cells.NO_NUMBER
        if self.target is not None and self.text_labels:
            missing = {**dict.fromkeys(range(spare), missing), self.target: cells.NO_LABEL}
        decimal = self.decimal or "."
        try:
            frame = pd.read_csv(
                BytesIO(text.encode()),
                sep=r"\s+" if separator == " " else separator,
                header=None,
                skipinitialspace=True,
                decimal="." if decimal == separator else decimal,
                dtype=self._text_columns(decimal),
                keep_default_na=False,
                na_values=missing,
                low_memory=False,
            ).iloc[1:]
        except pd.errors.ParserError as error:
            self._refuse_long_row(error)
        if frame.iloc[:, width:].notna().any(axis=None):
            self._refuse_long_row("a row has too many fields")
        return frame

    def _text_columns(self, decimal: str) -> dict[int, type[object]] | type[object] | None:
        """The columns that pandas is not to convert."""
        if decimal == self.layout.separator:
            return object
        if self.target is not None and self.wants_classes(self.text_labels):
            return {self.target: object}
        return None

    def _refuse_long_row(self, otherwise: object) -> NoReturn:
        width = self.layout.width
        for row in records(self.text, self.layout.separator):
            if any(row.cells[width:]) or len(row.cells) > width + 1:
                line = self.lines_above + row.first
                raise ValueError(f"line {line} has {len(row.cells)} fields, not {width}") from None
        raise ValueError(f"below line {self.lines_above}: {otherwise}") from None

    def _inputs(self, frame: pd.DataFrame) -> Array:
        frame = frame[self.inputs]
        X = np.empty(frame.shape)
        parsed = np.array([dtype.kind in "fiu" for dtype in frame.dtypes], bool)
        X[:, parsed] = frame.loc[:, parsed].to_numpy(float)
        for k in map(int, np.flatnonzero(~parsed)):
            column = frame.iloc[:, k]
            if not self.like and self._convert(column.iloc[:_PLAINLY_TEXT])[1] == _PLAINLY_TEXT:
                # A column of names is not worth looking at cell by cell.
                X[:, k], words = np.inf, len(X)
            else:
                X[:, k], words = self._convert(column)
            self.words[k] += words
            self.numbers[k] -= words
        self.numbers += len(X) - np.isnan(X).sum(axis=0)
        self._note_flaws(self.strays, np.isinf(X))
        if self.request.complete:
            self._note_flaws(self.first_gaps, np.isnan(X))
        if self.like:
            self._refuse_flaws(self._kept())
        return X

    def _note_flaws(self, flaws: dict[int, str], flawed: Array) -> None:
        """Remembers each input's first flaw, to report if it proves to be a column of numbers."""
        new = [int(k) for k in np.flatnonzero(flawed.any(axis=0)) if k not in flaws]
        first_rows = [int(flawed[:, k].argmax()) for k in new]
        found = self._locate(first_rows)
        for k, row in zip(new, first_rows, strict=True):
            flaws[k] = self._complaint(found[row], self.inputs[k])

    def _convert(self, column: "pd.Series[float]") -> tuple[Array, int]:
        """The numbers in cells that pandas left as text, and the count of words among them.

        A cell that is neither missing nor a usable number gives inf.
        """
        codes, distinct = pd.factorize(column)
        spellings = [str(cell) for cell in distinct]
        values = np.array([*(cells.value_of(c, self.decimal or ".") for c in spellings), np.nan])
        is_word = np.zeros(len(values), bool)
        for k in np.flatnonzero(np.isnan(values[:-1])):
            if (kind := cells.kind_of(spellings[k])) != "missing":
                values[k], is_word[k] = np.inf, kind == "word"
        return values[codes], int(is_word[codes].sum())

    def _labels(self, frame: pd.DataFrame) -> Array | None:
        if self.target is None or self.request.labels is None:
            return None
        column = frame[self.target]
        as_classes = self.wants_classes(self.text_labels)
        if as_classes:
            column = column.str.strip()
        if as_classes and self.text_labels:
            values = np.where(column.isna() | column.isin(cells.NO_LABEL), np.nan, 0)
        else:
            values = (
                column.to_numpy(float) if column.dtype.kind in "fiu" else self._convert(column)[0]
            )
        if not np.isfinite(values).all():
            row = int(np.isfinite(values).argmin())
            raise ValueError(self._complaint(self._locate([row])[row], self.target))
        if not as_classes:
            return values
        codes, spellings = pd.factorize(column)
        return self.classes.encode(spellings)[codes]

    def _locate(self, rows: list[int]) -> dict[int, Record]:
        """These rows of the block, as they were written."""
        found = dict.fromkeys(rows, Record([], 1, 1))
        written = islice(records(self.text, self.layout.separator), max(rows, default=-1) + 1)
        found.update((row, record) for row, record in enumerate(written) if row in found)
        return found

    def _complaint(self, row: Record, column: int) -> str:
        cell = "".join(row.cells[column : column + 1])
        place = f"line {self.lines_above + row.first}, column {self.columns.names[column]!r}"
        kind = cells.kind_of(cell)
        if kind == "missing":
            return f"{place}: the value is missing; fill it in, or leave out its row or column"
        if kind == "number" and "inf" not in cell.lower() and ("," in cell or "." in cell):
            return (
                f"{place}: {cell!r} is not a number with the decimal mark {self.decimal or '.'!r}"
            )
        return f"{place}: {cell[:60]!r} is not a finite number; correct it, or skip the column"


def _whole_records(file: IO[str], size: int) -> str:
    """Whole lines, and more of them while a quoted cell is open."""
    parts = [whole_lines(file, size)]
    if "\0" in parts[0]:
        raise ValueError("there are NUL characters: if this is text, give its encoding, as utf-16")
    quotes = parts[0].count('"')
    # A lone quote, as in 5" disk, never closes: the search for its partner is bounded.
    while quotes % 2 and len(parts) < 1000 and (line := file.readline()):
        parts.append(line)
        quotes += line.count('"')
    return "".join(parts)
