"""CSV and its relatives: which columns hold numbers, and what is wrong with their cells."""

import re
import warnings
from collections.abc import Iterator
from itertools import islice

import numpy as np

from sco._checks import Array
from sco.files import cells
from sco.files.columns import Columns, listing
from sco.files.frames import Frame, Text, refuse_nul, whole_records
from sco.files.layout import Record, find_layout, footer_start, records
from sco.files.opening import open_text
from sco.files.source import Block, Request, Source
from sco.problems.schema import Schema

BLOCK_SIZE = 1 << 21
_HEAD_SIZE = 1 << 18
_PLAINLY_TEXT = 500  # words in a row
_PLAIN = cells.UNITS.index("")


class Table(Source):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        with open_text(request.path, request.encoding) as file:
            head = whole_records(file, _HEAD_SIZE) + "".join(islice(file, 10))
        refuse_nul(head, 0)
        self.layout = layout = find_layout(head, request)
        self.columns = Columns(request, layout.names, layout.width)
        self.inputs, self.target = self.columns.inputs, self.columns.target
        self.decimal = request.decimal
        unnamed = not self.like and layout.names is not None and not layout.names[0]
        self.row_names = unnamed and self.inputs[:1] == [0]
        # Per input, so far: how many numbers and words, and the complaint about its first flaw.
        self.numbers, self.words = np.zeros((2, len(self.inputs)), int)
        self.strays: dict[int, str] = {}
        self.first_gaps: dict[int, str] = {}
        self.rows = 0
        # Per field: the unit of its numbers, or −1 before the first that is not 0.
        self.units = np.full(layout.width, -1)

        kinds = cells.kinds_of(["".join(row.cells[self.target or 0 :][:1]) for row in layout.rows])
        self.text_labels = self.target is not None and kinds.count("word") > (
            min(1, kinds.count("number") // 2)
            if self.wants_classes(text=False)
            else kinds.count("number")
        )
        self.as_classes = self.target is not None and self.wants_classes(self.text_labels)

    def blocks(self) -> Iterator[Block]:
        layout, lines_above = self.layout, self.layout.lines_above
        with open_text(self.request.path, self.request.encoding) as file:
            for _ in range(lines_above):
                file.readline()
            # pandas pays for each column of each block, so wide tables get larger blocks.
            size = max(BLOCK_SIZE, BLOCK_SIZE // 1024 * layout.width)
            following = whole_records(file, size)
            while text := following:
                refuse_nul(text, lines_above)
                if not (following := whole_records(file, size)):
                    text = text[: footer_start(text, layout)]
                frame = self._frame(text, lines_above)
                if len(frame):
                    self.rows += len(frame)
                    yield Block(self._inputs(frame), self._labels(frame))
                lines_above += frame.lines

    def schema(self) -> Schema:
        kept = self._kept()
        self._refuse_flaws(kept)
        names = np.array(self.columns.names, object)[self.inputs]
        skipped = ~kept
        if self.row_names:
            warnings.warn("skipped the first column, which has no name, as row names", stacklevel=2)
            skipped[0] = False
        if skipped.any() and not kept.any():
            raise ValueError(
                f"no column of numbers was found among {listing(list(names[skipped]))}"
            )
        for kind, chosen in ("text", self.words > 0), ("empty", self.words == 0):
            if shown := ", ".join(map(repr, names[skipped & chosen])):
                warnings.warn(f"skipped the {kind} columns {shown}", stacklevel=2)
        inputs = np.compress(kept, self.inputs).tolist()
        return self.columns.schema(inputs, self.classes.ordered(), self.layout.width)

    def has_gaps(self) -> bool:
        return bool((self.numbers[self._kept()] < self.rows).any())

    def settle(self, block: Block) -> Block:
        kept = self._kept()
        X = block.X if kept.all() else block.X.compress(kept, axis=1)
        return super().settle(Block(X, block.y))

    def _kept(self) -> Array:
        """Which inputs are not mostly words nor, where gaps are refused, wholly empty."""
        kept: Array = self.numbers >= np.maximum(self.words, self.request.complete)
        kept[:1] &= not self.row_names
        return kept | bool(self.like)

    def _refuse_flaws(self, kept: Array) -> None:
        for flaws in self.strays, self.first_gaps:
            for k in sorted(flaws):
                if kept[k]:
                    raise ValueError(flaws[k])

    def _frame(self, text: str, lines_above: int) -> Frame:
        self.decimal = self.decimal or self._find_decimal_mark(text)
        verbatim = [self.target] if self.target is not None and self.as_classes else []
        labels = self.target if self.text_labels else None
        return Frame(text, lines_above, self.layout, self.decimal or ".", verbatim, labels)

    def _find_decimal_mark(self, text: str) -> str | None:
        separator = self.layout.separator
        mark = r'\.\d|"[^",\n]*,\d' if separator == "," else r"[.,]\d"
        signs = '."' if separator == "," else ".,"  # far quicker to rule out than the pattern
        if not (found := any(sign in text for sign in signs) and re.search(mark, text)):
            return None
        start = text.rfind("\n", 0, found.start()) + 1
        used = {*self.inputs, self.target}
        rows = records(text[start:], separator)
        values = (cell for row in rows for k, cell in enumerate(row.cells) if k in used)
        return cells.decimal_mark(islice(values, 2000), separator)

    def _inputs(self, frame: Frame) -> Array:
        X = np.ascontiguousarray(frame.numbers[:, self.inputs])
        words = np.zeros(len(self.inputs), int)
        self._note_plain_numbers(frame)
        special = np.isin(self.inputs, [*frame.texts, *np.flatnonzero(self.units > _PLAIN)])
        for k in np.flatnonzero(special):
            column = frame.texts.get(self.inputs[k])
            if column and not self.like and _is_plainly_text(column):
                X[:, k], words[k] = np.inf, len(X)
            else:
                X[:, k], words[k] = self._values(frame, self.inputs[k])
        self.words += words
        self.numbers += len(X) - words
        if not np.isfinite(X).all():
            gaps = np.isnan(X)
            self.numbers -= np.count_nonzero(gaps, axis=0)
            self._note_flaws(frame, self.strays, np.isinf(X))
            if self.request.complete:
                self._note_flaws(frame, self.first_gaps, gaps)
        if self.like:
            self._refuse_flaws(self._kept())
        return X

    def _note_plain_numbers(self, frame: Frame) -> None:
        open_fields = np.flatnonzero(self.units < 0)
        self.units[open_fields[(abs(frame.numbers[:, open_fields]) > 0).any(axis=0)]] = _PLAIN

    def _values(self, frame: Frame, field: int) -> tuple[Array, int]:
        """A column's numbers, and its count of words. A cell that cannot be used gives inf."""
        if field not in frame.texts:
            values = frame.numbers[:, field]
            return np.where((self.units[field] > _PLAIN) & (abs(values) > 0), np.inf, values), 0
        codes, spellings = frame.texts[field].factors
        self.decimal = self.decimal or cells.decimal_mark(spellings, self.layout.separator)
        values, units, is_word = cells.convert([*spellings, ""], self.decimal or ".")
        sized = np.isfinite(values) & (values != 0)
        if self.units[field] < 0 and sized.any():
            self.units[field] = units[sized.argmax()]
        values[sized & (units != self.units[field])] = np.inf
        return values[codes], int(np.count_nonzero(is_word[codes]))

    def _note_flaws(self, frame: Frame, flaws: dict[int, str], flawed: Array) -> None:
        """Remembers each input's first flaw, to report if it proves to be a column of numbers."""
        new = [k for k in np.flatnonzero(flawed.any(axis=0)).tolist() if k not in flaws]
        first_rows = flawed[:, new].argmax(axis=0).tolist()
        found = frame.locate(first_rows)
        for k, row in zip(new, first_rows, strict=True):
            flaws[k] = self._complaint(found[row], self.inputs[k])

    def _labels(self, frame: Frame) -> Array | None:
        if self.target is None or self.request.labels is None:
            return None
        if self.as_classes:
            codes, written = frame.texts[self.target].factors
            spellings = [spelling.strip() for spelling in written]
        if self.as_classes and self.text_labels:
            usable = np.array([label not in cells.NO_LABEL for label in [*spellings, ""]])[codes]
        else:
            values = self._values(frame, self.target)[0]
            usable = np.isfinite(values)
        if not usable.all():
            row = int(usable.argmin())
            raise ValueError(self._complaint(frame.locate([row])[row], self.target))
        return self.classes.encode(spellings)[codes] if self.as_classes else values

    def _complaint(self, row: Record, field: int) -> str:
        cell, decimal = "".join(row.cells[field : field + 1]), self.decimal or "."
        place = f"line {row.first}, column {self.columns.names[field]!r}"
        kind, value = cells.kind_of(cell), cells.value_of(cell, decimal)
        if kind == "missing":
            return f"{place}: the value is missing; fill it in, or leave out its row or column"
        if np.isfinite(value):
            unit = cells.UNITS[self.units[field]]
            return f"{place}: {cell!r} differs from the numbers above, which have " + (
                f"the unit {unit}" if unit else "no unit"
            )
        if kind == "number" and np.isnan(value) and ("," in cell or "." in cell):
            return f"{place}: {cell!r} is not a number with the decimal mark {decimal!r}"
        remedy = "correct it" + (", or skip the column" * (field != self.target and not self.like))
        return f"{place}: {cell[:60]!r} is not a finite number; {remedy}"


def _is_plainly_text(column: Text) -> bool:
    """A column of names is not worth looking at cell by cell."""
    return cells.kinds_of(column.first(_PLAINLY_TEXT)).count("word") == _PLAINLY_TEXT
