"""The format of a saved fit: a ZIP of one JSON document and the .npy arrays that it refers to.

In the document, an object with the single key "array", "table", "tuple", "mapping", "integer" or
the name of a record type stands for a value that JSON lacks. Nothing is pickled.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import fields
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.lib import format as npy

from sco._atomic import replacing
from sco._checks import Array

if TYPE_CHECKING:
    from zipfile import ZipFile

VERSION = 1
_DOCUMENT = "sco.json"


class _TooNew(Exception):
    pass


def write(path: str | os.PathLike[str], value: object, records: Mapping[str, type]) -> None:
    """Stores `value`. `records` names the dataclasses in it; other objects become their repr."""
    import zipfile

    arrays: list[Array] = []
    document = {"version": VERSION, "content": _encode(value, arrays, records)}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        with archive.open(_DOCUMENT, "w") as member:
            member.write(json.dumps(document).encode())
        for k, array in enumerate(arrays):
            with archive.open(f"{k}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def read(path: str | os.PathLike[str], records: Mapping[str, type]) -> Any:
    """What `write` stored. Only the classes in `records` are ever built."""
    with open(path, "rb") as file:
        try:
            return _read(file, records)
        except _TooNew as version:
            raise ValueError(
                f"{path} has format version {version}, from a newer sco; "
                f"this one reads up to version {VERSION}, so upgrade it"
            ) from None
        except MemoryError:
            raise
        # Damage surfaces as nearly any kind of exception, in zipfile, json and NumPy.
        except Exception as error:
            raise ValueError(f"{path} is damaged, or is not a saved fit: {error}") from None


def _read(file: IO[bytes], records: Mapping[str, type]) -> Any:
    import zipfile

    with zipfile.ZipFile(file) as archive:
        document = json.loads(archive.read(_DOCUMENT))
        if document["version"] > VERSION:
            raise _TooNew(document["version"])
        # Before any array's header is believed.
        if (name := archive.testzip()) is not None:
            raise ValueError(f"{name} fails its checksum")
        return _decode(document["content"], archive, records)


def _encode(value: Any, arrays: list[Array], records: Mapping[str, type]) -> Any:
    def each(items: Any) -> list[Any]:
        return [_encode(item, arrays, records) for item in items]

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and abs(value) > 2**53:
        return {"integer": hex(value)}  # Python limits decimal integers to 4,300 digits
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": f"{len(arrays) - 1}.npy"}
    if isinstance(value, list | np.ndarray):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    for name, record in records.items():
        if type(value) is record:
            if isinstance(value, Mapping):
                return {name: [each(item) for item in value.items()]}
            names = [field.name for field in fields(record)]
            return {name: dict(zip(names, each(getattr(value, n) for n in names), strict=True))}
    if isinstance(value, Mapping):
        return {"mapping": [each(item) for item in value.items()]}
    if hasattr(value, "columns"):
        return {"table": [each([name, value[name].to_numpy()]) for name in value.columns]}
    return repr(value)


def _decode(value: Any, archive: "ZipFile", records: Mapping[str, type]) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive, records) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if isinstance(content, dict):
        return records[kind](**{k: _decode(v, archive, records) for k, v in content.items()})
    content = _decode(content, archive, records)
    match kind:
        case "integer":
            return int(content, 16)
        case "array":
            with archive.open(content) as member:
                return npy.read_array(member, allow_pickle=False)
        case "tuple":
            return tuple(content)
        case "mapping":
            return dict(content)
        case "table":
            import pandas as pd

            return pd.DataFrame(dict(content))
    return records[kind](dict(content))
