"""Runs trials on this machine: in this process, or on joblib's workers.

A first trial runs alone, and its peak memory decides how many may run side by side. The core's
threads use the cores left over.
"""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

from sco import _checks
from sco._core import runtime
from sco.analysis.backlog import Backlog, Batch, in_turns
from sco.analysis.batches import can_travel, run_batch, run_keyed, start_worker
from sco.analysis.progress import Progress

# The least work that repays starting workers, and that repays calling on workers already started.
_COLD_SECONDS, _WARM_SECONDS = 2.0, 0.2
_WORKER_IDLE_SECONDS = 300  # joblib then stops them
_WORKER_BYTES = 100 << 20

_workers_last_used = -float("inf")


def run_on_cores(backlogs: Sequence[Backlog], n_jobs: int | None, progress: Progress) -> None:
    if n_jobs is None:
        _run_until_workers_repay(backlogs, progress)
        backlogs = [backlog for backlog in backlogs if backlog.unsent]
    if n_jobs == 1 or (n_jobs is None and not all(can_travel(b.job.work) for b in backlogs)):
        _run_here(backlogs, n_jobs or runtime.max_threads(), progress)
    elif backlogs:
        _Workers(n_jobs or -1, progress).run(backlogs)


def _run_here(backlogs: Sequence[Backlog], threads: int, progress: Progress) -> None:
    for batch in in_turns(backlogs):
        progress.finish(batch, run_batch(*batch.arguments(threads)))


def _run_until_workers_repay(backlogs: Sequence[Backlog], progress: Progress) -> None:
    warm = time.monotonic() - _workers_last_used < _WORKER_IDLE_SECONDS
    known_left, untried, previous = 0.0, len(backlogs), 0.0
    for batch in in_turns(backlogs):
        backlog = batch.backlog
        known_left -= backlog.seconds_left
        untried -= not backlog.done
        progress.finish(batch, run_batch(*batch.arguments(runtime.max_threads())))
        known_left += backlog.seconds_left
        # Of two first trials, at least one is rid of the imports.
        left = known_left + untried * min(previous, backlog.seconds)
        if left > (_WARM_SECONDS if warm else _COLD_SECONDS):
            return
        previous = backlog.seconds


class _Workers:
    def __init__(self, n_jobs: int, progress: Progress) -> None:
        import joblib

        self.cores = n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)
        self.progress = progress

    def run(self, backlogs: Sequence[Backlog]) -> None:
        # Jobs come in order of size, so those between the ends should need no more memory.
        if self.measure([backlogs[0], backlogs[-1]]) < self.cores:
            self.measure(backlogs)
        by_width: dict[int, list[Backlog]] = {}
        for backlog in backlogs:
            by_width.setdefault(self.width(backlog), []).append(backlog)
        for width, group in by_width.items():
            if width > 1:
                self.side_by_side(group, width)
            else:
                _run_here(group, min(self.cores, runtime.max_threads()), self.progress)

    def measure(self, backlogs: Sequence[Backlog]) -> int:
        """Runs a first trial of each, and gives the width that suits them all."""
        for backlog in backlogs:
            if not backlog.sent:
                self.alone(backlog.take())
        return min(map(self.width, backlogs))

    def width(self, backlog: Backlog) -> int:
        """How many of its trials may run side by side."""
        spare = 0.8 * _checks.available_memory()
        return max(1, min(self.cores, int(spare / (backlog.peak_bytes + _WORKER_BYTES))))

    def side_by_side(self, backlogs: Sequence[Backlog], width: int) -> None:
        unexplained_deaths = 0
        while width > 1 and (unsent := sum(backlog.unsent for backlog in backlogs)):
            lost = self.dispatch(in_turns(backlogs), width, self.cores // min(width, unsent))
            survived = [self.alone(batch) for batch in lost]
            unexplained_deaths += bool(lost) and all(survived)
            # Trials that die only in company need more memory than the first ones did.
            if unexplained_deaths == 2:
                width, unexplained_deaths = width // 2, 0
        for batch in in_turns(backlogs):
            self.alone(batch)

    def alone(self, batch: Batch) -> bool:
        """Whether its worker survives. With nothing beside it, the batch is itself the cause."""
        died = self.dispatch(iter([batch]), self.cores, self.cores)
        if died:
            for half in batch.narrow_down():
                self.alone(half)
        return not died

    def dispatch(self, batches: Iterator[Batch], workers: int, threads: int) -> list[Batch]:
        """Gives back the batches that were under way if a worker died."""
        import joblib
        from joblib.externals.loky.process_executor import TerminatedWorkerError

        global _workers_last_used
        running: dict[int, Batch] = {}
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
        with contextlib.suppress(TerminatedWorkerError):
            for key, outcome in pool(calls()):
                self.progress.finish(running.pop(key), outcome)
        _workers_last_used = time.monotonic()
        return list(running.values())
