"""Runs independent trials: in this process, on joblib's workers, or on any executor.

Trials go out in batches sized by their measured time. The first trial of each job runs alone, and
its peak memory decides how many may run side by side; the core's threads use the cores left over.
"""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from sco import _checks
from sco._core import runtime
from sco.analysis.batches import (
    Outcome,
    Work,
    can_travel,
    run_batch,
    run_keyed,
    run_parcel,
    start_worker,
    thread_pools,
)

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")

_BATCH_SECONDS = 0.2
# The least work that repays starting workers, and that repays calling on workers already started.
_COLD_SECONDS, _WARM_SECONDS = 2.0, 0.2
_WORKER_IDLE_SECONDS = 300  # joblib then stops them
_WORKER_BYTES = 100 << 20
# An executor does not say how many workers it has, so this much is kept waiting for them.
_QUEUED_BATCHES, _QUEUED_BYTES = 256, 1 << 28

_workers_last_used = -float("inf")


class WorkerDied(RuntimeError):
    """A trial took its process down with it, also when it was tried again alone."""


@dataclass(eq=False)
class Job:
    """Trials of about the same cost. `work(some of them)` gives a list of results.

    `collect(trials, results)` is called in the caller's thread as each batch ends, in no fixed
    order. `died(trial, error)` hears of a trial that kills its worker; without it, that raises.
    """

    work: Work
    trials: Sequence[int]
    collect: Callable[[Sequence[int], list[Any]], None]
    died: Callable[[int, WorkerDied], None] | None = None


def check_workers(n_jobs: int | None, executor: "Executor | None") -> None:
    if n_jobs is not None and _checks.integer("n_jobs", n_jobs, -sys.maxsize) == 0:
        raise ValueError("n_jobs must be a number of cores, or -1 for all of them, not 0")
    if executor is not None:
        from concurrent.futures import Executor

        example = "a concurrent.futures.Executor, such as Dask's client.get_executor()"
        _checks.instance("executor", executor, Executor, example)


def map_trials(
    work: Callable[[int], T],
    trials: int,
    *,
    n_jobs: int | None = None,
    executor: "Executor | None" = None,
    progress: bool = True,
) -> list[T]:
    """`[work(trial) for trial in range(trials)]`, run as in `run_jobs`."""
    results: dict[int, T] = {}

    def collect(batch: Sequence[int], values: list[T]) -> None:
        results.update(zip(batch, values, strict=True))

    job = Job(lambda batch: [work(trial) for trial in batch], range(trials), collect)
    run_jobs([job], n_jobs=n_jobs, executor=executor, progress=progress)
    return [results[trial] for trial in range(trials)]


def run_jobs(
    jobs: Sequence[Job],
    *,
    n_jobs: int | None = None,
    executor: "Executor | None" = None,
    progress: bool = True,
) -> None:
    """Runs every trial of every job. An exception in a trial ends the run.

    `n_jobs` is the number of cores, counted back from all of them if negative. None is all of
    them, once the work proves long enough to repay starting workers. With an `executor` every
    trial runs there, and `n_jobs` may say how many workers it has.
    """
    check_workers(n_jobs, executor)
    queues = [_Queue(job) for job in jobs if len(job.trials)]
    # BLAS sums in an order that depends on its threads, so it gets one wherever a trial runs.
    with thread_pools().limit(limits=1, user_api="blas"), _progress_bar(progress) as bar:
        run = _Run(queues, bar)
        if executor is None:
            run.locally(n_jobs)
        else:
            run.on_executor(executor, n_jobs)


@dataclass(eq=False)
class _Queue:
    """How far a job has come, and what its trials cost."""

    job: Job
    sent: int = 0
    done: int = 0
    seconds: float = 0.0  # per trial
    peak_bytes: int = 0

    @property
    def unsent(self) -> int:
        return len(self.job.trials) - self.sent

    @property
    def seconds_left(self) -> float:
        # A short first trial is mostly imports, and says nothing of the others.
        return self.unsent * self.seconds if self.done > 1 or self.seconds > 1 else 0.0

    def take(self) -> "_Batch":
        size = min(_BATCH_SECONDS / max(self.seconds, 1e-9), 16 * self.done)
        trials = self.job.trials[self.sent : self.sent + max(1, int(size))]
        self.sent += len(trials)
        return _Batch(self, trials)


@dataclass(eq=False)
class _Batch:
    queue: _Queue
    trials: Sequence[int]

    def arguments(self, threads: int) -> tuple[Work, Sequence[int], int, bool]:
        return self.queue.job.work, self.trials, threads, not self.queue.done


def _batches(queues: Sequence[_Queue]) -> Iterator[_Batch]:
    """Jobs advance together, so a run that stops early has something of each."""
    while waiting := [queue for queue in queues if queue.unsent]:
        yield min(waiting, key=lambda queue: queue.sent / len(queue.job.trials)).take()


class _Run:
    def __init__(self, queues: list[_Queue], bar: Any) -> None:
        self.queues, self.bar = queues, bar
        self.show_progress()

    def locally(self, n_jobs: int | None) -> None:
        if n_jobs is None or n_jobs == 1:
            for batch in _batches(self.queues):
                self.here(batch, n_jobs or runtime.max_threads())
                if n_jobs is None and self.repays_workers():
                    break
        if not any(queue.unsent for queue in self.queues):
            return
        import joblib
        import psutil

        cores = n_jobs or -1
        cores = cores if cores > 0 else max(1, joblib.cpu_count() + 1 + cores)
        if n_jobs is None and not all(can_travel(queue.job.work) for queue in self.queues):
            for batch in _batches(self.queues):
                self.here(batch, runtime.max_threads())
        for queue in self.queues:
            if not queue.sent:
                self.alone(queue.take(), cores)
        spare = 0.8 * psutil.virtual_memory().available
        by_width: dict[int, list[_Queue]] = {}
        for queue in self.queues:
            fitting = int(spare / (queue.peak_bytes + _WORKER_BYTES))
            by_width.setdefault(max(1, min(cores, fitting)), []).append(queue)
        for width, queues in by_width.items():
            if width > 1:
                self.side_by_side(queues, width, cores)
                continue
            for batch in _batches(queues):
                self.here(batch, min(cores, runtime.max_threads()))

    def repays_workers(self) -> bool:
        warm = time.monotonic() - _workers_last_used < _WORKER_IDLE_SECONDS
        left = sum(queue.seconds_left for queue in self.queues)
        measured = all(queue.done for queue in self.queues)
        return measured and left > (_WARM_SECONDS if warm else _COLD_SECONDS)

    def here(self, batch: _Batch, threads: int) -> None:
        self.finish(batch, run_batch(*batch.arguments(threads)))

    def side_by_side(self, queues: list[_Queue], width: int, cores: int) -> None:
        while unsent := sum(queue.unsent for queue in queues):
            for batch in self.on_workers(_batches(queues), width, cores // min(width, unsent)):
                self.alone(batch, cores)

    def alone(self, batch: _Batch, cores: int) -> None:
        """With nothing beside it, a batch that loses its worker is itself the cause."""
        if self.on_workers(iter([batch]), cores, cores):
            for half in self.narrow_down(batch):
                self.alone(half, cores)

    def on_workers(self, batches: Iterator[_Batch], workers: int, threads: int) -> list[_Batch]:
        """Gives back the batches that were under way if a worker died."""
        from concurrent.futures import BrokenExecutor

        import joblib

        global _workers_last_used
        running: dict[int, _Batch] = {}
        threads = min(threads, runtime.max_threads())

        def calls() -> Iterator[Any]:
            for key, batch in enumerate(batches):
                running[key] = batch
                yield joblib.delayed(run_keyed)(key, *batch.arguments(threads))

        start = {"initializer": start_worker, "initargs": (os.getpid(),)}
        with joblib.parallel_config("loky", inner_max_num_threads=1, **start):
            pool = joblib.Parallel(
                workers, return_as="generator_unordered", batch_size=1, mmap_mode="c"
            )
        try:
            for key, outcome in pool(calls()):
                self.finish(running.pop(key), outcome)
        except BrokenExecutor as error:
            if not isinstance(error, joblib.externals.loky.process_executor.TerminatedWorkerError):
                raise
        _workers_last_used = time.monotonic()
        return list(running.values())

    def on_executor(self, executor: "Executor", n_jobs: int | None) -> None:
        from concurrent.futures import ThreadPoolExecutor
        from itertools import islice
        from queue import Empty, SimpleQueue

        import cloudpickle

        # The standard pickle, which executors may use, cannot carry a lambda.
        pack = (
            (lambda work: work) if isinstance(executor, ThreadPoolExecutor) else cloudpickle.dumps
        )
        parcels = {queue: pack(queue.job.work) for queue in self.queues}
        largest = max(map(sys.getsizeof, parcels.values()), default=1)
        window = max(4, min(_QUEUED_BATCHES, _QUEUED_BYTES // largest))
        if n_jobs is not None and n_jobs > 0:
            window = 2 * n_jobs
        running: dict[Future[Outcome], _Batch] = {}
        ended: SimpleQueue[Future[Outcome]] = SimpleQueue()

        def submit(batch: _Batch) -> None:
            future = executor.submit(run_parcel, parcels[batch.queue], batch.trials)
            running[future] = batch
            future.add_done_callback(ended.put)

        batches = _batches(self.queues)
        try:
            while True:
                for batch in islice(batches, max(0, window - len(running))):
                    submit(batch)
                if not running:
                    return
                try:
                    future = ended.get(timeout=0.2)  # an endless wait can miss Ctrl-C
                except Empty:
                    continue
                batch = running.pop(future)
                # Dask has by then tried the batch on several workers.
                if type(future.exception()).__name__ == "KilledWorker":
                    for half in self.narrow_down(batch):
                        submit(half)
                else:
                    self.finish(batch, future.result())
        finally:
            for future in running:
                future.cancel()

    def narrow_down(self, batch: _Batch) -> list[_Batch]:
        """The halves of a batch that killed its worker; none, once the culprit is found."""
        queue, trials = batch.queue, batch.trials
        if middle := len(trials) // 2:
            return [_Batch(queue, trials[:middle]), _Batch(queue, trials[middle:])]
        error = WorkerDied(f"the worker running trial {trials[0]} crashed or ran out of memory")
        if queue.job.died is None:
            raise error
        queue.job.died(trials[0], error)
        return []

    def finish(self, batch: _Batch, outcome: Outcome) -> None:
        queue = batch.queue
        queue.job.collect(batch.trials, outcome.results)
        queue.done += len(batch.trials)
        queue.seconds = outcome.seconds / len(batch.trials)
        queue.peak_bytes = max(queue.peak_bytes, outcome.peak_bytes)
        self.show_progress()

    def show_progress(self) -> None:
        if self.bar is None or not self.queues:
            return
        # Trials count by their cost, or the time remaining would follow the cheap ones.
        unknown = max(queue.seconds for queue in self.queues) or 1.0
        costs = [(queue.seconds or unknown, queue) for queue in self.queues]
        spent = sum(cost * queue.done for cost, queue in costs)
        share = spent / sum(cost * len(queue.job.trials) for cost, queue in costs)
        done = sum(queue.done for queue in self.queues)
        total = sum(len(queue.job.trials) for queue in self.queues)
        self.bar.set_description_str(f"{done:,}/{total:,} trials", refresh=False)
        self.bar.n = share
        self.bar.update(0)


def _progress_bar(wanted: bool) -> contextlib.AbstractContextManager[Any]:
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (wanted and watched):
        return contextlib.nullcontext()
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar}| {desc}, {elapsed} gone, {remaining} left"
    return tqdm(total=1, desc="starting", bar_format=layout, smoothing=0, miniters=0, leave=False)
