"""`n_jobs`: the classes or targets of one fit, side by side."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from joblib import effective_n_jobs

from sco import _checks
from sco._core import runtime

T = TypeVar("T")


def for_each(work: Callable[[int], T], count: int, n_jobs: int | None) -> list[T]:
    """[work(0), work(1), ...]. No thread outlives the call, even after Ctrl-C."""
    if count == 1 or n_jobs in (None, 1):
        return [work(k) for k in range(count)]
    threads = effective_n_jobs(_checks.integer("n_jobs", n_jobs, low=-(1 << 16)))
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=runtime.stop_when, initargs=(stop,))
    try:
        futures = [pool.submit(work, k) for k in range(count)]
        # Not every system interrupts a wait that has no time limit.
        while wait(futures, timeout=0.1).not_done:
            pass
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
