"""A study: learners × sample sizes × trials."""

import contextlib
import math
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from sco import _checks
from sco.analysis.backlog import Job, WorkerDied
from sco.analysis.parallel import check_workers, run_jobs
from sco.experiments import table
from sco.experiments.settings import Learners, OfN, Setting, check_sizes, resolve
from sco.experiments.table import Row
from sco.experiments.trial import Best, Failure, Trials
from sco.problems.distributions import Distribution
from sco.problems.problem import Problem

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import pandas as pd

    from sco.experiments.folder import Folder

_ROW_BYTES = 700
_FAILURES_SHOWN = 5


def simulate(
    problem: OfN[Problem],
    distribution: OfN[Distribution],
    learners: Learners,
    n: int | Iterable[int],
    trials: int = 100,
    *,
    seed: int = 0,
    n_jobs: int | None = None,
    executor: "Executor | None" = None,
    out: str | os.PathLike[str] | None = None,
    test_size: int = 10_000,
    progress: bool = True,
) -> "pd.DataFrame":
    """Runs each learner on `trials` samples of each size in `n`; all see the same samples.

    `learners` maps names to learners or to functions `(problem, sample, rng) -> w`. Each of the
    first three arguments, and each learner, may be a function of n.

    The table has a row per (learner, n, trial): `empirical_risk`, `risk`, `risk_se`, `excess_risk`,
    `bound` (in expectation) and the `seconds` of the fit, with NaN where a value does not exist.
    A risk with no exact form is estimated from `test_size` fresh examples; otherwise `risk_se` is
    0. The bits depend on `seed`, and not on where the trials ran.

    Trials use `n_jobs` cores (by default all, if the study is long enough to gain), or run on
    `executor`. With a folder `out`, they are saved as they finish, and a rerun does only what is
    missing. A trial that raises gives a warning, a row of NaN and an entry in `attrs["failures"]`.
    """
    sizes, trials = check_sizes(n), _checks.integer("trials", trials)
    seed, test_size = _checks.integer("seed", seed, 0), _checks.integer("test_size", test_size, 2)
    check_workers(n_jobs, executor)
    setting_at = cache(partial(resolve, problem, distribution, learners))
    count = trials * sum(len(setting_at(size).learners) for size in sizes)
    _checks.require_memory(count * _ROW_BYTES, f"a table of {count} rows")

    with contextlib.ExitStack() as stack:
        folder = None
        if out is not None:
            from sco.experiments.folder import open_folder

            options = {"seed": seed, "test_size": test_size}
            folder = stack.enter_context(open_folder(out, options, sizes, setting_at))
        study = _Study(folder)
        for size in sorted(sizes):
            study.plan(Trials(setting_at(size), Best(), size, seed, test_size), trials)
        while jobs := study.take_jobs():
            run_jobs(jobs, n_jobs=n_jobs, executor=executor, progress=progress, remark=study.remark)
            n_jobs = n_jobs or -1  # what follows has killed a worker, and must not run here
    return study.report({size: setting_at(size) for size in sizes}, trials)


class _Study:
    """The results so far, and the jobs that will bring the rest."""

    def __init__(self, folder: "Folder | None") -> None:
        self.folder = folder
        self.rows = {} if folder is None else {row[:3]: row for row in folder.rows}
        self.failures: list[Failure] = []
        self.jobs: list[Job] = []
        self.optima: dict[tuple[int, int], Best] = {}

    def plan(self, work: Trials, trials: int) -> None:
        names = tuple(work.setting.learners)
        lacking: dict[tuple[str, ...], list[int]] = {}
        for trial in range(trials):
            if missing := tuple([name for name in names if (name, work.n, trial) not in self.rows]):
                lacking.setdefault(missing, []).append(trial)
        # Sizes often share a setting, whose optimum may take a solver to find.
        shared = id(work.setting.problem), id(work.setting.distribution)
        if lacking and shared not in self.optima:
            self.optima[shared] = Best.of(work.setting)
        for missing, numbers in lacking.items():
            self.add_job(replace(work, best=self.optima[shared]), missing, numbers)

    def add_job(self, work: Trials, names: Sequence[str], trials: Sequence[int]) -> None:
        learners = {name: work.setting.learners[name] for name in names}
        work = replace(work, setting=work.setting._replace(learners=learners))
        self.jobs.append(Job(work, trials, self.collect, partial(self.died, work)))

    def take_jobs(self) -> list[Job]:
        jobs, self.jobs = self.jobs, []
        return jobs

    def collect(self, _: Sequence[int], results: list[Row | Failure]) -> None:
        rows = [result for result in results if not isinstance(result, Failure)]
        self.failures += [result for result in results if isinstance(result, Failure)]
        self.rows.update((row[:3], row) for row in rows)
        if self.folder is not None:
            self.folder.add(rows)

    def remark(self) -> str:
        return f", {len(self.failures):,} failed" if self.failures else ""

    def died(self, work: Trials, trial: int, error: WorkerDied) -> None:
        """Each learner tries the trial again by itself, so that only the culprit's row is lost."""
        names = list(work.setting.learners)
        if len(names) == 1:
            self.failures.append(work.failure(names[0], trial, error))
        else:
            for name in names:
                self.add_job(work, [name], [trial])

    def report(self, settings: dict[int, Setting], trials: int) -> "pd.DataFrame":
        names = dict.fromkeys(name for setting in settings.values() for name in setting.learners)
        keys = [
            (name, n, trial)
            for name in names
            for n, setting in settings.items()
            if name in setting.learners
            for trial in range(trials)
        ]
        blank = (math.nan,) * 6
        frame = table.to_frame([self.rows.get(key) or key + blank for key in keys])
        if failures := sorted(self.failures):
            if len(failures) == len(keys):
                _refuse(failures[0])
            # Each learner's first failure is shown before any learner's second.
            firsts = {failure.learner: failure for failure in reversed(failures)}.values()
            shown = list(dict.fromkeys([*firsts, *failures]))[: max(len(firsts), _FAILURES_SHOWN)]
            lines = [f"{len(failures)} of {len(keys)} trials failed, and their rows hold NaN:"]
            warnings.warn("\n".join([*lines, *map(str, sorted(shown))]), stacklevel=3)
            frame.attrs["failures"] = _Uncopied(failure._asdict() for failure in failures)
        return frame


class _Uncopied(list[dict[str, object]]):
    """pandas copies `attrs` in depth at every operation, which many failures would make slow."""

    def __deepcopy__(self, memo: object) -> "_Uncopied":
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return list, (list(self),)


def _refuse(failure: Failure) -> None:
    kinds = {"TypeError": TypeError, "MemoryError": MemoryError}
    error = kinds.get(failure.error.partition(":")[0], ValueError)(f"every trial failed: {failure}")
    error.add_note(failure.traceback)
    raise error
