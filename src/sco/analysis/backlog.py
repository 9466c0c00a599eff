"""The trials that remain, what they are known to cost, and how they are cut into batches."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sco.analysis.batches import Outcome, Work

_SHORT_BATCH_SECONDS, _LONG_BATCH_SECONDS = 0.2, 5.0
_BATCHES_IN_REMAINDER = 256
_BATCH_GROWTH = 16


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


@dataclass(eq=False)
class Backlog:
    """How far a job has come, and what its trials cost."""

    job: Job
    sent: int = 0
    done: int = 0
    seconds: float = 0.0  # per trial
    peak_bytes: int = 0
    shortest_batch: float = _SHORT_BATCH_SECONDS

    @property
    def unsent(self) -> int:
        return len(self.job.trials) - self.sent

    @property
    def seconds_left(self) -> float:
        # A short first trial is mostly imports, and says nothing of the others.
        known = self.done > 1 or self.seconds > 1
        return (len(self.job.trials) - self.done) * self.seconds if known else 0.0

    def take(self) -> "Batch":
        """Long batches spare the caller of many workers; short ones let them end together."""
        share = self.unsent * self.seconds / _BATCHES_IN_REMAINDER
        seconds = max(self.shortest_batch, min(share, _LONG_BATCH_SECONDS))
        # The first trials may have been unusually quick.
        trusted = _BATCH_GROWTH * self.done * self.shortest_batch / _SHORT_BATCH_SECONDS
        size = min(seconds / max(self.seconds, 1e-9), trusted)
        trials = self.job.trials[self.sent : self.sent + max(1, int(size))]
        self.sent += len(trials)
        return Batch(self, trials)


@dataclass(eq=False)
class Batch:
    backlog: Backlog
    trials: Sequence[int]

    def arguments(self, threads: int) -> tuple[Work, Sequence[int], int, bool]:
        return self.backlog.job.work, self.trials, threads, not self.backlog.done

    def finish(self, outcome: Outcome) -> None:
        backlog = self.backlog
        backlog.job.collect(self.trials, outcome.results)
        backlog.done += len(self.trials)
        backlog.seconds = outcome.seconds / len(self.trials)
        backlog.peak_bytes = max(backlog.peak_bytes, outcome.peak_bytes)

    def narrow_down(self) -> list["Batch"]:
        """The halves of a batch that killed its worker; none, once the culprit is found."""
        job, trials = self.backlog.job, self.trials
        if middle := len(trials) // 2:
            return [Batch(self.backlog, trials[:middle]), Batch(self.backlog, trials[middle:])]
        error = WorkerDied(f"the worker running trial {trials[0]} crashed or ran out of memory")
        if job.died is None:
            raise error
        job.died(trials[0], error)
        return []


def in_turns(backlogs: Sequence[Backlog]) -> Iterator[Batch]:
    """Jobs advance together, so a run that stops early has something of each."""

    def turn(index: int) -> tuple[float, int]:
        return backlogs[index].sent / len(backlogs[index].job.trials), index

    turns = sorted(map(turn, range(len(backlogs))))
    while turns:
        _, index = heapq.heappop(turns)
        if backlogs[index].unsent:
            yield backlogs[index].take()
            heapq.heappush(turns, turn(index))
