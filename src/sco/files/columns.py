"""Which columns of a table or an array are the coordinates, and which is the target."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from sco.files.source import Request
from sco.problems.schema import Schema


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(map(repr, names[:20]))
    return shown if len(names) <= 20 else f"{shown} and {len(names) - 20} more"


def loosely(name: str) -> str:
    """A name without its letter case, its letters' widths and its way of joining words."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


class Columns:
    """The positions of the `target` and of the `inputs`, among a file's columns.

    `names` is the header, or None for `width` columns without one. An empty name is replaced by
    the column's position, and a repeated one gets a suffix, as in a, a.1, a.2.
    """

    def __init__(self, request: Request, names: Sequence[str] | None, width: int) -> None:
        self.header = names is not None
        self.names = _distinct([name or str(k) for k, name in enumerate(names or [""] * width)])
        like, target = request.like, request.target
        if like and like.fields and not (self.header and like.header):
            self.names = _names_by_position(like, width)
        self._exact = {name: k for k, name in enumerate(self.names)}
        self._loose: dict[str, list[int]] = {}
        for k, name in enumerate(self.names):
            self._loose.setdefault(loosely(name), []).append(k)

        if target is None and like and request.labels is not None:
            target = like.target
        self.target = None if target is None else self._find(target, by_position=True)
        if self.target is None and request.labels in ("numbers", "classes"):
            raise ValueError(f"say which column is the target, among {listing(self.names)}")
        if like and like.fields:
            self.inputs = [self._find(name) for name in like.columns]
            if len(set(self.inputs)) < like.dim:
                raise ValueError("two columns of the training file match the same column here")
        else:
            unused = {self.target, *(self._find(key, by_position=True) for key in request.skip)}
            self.inputs = [k for k in range(width) if k not in unused]
            if like and len(self.inputs) != like.dim:
                raise ValueError(f"there are {len(self.inputs)} columns, not the {like.dim} wanted")

    def schema(self, inputs: Sequence[int], classes: tuple[str, ...], width: int) -> Schema:
        """The schema of a file of which `inputs` proved usable, and `width` columns real."""
        if not inputs:
            raise ValueError("no column of numbers was found")
        return Schema(
            dim=len(inputs),
            columns=tuple(self.names[k] for k in inputs),
            fields=tuple(self.names[:width]),
            header=self.header,
            target=None if self.target is None else self.names[self.target],
            classes=classes,
        )

    def _find(self, key: str | int, by_position: bool = False) -> int:
        if isinstance(key, str) and key in self._exact:
            return self._exact[key]
        if by_position and re.fullmatch(r"-?\d+", str(key)):
            if -len(self.names) <= int(key) < len(self.names):
                return int(key) % len(self.names)
        elif len(alike := self._loose.get(loosely(str(key)), [])) == 1:
            return alike[0]
        raise ValueError(f"there is no column {key!r} among {listing(self.names)}")


def _distinct(names: list[str]) -> list[str]:
    taken, repeats = set(names), Counter[str]()
    for k, name in enumerate(names):
        if repeats[name]:
            while f"{name}.{repeats[name]}" in taken:
                repeats[name] += 1
            names[k] = f"{name}.{repeats[name]}"
            taken.add(names[k])
        repeats[name] += 1
    return names


def _names_by_position(like: Schema, width: int) -> list[str]:
    """The training file's names for all its columns, those but the target, or the inputs alone."""
    for names in like.fields, [name for name in like.fields if name != like.target], like.columns:
        if len(names) == width:
            return list(names)
    raise ValueError(
        f"there are {width} columns, but the training file has {len(like.fields)}; "
        "matching them by name needs a header in both"
    )
