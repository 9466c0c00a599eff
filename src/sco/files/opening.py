"""Opening a file, compressed or not, and telling its format."""

import importlib
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO

FORMATS = ("svmlight", "csv", "npy", "npz")

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".lzma": "lzma"}
_EXTENSIONS = {
    **dict.fromkeys((".svm", ".svmlight", ".libsvm"), "svmlight"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    ".npy": "npy",
    ".npz": "npz",
}
_UNREAD = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".zst", ".7z", ".tar", ".tgz", ".pkl")


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, decompressed. Damage found while reading is a ValueError."""
    import lzma
    import zipfile
    import zlib

    if path.exists() and not (path.is_file() or path.is_dir()):
        raise ValueError("this is a pipe or a device, which cannot be read twice; save it first")
    suffix = path.suffix.lower()
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        try:
            if suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(file))
                names = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX/", n)]
                if len(names) != 1:
                    raise ValueError(f"the archive must hold one file, but holds {len(names)}")
                file = stack.enter_context(archive.open(names[0]))
            elif suffix in _COMPRESSORS:
                file = stack.enter_context(importlib.import_module(_COMPRESSORS[suffix]).open(file))
            yield file
        # zipfile's RuntimeError is an encrypted member or an unknown method.
        except (
            EOFError,
            OSError,
            RuntimeError,
            lzma.LZMAError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise ValueError(f"the file is damaged or cut short: {error}") from None


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """The file's text, with every kind of line end as a line feed."""
    with open_bytes(path) as file:
        try:
            yield TextIOWrapper(file, encoding)
        except UnicodeError as error:
            raise ValueError(
                f"this is not {encoding.removesuffix('-sig')} text ({error}); "
                "give its encoding, such as cp1252 or utf-16, with --encoding (encoding= in Python)"
            ) from None


def whole_lines(file: IO[str], size: int) -> str:
    """About `size` characters, up to the end of a line."""
    return file.read(size) + file.readline()


def format_of(path: Path, encoding: str, expects_table: bool) -> str:
    """By the extension or, where that says nothing, by the first lines."""
    suffix = path.suffix.lower()
    if suffix in (*_COMPRESSORS, ".zip"):
        suffix = Path(path.stem).suffix.lower()
    if suffix in _EXTENSIONS:
        return _EXTENSIONS[suffix]
    if suffix in _UNREAD:
        raise ValueError(f"{suffix} files are not read; save it as CSV, svmlight, .npy or .npz")
    with open_text(path, encoding) as file:
        head = re.sub(r"#.*", "", file.read(1 << 16))
    if re.search(r"^[ \t]*([^\s,;]+[ \t]+)?(qid|\d+):[^\s:,;]*( |$|\t\d+:)", head, re.MULTILINE):
        return "svmlight"
    # A number or two alone on a line are more likely a label, or a broken pair, than a table.
    tabular = re.search(r"[,;|]|\S\t+\S| \S+ +\S|\A\s*[^\W\d]", head)
    return "csv" if expects_table or tabular else "svmlight"
