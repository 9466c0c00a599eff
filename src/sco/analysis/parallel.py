"""Runs independent trials, on this machine's cores or on any executor."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from sco import _checks
from sco.analysis.backlog import Backlog, Job
from sco.analysis.batches import thread_pools
from sco.analysis.cores import run_on_cores
from sco.analysis.progress import following

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")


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
    remark: Callable[[], str] = str,
) -> None:
    """Runs every trial of every job, given in order of size. An exception in a trial ends the run.

    `n_jobs` is the number of cores, counted back from all of them if negative. None is all of
    them, once the work proves long enough to repay starting workers. With an `executor` every
    trial runs there, and `n_jobs` may say how many workers it has. `remark()` is added to the
    progress bar's text.
    """
    check_workers(n_jobs, executor)
    backlogs = [Backlog(job) for job in jobs if len(job.trials)]
    if not backlogs:
        return
    # BLAS sums in an order that depends on its threads, so it gets one wherever a trial runs.
    with (
        thread_pools().limit(limits=1, user_api="blas"),
        following(backlogs, progress, remark) as follower,
    ):
        if executor is None:
            run_on_cores(backlogs, n_jobs, follower)
        else:
            from sco.analysis.cluster import run_on_executor

            run_on_executor(backlogs, executor, n_jobs, follower)
