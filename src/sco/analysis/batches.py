"""A batch of trials as a worker runs it: its threads limited, its time and memory measured."""

import contextlib
import functools
import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sco._core import runtime

Work: TypeAlias = Callable[[Sequence[int]], list[Any]]
# The text and category of the first warning from each file and line.
Warned: TypeAlias = dict[tuple[str, int], tuple[str, type[Warning]]]


class Outcome(NamedTuple):
    results: list[Any]
    seconds: float
    peak_bytes: int
    warned: Warned


def run_batch(work: Work, trials: Sequence[int], threads: int, watch_memory: bool) -> Outcome:
    _keep_freed_memory()
    with contextlib.ExitStack() as stack:
        stack.enter_context(thread_pools().limit(limits={"blas": 1, "openmp": threads}))
        sizes = stack.enter_context(_resident_sizes()) if watch_memory else [0]
        warned = stack.enter_context(_held_warnings())
        start = time.perf_counter()
        results = work(trials)
        seconds = time.perf_counter() - start
    return Outcome(results, seconds, sizes[-1] - sizes[0], warned)


def run_keyed(key: int, *arguments: Any) -> tuple[int, Outcome]:
    return key, run_batch(*arguments)


def run_parcel(parcel: bytes | Work, trials: Sequence[int]) -> Outcome:
    work = pickle.loads(parcel) if isinstance(parcel, bytes) else parcel
    # Other workers probably share the machine, unless whoever started this one said otherwise.
    threads = runtime.max_threads() if "OMP_NUM_THREADS" in os.environ else 1
    return run_batch(work, trials, threads, False)


def can_travel(work: Work) -> bool:
    import cloudpickle

    try:
        cloudpickle.dumps(work, protocol=5, buffer_callback=lambda _: None)
    except (pickle.PicklingError, TypeError, ValueError):
        return False
    return True


@functools.cache
def thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (a BLAS loaded later, by a trial, would escape its limit)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def start_worker(caller: int) -> None:
    """Leaves Ctrl-C to the caller, and ends with it: a rerun will need the cores and memory."""
    import psutil

    def follow() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(caller).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
    thread_pools()


@functools.cache
def _keep_freed_memory() -> None:
    """glibc hands freed vectors back to the system until it has seen a larger one freed.

    Faulting them in again at every trial takes a third of the time at d = 2^16.
    """
    np.empty(30 << 20, np.uint8)


@contextlib.contextmanager
def _held_warnings() -> Iterator[Warned]:
    """Kept for the caller, whose filters and screen a worker does not have."""
    warned: Warned = {}

    def hold(message: object, category: type[Warning], file: str, line: int, *_: object) -> None:
        warned.setdefault((file, line), (str(message), category))

    # Threads that caught warnings side by side would restore each other's settings.
    if threading.current_thread() is not threading.main_thread():
        yield warned
        return
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = hold  # type: ignore[assignment]
        yield warned


@contextlib.contextmanager
def _resident_sizes() -> Iterator[list[int]]:
    """This process's memory at the start of the block, and its peak within it."""
    import psutil

    process, ended = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss] * 2

    def watch() -> None:
        while not ended.wait(0.005):
            sizes[1] = max(sizes[1], process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield sizes
    finally:
        ended.set()
        watcher.join()
