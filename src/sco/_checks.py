"""Checks of arguments. Each returns the value in the form that the rest of the package expects."""

import contextlib
import math
import numbers
import operator
import sys
from collections.abc import Collection
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from sco._core.finite import all_finite

Array: TypeAlias = NDArray[Any]
T = TypeVar("T")

_REAL_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_CONTAINER_LIMIT = "/sys/fs/cgroup/memory.max"  # holds "max" where there is none
# Smaller requests are not worth the system call.
_SMALL_ALLOCATION = 1 << 27


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number in [low, high]."""
    if type(value) is not float and (
        isinstance(value, bool) or not isinstance(value, int | numbers.Real)
    ):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if isinstance(value, int) and value.bit_length() > 1023:
        raise ValueError(f"{name} is too large: it has {value.bit_length()} binary digits")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    if not low <= float(value) <= high:
        allowed = f"at least {low:g}" if high == math.inf else f"in [{low:g}, {high:g}]"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if number(name, value) <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return float(value)


def fraction(name: str, value: Any) -> float:
    if not 0 < number(name, value) < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value}")
    return float(value)


def integer(name: str, value: Any, low: int = 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < low:
        raise ValueError(f"{name} must be at least {low}, not {value}")
    return operator.index(value)


def choice(name: str, value: T, options: Collection[object]) -> T:
    if not isinstance(value, str | bool | None) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def instance(name: str, value: T, kind: type, example: str) -> T:
    if not isinstance(value, kind):
        found = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
        raise TypeError(f"{name} must be {example}, not {found}")
    return value


def real_array(name: str, value: Any) -> Array:
    """A C-contiguous float32 or float64 array, borrowed if it already is one."""
    if type(value) is not np.ndarray:
        if isinstance(value, np.ma.MaskedArray):
            value = np.ma.filled(value.astype(float), np.nan)
        elif hasattr(value, "iloc") and np.asarray(value).dtype == object:
            value = value.to_numpy(object, na_value=np.nan)  # pandas' NA has no float
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"found {array.dtype}")
        if array.dtype not in _REAL_TYPES:
            require_memory(8 * array.size, f"{name} as float64")
            return array.astype(np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must be a regular array of real numbers: {error}") from None
    if array.flags.c_contiguous and array.flags.aligned:
        return array
    require_memory(array.nbytes, f"a contiguous copy of {name}")
    return array.copy(order="C")


def vector(name: str, value: Any, size: int | None = None) -> Array:
    """A one-dimensional `real_array`. Its entries are not looked at."""
    array = real_array(name, value)
    if array.ndim != 1 or size not in (None, array.size):
        wanted = "one-dimensional" if size is None else f"a vector of {size} entries"
        raise ValueError(f"{name} must be {wanted}, but has shape {array.shape}")
    return array


def finite(name: str, array: Array) -> Array:
    """Refuses NaN and inf in a `real_array`."""
    if not all_finite(array):
        where = int(np.isfinite(array).argmin())
        kind = "NaN" if np.isnan(array.flat[where]) else "inf"
        raise ValueError(f"{name} holds {kind} at position {where}")
    return array


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def available_memory() -> int:
    """The bytes left to this process, under the machine's, its container's and its own limit."""
    import psutil

    process, limits = psutil.Process(), [psutil.virtual_memory().available]
    used = process.memory_info()
    if sys.platform == "linux":
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            limits.append(cap - used.vms)
        with contextlib.suppress(OSError, ValueError), open(_CONTAINER_LIMIT) as file:
            limits.append(int(file.read()) - (used.rss - used.shared))
    return max(min(limits), 0)


def require_memory(size: float, purpose: str) -> None:
    """Refuses at once what the kernel would grant now and kill the process for later."""
    if size > _SMALL_ALLOCATION:
        available = available_memory()
        if size > available:
            needed = f"{size / 2**30:.3g}" if size < 2**1000 else "over 1e290"
            raise MemoryError(
                f"{purpose} needs {needed} GiB of memory, "
                f"but {available / 2**30:.3g} GiB is available"
            )
