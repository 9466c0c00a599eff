"""A block of a table's lines, which pandas splits into columns and converts where it can."""

import re
from functools import cached_property
from io import BytesIO
from itertools import islice
from typing import IO, Any, NoReturn

import numpy as np
import pandas as pd

from sco._checks import Array
from sco.files import cells
from sco.files.layout import Layout, Record, records
from sco.files.opening import whole_lines


class Text:
    """A column that pandas left as text."""

    def __init__(self, column: "pd.Series[str]") -> None:
        self._cells: Any = column.array[1:]

    @cached_property
    def factors(self) -> tuple[Array, list[str]]:
        """Each cell's place among the different spellings, or −1 if it is missing; and those."""
        codes, distinct = self._cells.factorize()
        return codes, list(map(str, np.asarray(distinct, object)))

    def first(self, count: int) -> list[str]:
        return list(map(str, self._cells[:count].to_numpy(object, na_value="")))

    def is_blank(self, rows: Array) -> Array:
        chosen = self._cells[rows].to_numpy(object, na_value="")
        return np.array([not str(cell).strip() for cell in chosen], bool)


class Frame:
    """`numbers` has a column for each field; those in `texts` are NaN there.

    The columns `verbatim` stay text, and in `labels` only the marks of NO_LABEL mean missing.
    """

    def __init__(
        self,
        text: str,
        lines_above: int,
        layout: Layout,
        decimal: str,
        verbatim: list[int],
        labels: int | None,
    ) -> None:
        self.text, self.lines_above, self.layout = text, lines_above, layout
        # pandas takes the number of fields from the first line, and would cut a long one short.
        # Here that is a row of zeros, with spare fields for separators at the ends of lines.
        self._fields = max([layout.width, *(len(row.cells) for row in layout.rows)]) + 1
        missing: Any = cells.NO_NUMBER
        if labels is not None:
            missing = {**dict.fromkeys(range(self._fields), missing), labels: cells.NO_LABEL}
        self._options = {
            "sep": r"\s+" if layout.separator == " " else layout.separator,
            "decimal": decimal,
            "dtype": dict.fromkeys(verbatim, object) or None,
            "na_values": missing,
            "skipinitialspace": " " in text,  # it slows pandas by a quarter
        }
        encoded = text.encode()
        self.lines = _count(encoded, "\n")
        self._parse(encoded)
        if self._has_empty_row():
            # Bare separators are a blank row, but a row of NA is an example.
            blank = rf'\n(?:[^\S\n]|{re.escape(layout.separator)}|"")*(?=\n)'
            self._parse(re.sub(blank, "", f"\n{text}\n").encode())
        if (
            max(self.texts, default=0) >= layout.width
            or not np.isnan(self.numbers[:, layout.width :]).all()
        ):
            self._refuse_long_row("a row has too many fields")

    def __len__(self) -> int:
        return len(self.numbers)

    def locate(self, rows: list[int]) -> dict[int, Record]:
        """These rows as they were written, with their lines counted from the top of the file."""
        found = dict.fromkeys(rows, Record([], self.lines_above + 1, self.lines_above + 1))
        written = records(self.text, self.layout.separator, self.lines_above)
        for row, record in enumerate(islice(written, max(rows, default=-1) + 1)):
            if row in found:
                found[row] = record
        return found

    def _parse(self, encoded: bytes) -> None:
        zeros = self.layout.separator.join("0" * self._fields)
        try:
            frame = pd.read_csv(
                BytesIO(f"{zeros}\n".encode() + encoded),
                header=None,
                keep_default_na=False,
                low_memory=False,
                **self._options,
            )
        except pd.errors.ParserError as error:
            self._refuse_long_row(error)
        self._parsed = parsed = np.array([dtype.kind in "fiu" for dtype in frame.dtypes], bool)
        self.texts: dict[int, Text] = {}
        if parsed.all():
            self.numbers: Array = frame.to_numpy(float)[1:]
            return
        self.numbers = np.full((len(frame) - 1, self._fields), np.nan, order="F")
        self.numbers[:, parsed] = frame.loc[:, parsed].to_numpy(float)[1:]
        for k in np.flatnonzero(~parsed).tolist():
            self.texts[k] = Text(frame[k])

    def _has_empty_row(self) -> bool:
        rows = np.arange(len(self))
        for field in np.flatnonzero(self._parsed[: self.layout.width])[:1]:
            rows = np.flatnonzero(np.isnan(self.numbers[:, field]))
        rows = rows[np.isnan(self.numbers[rows]).all(axis=1)]
        for column in self.texts.values():
            rows = rows[column.is_blank(rows)]
        return bool(rows.size)

    def _refuse_long_row(self, otherwise: object) -> NoReturn:
        width, last = self.layout.width, self.lines_above + 1
        for row in records(self.text, self.layout.separator, self.lines_above):
            if any(row.cells[width:]) or len(row.cells) > self._fields:
                raise ValueError(
                    f"line {row.first} has {len(row.cells)} fields, not {width}"
                ) from None
            last = row.first
        if "EOF inside string" in str(otherwise):
            raise ValueError(f"line {last} opens a quote that is never closed") from None
        raise ValueError(f"below line {self.lines_above}: {otherwise}") from None


def _count(encoded: bytes, sign: str) -> int:
    """Several times faster than str.count."""
    return int(np.count_nonzero(np.frombuffer(encoded, np.uint8) == ord(sign)))


def whole_records(file: IO[str], size: int) -> str:
    """Whole lines, and more of them while a quoted cell is open."""
    parts = [whole_lines(file, size)]
    quotes = '"' in parts[0] and _count(parts[0].encode(), '"')
    # A lone quote, as in 5" disk, never closes: the search for its partner is bounded.
    while quotes % 2 and len(parts) < 1000 and (line := file.readline()):
        parts.append(line)
        quotes += line.count('"')
    return "".join(parts)


def refuse_nul(text: str, lines_above: int) -> None:
    """pandas would end a cell there, and lose the rest."""
    if (place := text.find("\0")) >= 0:
        line = lines_above + text.count("\n", 0, place) + 1
        raise ValueError(
            f"line {line} holds a NUL character: remove it or, if the file is UTF-16, "
            "give its encoding with --encoding (encoding= in Python)"
        )
