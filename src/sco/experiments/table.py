"""The table of results, in memory and as CSV."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import pandas as pd

Row: TypeAlias = tuple[str, int, int, float, float, float, float, float, float]

_MEASURES = ["empirical_risk", "risk", "risk_se", "excess_risk", "bound", "seconds"]
_TYPES: dict[str, Any] = {
    "learner": str,
    "n": "int64",
    "trial": "int64",
    **dict.fromkeys(_MEASURES, "float64"),
}
HEADER = ",".join(_TYPES) + "\n"
_NOT_TEXT = {"na", "n/a", "nan", "null", "none", "inf", "infinity", "true", "false"}


def to_frame(rows: Sequence[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)


def to_csv(rows: Sequence[Row]) -> str:
    """Lines without the header. Each number is the shortest that reads back to the same bits."""
    names = {name: _as_text(name) for name in {row[0] for row in rows}}
    return "".join(
        f"{names[row[0]]},{','.join(map(str, row[1:])).replace('nan', '')}\n" for row in rows
    )


def read_csv(path: Path) -> list[Row]:
    # Whether pandas reads a number back to the last bit depends on its version.
    with open(path, newline="", encoding="utf-8-sig") as file:
        lines = csv.reader(file, strict=True)
        try:
            if next(lines, None) != list(_TYPES):
                raise ValueError(f"expected the header {HEADER.strip()}")
            return [_parse(cells) for cells in lines if "".join(cells).strip()]
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}, line {lines.line_num}, is damaged: {error}") from None


def _parse(line: list[str]) -> Row:
    if len(line) != len(_TYPES):
        raise ValueError(f"expected {len(_TYPES)} cells, not {len(line)}")
    name, n, trial, *cells = line
    empirical, risk, stderr, excess, bound, seconds = (float(cell or "nan") for cell in cells)
    key = name.removeprefix("'"), int(n), int(trial)
    return *key, empirical, risk, stderr, excess, bound, seconds


def _as_text(name: str) -> str:
    """An apostrophe marks what a spreadsheet or pandas could take for a formula, number or gap."""
    plain = name[0].isalpha() and name.strip().lower() not in _NOT_TEXT
    return '"' + ("" if plain else "'") + name.replace('"', '""') + '"'
