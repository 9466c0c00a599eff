"""How people spell numbers, and the lack of one, in the cells of a table.

Cells that differ only in their non-zero digits have one *shape*, which is examined once.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from sco._checks import Array

Kind: TypeAlias = Literal["missing", "number", "word"]

# "None" and "-" can be the name of a class, so they mean missing only among numbers.
NO_LABEL = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
NO_NUMBER = (*NO_LABEL, "na", "n.a.", "-nan", "None", "-", "--", "–", "—", ".", "\\N")
UNITS = ("", "%", "$", "€", "£", "¥", "₹")


def _number(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:e[+-]?\d+)?", re.ASCII)


_NUMBERS = {".": _number(".", ","), ",": _number(",", ".")}
_MISSING = {word.lower() for word in NO_NUMBER}
_TRUTH = {"true": "1", "false": "0"}
_UNIT = re.compile(rf"([-+(]?)([{''.join(UNITS[2:])}]) ?(.+)|(.+?) ?([{''.join(UNITS)}])([-)]?)")
_ACCOUNTED_LOSS = re.compile(r"\(([\d.,].*)\)|([\d.,].*)-")
_TO_SHAPE = bytes.maketrans(b"23456789", b"11111111")
_END = "\0"  # of a cell among joined ones; no table holds it


class _Bare(NamedTuple):
    text: str
    unit: str


def _bare(cell: str) -> _Bare:
    """A cell without its unit, and with any minus sign in front."""
    if not cell.isascii():
        # Only widths and spaces are normalised: 10² is not 102.
        wide = r"[\uff01-\uff5e\s]"
        cell = re.sub(wide, lambda c: unicodedata.normalize("NFKC", c[0]), cell).replace("−", "-")
    cell, unit = cell.strip().lower(), ""
    if parts := _UNIT.fullmatch(cell):
        unit = parts[2] or parts[5]
        cell = "".join(filter(None, parts.group(1, 3, 4, 6))).strip()
    if loss := _ACCOUNTED_LOSS.fullmatch(cell):
        cell = f"-{loss[1] or loss[2]}"
    return _Bare(cell if unit else _TRUTH.get(cell, cell), unit)


def _shapes(cells: Sequence[str]) -> list[str]:
    return _END.join(cells).encode().translate(_TO_SHAPE).decode().split(_END) if cells else []


def kind_of(cell: str) -> Kind:
    """What a cell holds, whichever decimal mark it uses."""
    text, unit = _bare(cell)
    if text in _MISSING:
        return "word" if unit else "missing"
    if _NUMBERS["."].fullmatch(text) or _NUMBERS[","].fullmatch(text):
        return "number"
    return "number" if text.lstrip("+-") in ("inf", "infinity") else "word"


_kind_of_shape = lru_cache(maxsize=4096)(kind_of)


def kinds_of(cells: Sequence[str]) -> list[Kind]:
    return list(map(_kind_of_shape, _shapes(cells)))


def unit_of(cell: str) -> str:
    return _bare(cell).unit


def value_of(cell: str, decimal: str) -> float:
    """The number in a cell, or NaN if it holds none with this decimal mark. 5% is 0.05."""
    text, unit = _bare(cell)
    if not _NUMBERS[decimal].fullmatch(text):
        return float("nan")
    value = float(re.sub(rf"[^\de+\-{decimal}]", "", text).replace(",", "."))
    return value / 100 if unit == "%" else value


class Converted(NamedTuple):
    """For each cell: its value (NaN if missing, inf if unusable), and its place in UNITS."""

    values: Array
    units: Array
    is_word: Array


def convert(cells: Sequence[str], decimal: str) -> Converted:
    each = _shapes(cells)
    shapes = list(set(each))
    numbering = {shape: k for k, shape in enumerate(shapes)}
    codes = np.fromiter(map(numbering.__getitem__, each), np.intp, len(each))
    kinds = np.array(kinds_of(shapes), str)
    models = np.array([value_of(shape, decimal) for shape in shapes])
    units = np.array([UNITS.index(unit_of(shape)) for shape in shapes], np.intp)[codes]
    values = np.where(kinds == "missing", np.nan, np.inf)[codes]

    # In most numbers the digits and the decimal mark give the size, and the shape gives the sign.
    usable = ~np.isnan(models)
    simple = usable & np.array([not re.search(r"[^\W01]", shape) for shape in shapes], bool)
    rows = np.flatnonzero(simple[codes])
    if rows.size:
        others = bytes(set(range(256)) - set(f"0123456789{decimal}{_END}".encode()))
        text = _END.join(np.array(cells, object)[rows]).encode()
        sizes = text.translate(bytes.maketrans(b",", b"."), others).split(_END.encode())
        values[rows] = np.copysign(list(map(float, sizes)), models[codes[rows]])
        values[units == UNITS.index("%")] /= 100
    for row in np.flatnonzero((usable & ~simple)[codes]).tolist():
        values[row] = value_of(cells[row], decimal)
    return Converted(values, units, (kinds == "word")[codes])


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that these cells use, or None if they show none. 1,234 alone may be either."""
    written = list(cells)
    shapes = _shapes(written)
    votes = dict.fromkeys(_NUMBERS, 0)
    doubtful, whole_numbers = "", False
    for shape, count in Counter(shapes).items():
        marks = [mark for mark, number in _NUMBERS.items() if number.fullmatch(_bare(shape).text)]
        if len(marks) == 1:
            votes[marks[0]] += count
        elif marks and ("," in shape or "." in shape):
            doubtful = doubtful or written[shapes.index(shape)]
        elif marks:
            whole_numbers = True
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if not doubtful:
        return None
    mark = "," if "," in doubtful else "."
    usual = "," if separator == ";" else "."
    if mark == usual or (separator != "," and not whole_numbers):
        return mark
    raise ValueError(
        f"{doubtful!r} is ambiguous: its {mark!r} may mark decimals or thousands; "
        "give the decimal mark with --decimal (decimal= in Python)"
    )
