"""Digests that know a setting again in another process.

A function is known by its code and the values that it captures, never by its address, name or
place in a file. Installed libraries are not followed into what they call.
"""

import contextlib
import copyreg
import dataclasses
import dis
import functools
import hashlib
import pickle
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from sco.problems.sparse_vector import SparseVector

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_BYTES_PER_INTERRUPT_CHECK = 1 << 24


def fingerprint(value: object) -> str:
    return _Digests().of(value).hex()[:32]


class _Digests:
    def __init__(self) -> None:
        # Holding each value keeps its id from being reused.
        self.known: dict[int, tuple[object, bytes]] = {}

    def of(self, value: object) -> bytes:
        if id(value) not in self.known:
            self.known[id(value)] = value, b"a value that contains itself"
            digest = hashlib.sha256()
            for part in _parts(value):
                if isinstance(part, _Unordered):
                    digest.update(b"".join(sorted(map(self.of, part))))
                elif isinstance(part, memoryview):
                    for start in range(0, len(part), _BYTES_PER_INTERRUPT_CHECK):
                        digest.update(part[start : start + _BYTES_PER_INTERRUPT_CHECK])
                else:
                    digest.update(self.of(part))
            self.known[id(value)] = value, digest.digest()
        return self.known[id(value)][1]


class _Unordered(list[object]):
    pass


def _parts(value: Any) -> list[object]:
    """What a value consists of: other values, or raw memory."""
    kind = type(value)
    if value is None or value is ... or kind in (bool, float, complex, str, bytes):
        return [memoryview(ascii(value).encode())]
    if kind is int:
        return [memoryview(hex(value).encode())]
    if kind in (tuple, list):
        return [kind.__name__, *value]
    if kind in (set, frozenset):
        return ["set", _Unordered(value)]
    if isinstance(value, Mapping) and kind.__module__ == "builtins":
        return ["dict", *value.items()]
    # Not by their pickles, which a release may change.
    if kind is SparseVector:
        return [kind, *sorted(value.items())]
    if isinstance(value, np.dtype):
        return ["dtype", str(value)]
    if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, value.ravel().view(np.uint8).data]
    if kind.__module__.startswith("scipy.sparse") and hasattr(value, "tocsr"):
        rows = value.tocsr()  # without the flags that SciPy sets as it goes
        return [kind, rows.shape, rows.data, rows.indices, rows.indptr]
    # Each process seeds it anew, and every distribution of scipy.stats refers to it.
    if value is getattr(np.random.random, "__self__", None):
        return ["NumPy's global generator"]
    if isinstance(value, ModuleType):
        return ["module", value.__name__]
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, CodeType):
        arguments = value.co_argcount, value.co_kwonlyargcount
        return [value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, arguments]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if hasattr(value, "__wrapped__"):  # static methods, caches, Numba's functions
        return [kind, value.__wrapped__]
    if dataclasses.is_dataclass(value) and _package(kind.__module__) == "sco":
        return [kind, *_options(value)]
    return _pickled_parts(value)


def _options(value: Any) -> Iterator[tuple[str, object]]:
    """Options left at their defaults do not count, so a later release may add some."""
    for field in dataclasses.fields(value):
        given, default = getattr(value, field.name, None), field.default
        if field.init and given is not default:
            if isinstance(given, np.generic):
                given = given.item()
            if type(given) is float and given.is_integer():
                given = int(given)  # Ball(1) is Ball(1.0)
            if type(given) not in (int, float, str) or given != default:
                yield field.name, given


def _class_parts(kind: type) -> list[object]:
    if _is_library(kind.__module__):
        return ["class", _package(kind.__module__), kind.__qualname__]
    members = {
        name: member
        for name, member in sorted(vars(kind).items())
        if isinstance(member, FunctionType)
        or not (name.startswith(("__", "_abc_")) or hasattr(member, "__objclass__"))
    }
    return [kind.__qualname__, kind.__bases__, members]


def _function_parts(function: FunctionType) -> list[object]:
    code = function.__code__
    captured = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # a variable that has no value yet
            captured.append(cell.cell_contents)
    parts = [function.__defaults__, function.__kwdefaults__, captured]
    module = function.__globals__.get("__name__", "__main__")
    if _is_library(module):
        name = code.co_qualname
        if "<" in name:  # a lambda or a closure, which its name does not single out
            return [name, code, *parts]
        # The user's own package may be installed, and still change.
        return [name] if _package(module) == "sco" else [name, code]
    steps = list(_instructions(code))
    names = sorted({step.argval for step in steps if step.opcode in dis.hasname})
    loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    used = {name: function.__globals__[name] for name in sorted(loaded & set(function.__globals__))}
    # Of the user's own modules, what the function may reach counts too.
    modules = [value for value in (*used.values(), *captured) if isinstance(value, ModuleType)]
    for own in modules:
        if not _is_library(own.__name__):
            members = {name: vars(own)[name] for name in names if name in vars(own)}
            parts.append(members)
            modules += [m for m in members.values() if type(m) is ModuleType and m not in modules]
    return [code, used, *parts]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _pickled_parts(value: Any) -> list[object]:
    kind = type(value)
    try:
        reduce = copyreg.dispatch_table.get(kind)
        recipe = reduce(value) if reduce else value.__reduce_ex__(4)
    except (TypeError, ValueError, pickle.PicklingError) as error:
        raise TypeError(
            f"out= must know the settings again on a rerun, but they hold a {kind.__name__}, "
            f"which cannot be pickled ({error}); create it inside the function that uses it"
        ) from None
    if isinstance(recipe, str):
        return [getattr(value, "__module__", None), recipe]
    build, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
    if isinstance(state, dict):
        state = {
            name: member
            for name, member in state.items()
            if not isinstance(getattr(kind, str(name), None), functools.cached_property)
        }
    return [build, arguments, state, list(items or ()), list(pairs or ())]


def _package(module: str) -> str:
    return module.partition(".")[0]


def _is_library(module: str) -> bool:
    if module == "__main__":
        return False
    if _package(module) == "sco" or _package(module) in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(module), "__file__", None)
    return file is not None and not _LIBRARY_FOLDERS.isdisjoint(Path(file).parts)
