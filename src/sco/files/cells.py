"""How people spell numbers, and the lack of one, in the cells of a table."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

# "None" and "-" can be the name of a class, so they mean missing only among numbers.
NO_LABEL = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
NO_NUMBER = (*NO_LABEL, "na", "n.a.", "-nan", "None", "-", "--", "–", "—", ".")
TRUTH = {"true": "1", "false": "0"}


def _number(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:e[+-]?\d+)?", re.ASCII)


_NUMBERS = {".": _number(".", ","), ",": _number(",", ".")}
_MISSING = {word.lower() for word in NO_NUMBER}


def _plain(cell: str) -> str:
    if not cell.isascii():
        # Only widths and spaces are normalised: 10² is not 102.
        wide = r"[\uff01-\uff5e\s]"
        cell = re.sub(wide, lambda c: unicodedata.normalize("NFKC", c[0]), cell).replace("−", "-")
    cell = cell.strip().lower()
    return TRUTH.get(cell, cell)


def kind_of(cell: str) -> Literal["missing", "number", "word"]:
    """What a cell holds, whichever decimal mark it uses."""
    if cell.replace(".", "", 1).removeprefix("-").isdecimal():
        return "number"
    cell = _plain(cell)
    if cell in _MISSING:
        return "missing"
    if _NUMBERS["."].fullmatch(cell) or _NUMBERS[","].fullmatch(cell):
        return "number"
    return "number" if cell.lstrip("+-") in ("inf", "infinity") else "word"


def value_of(cell: str, decimal: str) -> float:
    """The number in a cell, or NaN if it holds none with this decimal mark."""
    cell = _plain(cell)
    if not _NUMBERS[decimal].fullmatch(cell):
        return float("nan")
    return float(re.sub(rf"[^\de+\-{decimal}]", "", cell).replace(",", "."))


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that these cells use, or None if they show none. 1,234 alone may be either."""
    votes = dict.fromkeys(_NUMBERS, 0)
    doubtful, whole_numbers = "", False
    for cell in map(_plain, cells):
        marks = [mark for mark, number in _NUMBERS.items() if number.fullmatch(cell)]
        if len(marks) == 1:
            votes[marks[0]] += 1
        elif marks and ("," in cell or "." in cell):
            doubtful = cell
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
        "give the decimal mark"
    )
