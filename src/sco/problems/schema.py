"""What the columns and labels of a sample were called in its file."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Schema:
    """The meaning of a file's columns, which a second file is then made to share.

    `columns` names the `dim` coordinates of a table, and `fields` all of its columns in the file's
    order; without a `header` they are called "0", "1" and so on. Both are empty for svmlight.
    `classes` holds the labels as the file spells them, in order, if they are not read as numbers.
    """

    dim: int
    columns: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    header: bool = False
    target: str | None = None
    classes: tuple[str, ...] = ()

    @property
    def skipped(self) -> tuple[str, ...]:
        """The fields that are neither coordinates nor the target."""
        used = {*self.columns, self.target}
        return tuple(name for name in self.fields if name not in used)
