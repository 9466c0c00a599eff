"""Runs trials on any `concurrent.futures.Executor`, such as a Dask cluster's."""

import sys
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import islice
from queue import Empty, SimpleQueue

import cloudpickle

from sco.analysis.backlog import Backlog, Batch, in_turns
from sco.analysis.batches import Outcome, run_parcel
from sco.analysis.progress import Progress

# An executor does not say how many workers it has, so this much is kept waiting for them.
_QUEUED_BATCHES, _QUEUED_BYTES = 256, 1 << 28
# A setting travels with each batch, so one that holds data gets batches long enough to repay it.
_BYTES_PER_BATCH_SECOND = 20e6


def run_on_executor(
    backlogs: Sequence[Backlog], executor: Executor, n_jobs: int | None, progress: Progress
) -> None:
    # The standard pickle, which executors may use, cannot carry a lambda.
    pack = (lambda work: work) if isinstance(executor, ThreadPoolExecutor) else cloudpickle.dumps
    parcels = {backlog: pack(backlog.job.work) for backlog in backlogs}
    for backlog, parcel in parcels.items():
        repaying = sys.getsizeof(parcel) / _BYTES_PER_BATCH_SECOND
        backlog.shortest_batch = max(backlog.shortest_batch, repaying)
    largest = max(map(sys.getsizeof, parcels.values()))
    window = max(4, min(_QUEUED_BATCHES, _QUEUED_BYTES // largest))
    if n_jobs is not None and n_jobs > 0:
        window = 2 * n_jobs
    running: dict[Future[Outcome], Batch] = {}
    ended: SimpleQueue[Future[Outcome]] = SimpleQueue()

    def submit(batch: Batch) -> None:
        future = executor.submit(run_parcel, parcels[batch.backlog], batch.trials)
        running[future] = batch
        future.add_done_callback(ended.put)

    batches = in_turns(backlogs)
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
                for half in batch.narrow_down():
                    submit(half)
            else:
                progress.finish(batch, future.result())
    finally:
        for future in running:
            future.cancel()
