"""Class labels: numbered as they are met, and remembered as the file spells them."""

import math
from collections.abc import Iterable

import numpy as np

from sco._checks import Array

MAX_CLASSES = 10_000


def class_key(spelling: str) -> tuple[float, str]:
    """Equal for 1, +1 and 1.0, and ordered with numbers before words."""
    try:
        number = float(spelling.replace(",", "."))
    except ValueError:
        return math.inf, spelling
    return (number, "") if math.isfinite(number) else (math.inf, spelling)


class Classes:
    """Given the `known` classes of a training file, it refuses any other."""

    def __init__(self, known: tuple[str, ...]) -> None:
        self._closed = bool(known)
        self._spellings = list(known)
        self._codes = {class_key(spelling): code for code, spelling in enumerate(known)}

    def encode(self, spellings: Iterable[str]) -> Array:
        return np.array([self._code(spelling) for spelling in spellings], float)

    def ordered(self) -> tuple[str, ...]:
        return tuple(sorted(self._spellings, key=class_key))

    def reorder(self, codes: Array) -> Array:
        """Turns codes in order of appearance into positions in `ordered`."""
        positions: Array = np.argsort(self.encode(self.ordered())).astype(float)
        return positions[codes.astype(np.intp)]

    def _code(self, spelling: str) -> int:
        key = class_key(spelling)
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
