"""`sco.read`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sco import _checks
from sco.files import passes
from sco.files.blocks import recut
from sco.files.source import Block, Request
from sco.learners.fit import Fit
from sco.problems.masked import Masked
from sco.problems.samples import Labeled, Points, Sample
from sco.problems.schema import Schema


def read(
    path: str | os.PathLike[str],
    *,
    target: str | int | None = None,
    like: Sample | Fit | Schema | None = None,
    dim: int | None = None,
    chunksize: int | None = None,
    kind: type[Sample] | None = None,
    skip: Sequence[str | int] = (),
    format: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8-sig",
) -> Any:
    """A sample from an svmlight, CSV, TSV, .npy or .npz file, which may be compressed.

    The sample is `Labeled` if there are labels: svmlight's, a `target` column (by name or
    position) or an array y. Otherwise it is `Masked` if values are missing, and `Points` if none
    is; `kind` chooses among the three. Two text labels become −1 and 1, and more become 0, 1, ...
    The sample's `schema` names its columns and classes. Text columns are skipped with a warning,
    and those in `skip` without.

    `like`, a sample that was read or a fit made by `sco fit`, gives this file the same columns and
    classes. `dim` only fixes the number of columns. Either leaves out sparse features beyond it.
    With `chunksize`, the file is checked once, and an iterator then gives samples of that many
    rows, all with the same columns.

    `format` ("svmlight", "csv", "npy" or "npz"), `separator`, `decimal` and `header` are found
    from the file unless given.
    """
    if kind not in (None, Labeled, Points, Masked):
        raise ValueError(f"kind must be sco.Labeled, sco.Points or sco.Masked, not {kind!r}")
    if chunksize is not None:
        _checks.integer("chunksize", chunksize)
    request = Request(
        path=Path(path),
        format=format,
        target=target,
        like=_schema_of(like, dim),
        skip=[skip] if isinstance(skip, str | int) else skip,
        separator=separator,
        decimal=decimal,
        header=header,
        encoding=encoding,
        labels="auto" if kind in (None, Labeled) else None,
    )
    if chunksize is None:
        return _sample(*passes.whole(request), kind)
    found = passes.survey(request)
    blocks = recut(passes.stream(request, found.schema), chunksize)
    return (_sample(block, found, kind) for block in blocks)


def _schema_of(like: Sample | Fit | Schema | None, dim: int | None) -> Schema | None:
    if like is None:
        return None if dim is None else Schema(dim=_checks.integer("dim", dim))
    if dim is not None:
        raise ValueError("give like or dim, not both")
    schema = like if isinstance(like, Schema) else getattr(like, "schema", None)
    if not isinstance(schema, Schema):
        raise TypeError(
            "like must be a sample from sco.read, a fit from `sco fit`, or the schema of either; "
            "for any other, give dim"
        )
    return schema


def _sample(block: Block, found: passes.Survey, kind: type[Sample] | None) -> Sample:
    sample: Sample
    if block.y is not None or kind is Labeled:
        binary = len(found.schema.classes) == 2
        sample = Labeled(block.X, 2 * block.labels - 1 if binary else block.labels)
    elif kind is Masked or (kind is None and found.gaps):
        sample = Masked(block.X)
    else:
        sample = Points(block.X)
    vars(sample)["schema"] = found.schema
    return sample
