"""The folder that keeps a study's results, so that a rerun does only what is missing.

Rows reach `part-*.csv` files as they finish, and are merged into `results.csv` when the run ends.
Every file is replaced whole, so the folder can be read, and the run killed, at any moment.
"""

import contextlib
import json
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from sco._atomic import replacing
from sco.experiments import table
from sco.experiments.fingerprints import fingerprint
from sco.experiments.settings import Setting
from sco.experiments.table import Row

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
_SETTINGS, _RESULTS, _PARTS = "settings.json", "results.csv", "part-*.csv"
# A part is written again for each batch that joins it, until it is this long.
_PART_CHARACTERS = 1 << 18
_Record: TypeAlias = dict[str, Any]

# File locks keep other processes out, but not other threads.
_claims: dict[Path, threading.Lock] = {}


def read_results(out: str | os.PathLike[str]) -> "pd.DataFrame":
    """Every trial that `simulate(..., out=out)` has finished, also while it is still running."""
    _read_record(Path(out))
    return table.to_frame(_read_rows(Path(out)))


class Folder:
    """A folder that this run alone writes to. `rows` are the results that it holds."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = _read_rows(path)
        self._part_text = ""
        self._part_number = 0

    def add(self, rows: Sequence[Row]) -> None:
        if not rows:
            return
        self.rows += rows
        self._part_text += table.to_csv(rows)
        _write(self.path / f"part-{self._part_number:06}.csv", table.HEADER + self._part_text)
        if len(self._part_text) > _PART_CHARACTERS:
            self._part_text, self._part_number = "", self._part_number + 1

    def merge_parts(self) -> None:
        if parts := list(self.path.glob(_PARTS)):
            _write(self.path / _RESULTS, table.HEADER + table.to_csv(sorted(self.rows)))
            for part in parts:
                part.unlink()


@contextlib.contextmanager
def open_folder(
    out: str | os.PathLike[str],
    options: dict[str, int],
    sizes: Sequence[int],
    setting_at: Callable[[int], Setting],
) -> Iterator[Folder]:
    """Refuses settings other than those that made the folder's results, and records them."""
    path = Path(out)
    entries: dict[int, _Record] = {}
    described = {str(n): _describe(setting_at(n), entries) for n in sizes}
    path.mkdir(parents=True, exist_ok=True)
    with _claim(path):
        if (path / _SETTINGS).exists():
            record = _read_record(path)
        elif (path / _RESULTS).exists() or any(path.glob(_PARTS)):
            raise ValueError(f"{path} holds results but no {_SETTINGS}; choose another folder")
        else:
            record = {"versions": [], "sizes": {}}
        folder = Folder(path)
        # Only what has results binds: a learner that failed every trial may be mended.
        held: dict[int, set[str]] = {}
        for name, n in {row[:2] for row in folder.rows}:
            held.setdefault(n, set()).add(name)
        for n, names in held.items():
            now = described.get(str(n)) or _describe(setting_at(n), entries)
            _compare(path, record, options, n, names, now)
        _write(path / _SETTINGS, _updated(record, options, described, bool(held)))
        folder.merge_parts()
        yield folder
        folder.merge_parts()


def _describe(setting: Setting, entries: dict[int, _Record]) -> _Record:
    """`entries` has the objects met so far: a data set that all sizes share is read once."""

    def entry(value: object) -> _Record:
        if id(value) not in entries:
            entries[id(value)] = {"repr": repr(value)[:500], "fingerprint": fingerprint(value)}
        return entries[id(value)]

    return {
        "problem": entry(setting.problem),
        "distribution": entry(setting.distribution),
        "learners": {name: entry(learner) for name, learner in setting.learners.items()},
    }


def _compare(
    path: Path, record: _Record, options: dict[str, int], n: int, names: set[str], now: _Record
) -> None:
    def refuse(difference: str) -> ValueError:
        return ValueError(
            f"{path} holds results of other settings: {difference}. "
            "Choose another folder, or restore the settings"
        )

    for option, value in options.items():
        if record.get(option) != value:
            raise refuse(f"{option} was {record.get(option)}, and is now {value}")
    then = record["sizes"].get(str(n))
    if then is None or not names <= then["learners"].keys():
        raise refuse(f"it has rows at n = {n} that {_SETTINGS} does not describe")
    pairs = {f"the {part}": (then[part], now[part]) for part in ("problem", "distribution")}
    for name in sorted(names & now["learners"].keys()):
        pairs[f"learner {name!r}"] = then["learners"][name], now["learners"][name]
    for part, (old, new) in pairs.items():
        if old["fingerprint"] != new["fingerprint"]:
            if old["repr"] == new["repr"] or " at 0x" in old["repr"]:
                raise refuse(f"at n = {n}, the code or data of {part} has changed")
            raise refuse(f"at n = {n}, {part} was {old['repr']}, and is now {new['repr']}")


def _updated(record: _Record, options: dict[str, int], described: _Record, resumed: bool) -> str:
    from importlib.metadata import version

    current, versions = version("sco"), record["versions"] if resumed else []
    if versions and current not in versions:
        warnings.warn(
            f"the folder's results come from sco {', '.join(versions)}, and this is {current}",
            stacklevel=5,
        )
    sizes: _Record = dict(record["sizes"]) if resumed else {}
    for n, now in described.items():
        earlier = sizes[n]["learners"] if n in sizes else {}
        sizes[n] = now | {"learners": earlier | now["learners"]}
    versions = list(dict.fromkeys([*versions, current]))
    return json.dumps({"format": FORMAT, "versions": versions, **options, "sizes": sizes}, indent=2)


def _read_record(path: Path) -> _Record:
    try:
        record: _Record = json.loads((path / _SETTINGS).read_bytes())
        if record["format"] <= FORMAT:
            texts = [*record["versions"]]
            for setting in record["sizes"].values():
                entries = setting["problem"], setting["distribution"], *setting["learners"].values()
                texts += [entry[key] for entry in entries for key in ("repr", "fingerprint")]
            if not all(isinstance(text, str) for text in texts):
                raise TypeError("expected text")
            return record
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path / _SETTINGS} is not a record of sco.simulate: {error!r}") from None
    raise ValueError(f"{path} has format {record['format']}, which needs a newer sco")


def _read_rows(path: Path) -> list[Row]:
    # Parts come first: one that a running study removes meanwhile is by then in the main file.
    rows: dict[tuple[str, int, int], Row] = {}
    for file in [*sorted(path.glob(_PARTS)), path / _RESULTS]:
        with contextlib.suppress(FileNotFoundError):
            rows.update((row[:3], row) for row in table.read_csv(file))
    return sorted(rows.values())


def _write(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextlib.contextmanager
def _claim(path: Path) -> Iterator[None]:
    """The system drops the lock with the process, however that ends."""
    busy = ValueError(f"another run is writing to {path}; wait for it, or choose another folder")
    claim = _claims.setdefault(path.resolve(), threading.Lock())
    if not claim.acquire(blocking=False):
        raise busy
    try:
        with open(path / ".lock", "wb") as file:
            try:
                if sys.platform == "win32":
                    import msvcrt

                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                else:
                    import fcntl

                    fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise busy from None
            yield
    finally:
        claim.release()
