"""Taking a time, and writing it down."""

import time


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if seconds >= size or unit == "ns":
            return f"{seconds / size:.3g} {unit}"
    raise AssertionError


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
