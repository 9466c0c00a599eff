"""Finds a table's separator, header and first row of data, from the head of its file."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, zip_longest

from sco.files.cells import Kind, kind_of, kinds_of, unit_of
from sco.files.source import Request

# In order of preference. A space stands for any run of spaces.
SEPARATORS = ("\t", ";", ",", "|", " ")
_HEAD_ROWS = 200
_HEAD_CELLS = 20_000


@dataclass
class Record:
    """A row that is not blank, on lines `first` to `last` of its text, counted from 1."""

    cells: list[str]
    first: int
    last: int

    @cached_property
    def kinds(self) -> list[Kind]:
        return kinds_of(self.cells)

    def holding(self, kind: Kind, columns: set[int]) -> list[str]:
        if kind not in self.kinds:
            return []
        return [
            self.cells[k] for k, found in enumerate(self.kinds) if found == kind and k in columns
        ]


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    names: list[str] | None
    lines_above: int  # the data
    rows: list[Record]  # the first of the data


def records(text: str, separator: str, lines_above: int = 0) -> Iterator[Record]:
    lines = (line[0].strip(" \n") + "\n" for line in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    last = lines_above
    try:
        for cells in reader:
            first, last = last + 1, lines_above + reader.line_num
            if any(stripped := list(map(str.strip, cells))):
                yield Record(stripped, first, last)
    except csv.Error as error:
        raise ValueError(f"a quote is never closed, or this is not a table: {error}") from None


def find_layout(head: str, request: Request) -> Layout:
    separator = request.separator
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=\n)', head):  # Excel's hint
        separator, head = separator or declared[1], head[declared.end() :]
    if separator is None:
        separator = _find_separator(head)
        if separator == "," and _is_one_column_of_decimals(_first_rows(head, separator)):
            separator = ";"
    if separator == " ":
        head = head.removeprefix("# ")  # as numpy.savetxt writes a header
    rows = _first_rows(head, separator)
    if not rows:
        raise ValueError("the file is empty")
    width = _usual_width(rows)
    numeric = _numeric_columns(rows, width)
    header = _find_header(rows, width, numeric, request)
    if header is None:
        data = rows[_count_titles(rows, width, numeric) :]
        if not data:
            raise ValueError("there are no rows of numbers")
        if all(len(row.cells) < width or not row.cells[-1] for row in data):
            width -= 1  # a separator ends each line
        return Layout(separator, width, None, data[0].first - 1, data)

    names, last, data = rows[header].cells, rows[header].last, rows[header + 1 :]
    if data and _holds_units(data[0], numeric):
        warnings.warn(f"skipped line {data[0].first} as a row of units", stacklevel=2)
        last, data = data[0].last, data[1:]
    if len(names) == width - 1 and all(len(row.cells) == width and row.cells[-1] for row in data):
        if not _has_row_names(data):
            raise ValueError(
                f"the header on line {rows[header].first} has {len(names)} fields, "
                f"but the rows below have {width}"
            )
        names = ["", *names]
    while not names[-1] and not any(any(row.cells[len(names) - 1 :]) for row in data):
        names = names[:-1]
    return Layout(separator, len(names), names, last, data)


def _first_rows(head: str, separator: str) -> list[Record]:
    rows, cells = [], 0
    for row in islice(records(head, separator), _HEAD_ROWS):
        rows.append(row)
        cells += len(row.cells)
        if cells > _HEAD_CELLS and len(rows) > 8:
            break
    return rows


def _usual_width(rows: list[Record]) -> int:
    """The commonest number of fields, counted away from any titles."""
    widths = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    return max(widths, key=lambda width: (widths[width], width))


def _find_separator(head: str) -> str:
    """The one that splits the rows evenly, and into the most numbers."""

    def merit(separator: str) -> float:
        try:
            rows = _first_rows(head, separator) if separator in head else []
        except ValueError:
            return 0
        if not rows or (width := _usual_width(rows)) == 1:
            return 0
        rows = rows[len(rows) // 2 :][:20]
        even = [row for row in rows if len(row.cells) == width]
        if separator == " " and len(even) < len(rows):
            return 0
        words = sum(row.kinds.count("word") for row in even) / (len(even) * width)
        # Spaces and commas also occur inside cells, so their splits must do clearly better.
        return (1.01 - words) * {" ": 0.5, ",": 0.9}.get(separator, 1) if words < 1 else 0.001

    return max(SEPARATORS, key=merit)


def _numeric_columns(rows: list[Record], width: int) -> set[int]:
    """The columns that, below any titles, hold no more words than numbers."""
    columns = zip_longest(*(row.kinds for row in rows[len(rows) // 2 :]))
    worded = {k for k, kinds in enumerate(columns) if kinds.count("word") > kinds.count("number")}
    return set(range(width)) - worded


def _find_header(rows: list[Record], width: int, numeric: set[int], request: Request) -> int | None:
    if request.header is False:
        return None
    # Titles and export details leave most of their row empty.
    full = [k for k, row in enumerate(rows) if sum(map(bool, row.cells)) > width / 2]
    full = [k for k in full if len(rows[k].cells) >= width - 1] or [0]
    known = set(request.like.columns) if request.like and request.like.header else set()
    for k in full:
        if known and known <= set(rows[k].cells):
            return k

    def is_worded(row: Record) -> bool:
        return len(row.holding("word", numeric)) > len(row.holding("number", numeric))

    start = next((k for k in full if not rows[k].holding("word", numeric)), len(rows))
    above = [k for k in range(start) if is_worded(rows[k]) and len(rows[k].cells) >= width - 1]
    above = [k for k in above if k in full or (width == 2 and len(rows[k].cells) == 2)]
    # Nothing below a row of numbers is a header, however many words have strayed into it.
    filled = (k for k in full if k < start and _is_mostly_numbers(rows[k], numeric))
    if above and (data := next((k for k in filled if k > above[0]), None)):
        above = [k for k in above if k < data]
    if above:
        # Only lines that touch can be group names, names and units. Names differ the most.
        gaps = [k for j, k in pairwise(above) if rows[k].first > rows[j].last + 1]
        above = [k for k in above if k >= max(gaps, default=0)]
        if width == 1 and len(above) > 1:
            above = above[:1]
        return max(above, key=lambda k: len(set(rows[k].cells) - {""}))
    start = next((k for k in full if len(rows[k].cells) >= width), full[0])
    row = rows[start]
    named = isinstance(request.target, str) and kind_of(request.target) == "word"
    if request.header or (named and request.target in row.cells) or not numeric:
        return start
    return start if _has_numbers_for_names(row, rows[start + 1 :], numeric) else None


def _is_mostly_numbers(row: Record, numeric: set[int]) -> bool:
    return len(row.holding("number", numeric)) > max(1, len(numeric) / 2)


def _has_numbers_for_names(row: Record, below: list[Record], numeric: set[int]) -> bool:
    """Whether a first row with numbers in it is a header, as of years or of positions."""
    words, numbers = row.holding("word", numeric), row.holding("number", numeric)
    steps = _steps(numbers)
    others = [other.holding("number", numeric) for other in below]
    if numbers and others and others[0] and unit_of(numbers[-1]) == "%" != unit_of(others[0][-1]):
        return all(unit_of(cell) == "%" for cell in numbers)  # as of quantiles
    if words:
        if len(steps) == 1 and min(steps) > 0 and (len(numbers) > 2 or steps == {1}):
            return True
    elif len(steps) != 1 or min(steps) <= 0 or not others or steps in map(_steps, others):
        return False
    elif all(re.fullmatch(r"(19|20)\d\d", cell) for cell in numbers):
        if not any(re.fullmatch(r"(19|20)\d\d", cell) for cell in others[0]):
            return True
    elif numbers[:2] != ["0", "1"]:
        return False
    elif len(others) > 2 and not any(cell.isdigit() for cells in others for cell in cells):
        return True
    elif len(numbers) < 4:
        return False
    shown = f"the word {words[0]!r}" if words else f"{', '.join(numbers[:3])} and so on"
    raise ValueError(
        f"line {row.first}, with {shown}, may be a header or a row of data; "
        "say which with --header or --no-header (header= in Python)"
    )


def _steps(numbers: list[str]) -> set[int]:
    """The differences between neighbours, if all are written as whole numbers."""
    if not all(re.fullmatch(r"[0-9]{1,18}", cell) for cell in numbers):
        return set()
    return {int(b) - int(a) for a, b in pairwise(numbers)}


def _count_titles(rows: list[Record], width: int, numeric: set[int]) -> int:
    """How many rows above a table without a header are not part of it."""
    for k, row in enumerate(rows):
        padded = len(row.cells) >= width
        if row.kinds[0] != "word" or (padded and (width == 1 or any(row.cells[1:]))):
            return k
        if padded and 0 not in numeric and all(r.first == row.last + 1 for r in rows[k + 1 :][:1]):
            warnings.warn(
                f"skipped line {row.first}, which has no values, as a title", stacklevel=2
            )
    return len(rows)


def _holds_units(row: Record, numeric: set[int]) -> bool:
    """One word alone may be a slip in a row of data. A dash is the unit of a pure number."""
    if len(row.cells) > 1 and row.cells == [f"({k + 1})" for k in range(len(row.cells))]:
        return True  # the columns' numbers, and not an accountant's −1, −2, ...
    units = len(row.holding("word", numeric)) + row.holding("missing", numeric).count("-")
    return units > 1 and "number" not in row.kinds


def footer_start(text: str, layout: Layout) -> int:
    """Where the totals and notes that end a table begin, in its last block of text."""
    separator = re.escape(layout.separator)
    total = rf'[ \t"{separator}]*(grand total|totals?|sum):?[ "]*{separator}.*'
    note = rf'(?P<note>"[^\d\s"][^"]*"|[^\d\s"{separator}][^"{separator}]*)(?P<pad>[{separator}"]*)'
    footer = re.compile(f"{total}|{note}" if layout.width > 2 else total, re.IGNORECASE)
    # Below names, one more name without values is a row, unless a blank one sets it apart.
    named_rows = 0 not in _numeric_columns(layout.rows, 1)
    lines = text[-2000:].split("\n")[len(text) > 2000 :]
    start, doubtful = len(lines), False
    for k, line in reversed(list(enumerate(lines))):
        if not line.strip(f' \t"{layout.separator}'):
            start, doubtful = k, False
            continue
        found = footer.fullmatch(line.strip(" "))
        if not found or line.count('"') % 2:
            break
        if words := found.groupdict().get("note"):
            if kind_of(words.strip('"')) != "word":
                break
            doubtful = doubtful or (named_rows and bool(found["pad"]))
        start = start if doubtful else k
    for line in lines[start:]:
        if shown := line.strip(f' \t"{layout.separator}')[:60]:
            warnings.warn(f"skipped {shown!r} at the end, as a total or a note", stacklevel=2)
    return len(text) - len("\n".join(lines[start:]))


def _has_row_names(data: list[Record]) -> bool:
    """Whether rows start with a name or a count that has no heading, as R writes them."""
    firsts = [row.cells[0] for row in data]
    named = all(row.kinds[0] == "word" for row in data) and len(set(firsts)) == len(firsts)
    return named or (_steps(firsts) == {1} and firsts[0] in ("0", "1"))


def _is_one_column_of_decimals(rows: list[Record]) -> bool:
    """Whether rows such as 1,5 and 2,25, here split at their commas, are one number each."""
    first = next((k for k, row in enumerate(rows) if row.kinds[0] != "word"), len(rows))
    data = rows[first:]
    pairs = [row.cells for row in data if len(row.cells) > 1]
    if not (pairs and all(re.fullmatch(r"-?\d+,\d+", ",".join(cells)) for cells in pairs)):
        return False
    name = rows[first - 1] if first else None
    if name and len(name.cells) > 1:
        return False
    if any(row.kinds == ["word"] for row in data):
        return False
    if len(pairs) < len(data) or any(re.match(r"0\d", cells[1]) for cells in pairs):
        return True
    if name and name.last + 1 == data[0].first:
        raise ValueError(
            f"line {data[0].first} may hold two numbers, or one with a decimal comma; say which "
            "with --separator (separator= in Python): a comma, or for one column a semicolon"
        )
    return False
