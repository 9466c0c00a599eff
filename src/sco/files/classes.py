"""Class labels: numbered as they are met, and remembered as the file spells them."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from sco._checks import Array

MAX_CLASSES = 10_000
# 1,000 may be one or a thousand, so it stays a word.
_NUMBER = re.compile(r"(?!.*,\d{3}$)[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)


def number_in(spelling: str) -> Decimal | None:
    """Exactly, so that long identifiers stay distinct."""
    return Decimal(spelling.replace(",", ".")) if _NUMBER.fullmatch(spelling) else None


def _key(spelling: str) -> tuple[bool, Decimal | str]:
    """Equal for 1, +1 and 1.0, and for both encodings of é. Numbers come before words."""
    number = number_in(spelling)
    return (True, unicodedata.normalize("NFC", spelling)) if number is None else (False, number)


def _look(spelling: str) -> str:
    """Equal for labels that may be slips for each other."""
    return " ".join(unicodedata.normalize("NFKC", spelling).casefold().removesuffix(".").split())


class Classes:
    """Given the `known` classes of a training file, it refuses any other."""

    def __init__(self, known: tuple[str, ...]) -> None:
        self._closed = bool(known)
        self._spellings = list(known)
        self._codes = {_key(spelling): code for code, spelling in enumerate(known)}

    def encode(self, spellings: Iterable[str]) -> Array:
        return np.array([self._code(spelling) for spelling in spellings], float)

    def ordered(self) -> tuple[str, ...]:
        return tuple(sorted(self._spellings, key=_key))

    def warn_of_lookalikes(self) -> None:
        """They stay apart, since Aa and aa can be different classes."""
        firsts: dict[str, str] = {}
        pairs = [
            f"{first!r} and {spelling!r}"
            for spelling in self._spellings
            if (first := firsts.setdefault(_look(spelling), spelling)) != spelling
        ]
        if pairs:
            shown = "; ".join(pairs[:5]) + "; and more" * (len(pairs) > 5)
            warnings.warn(f"these labels look alike, but count as two: {shown}", stacklevel=2)

    def reorder(self, codes: Array) -> Array:
        """Turns codes in order of appearance into positions in `ordered`."""
        positions: Array = np.argsort(self.encode(self.ordered())).astype(float)
        return positions[codes.astype(np.intp)]

    def _code(self, spelling: str) -> int:
        key = _key(spelling)
        if key not in self._codes:
            if self._closed:
                raise ValueError(f"the label {spelling!r} is not in the training file")
            if len(self._codes) == MAX_CLASSES:
                raise ValueError(
                    f"over {MAX_CLASSES} labels are too many for classes; regress on them"
                )
            self._codes[key] = len(self._spellings)
            self._spellings.append(spelling)
        return self._codes[key]
