"""What the caller sees of a run while it lasts: a progress bar, and the trials' warnings."""

import contextlib
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sco.analysis.backlog import Backlog, Batch
from sco.analysis.batches import Outcome

_LAYOUT = "{percentage:3.0f}%|{bar}| {desc}, {elapsed} gone, {remaining} left"
_REDRAW_SECONDS = 0.1


class Progress:
    def __init__(self, backlogs: Sequence[Backlog], bar: Any, remark: Callable[[], str]) -> None:
        self.backlogs, self.bar, self.remark = backlogs, bar, remark
        self.warned: set[tuple[str, int]] = set()
        self.drawn = -float("inf")
        self._draw()

    def finish(self, batch: Batch, outcome: Outcome) -> None:
        batch.finish(outcome)
        for place, (text, category) in outcome.warned.items():
            if place not in self.warned:
                self.warned.add(place)
                if self.bar is not None:
                    self.bar.clear()
                warnings.warn_explicit(text, category, *place)
        self._draw()

    def _draw(self) -> None:
        if self.bar is None or time.monotonic() - self.drawn < _REDRAW_SECONDS:
            return
        self.drawn = time.monotonic()
        # Trials count by their cost, or the time remaining would follow the cheap ones.
        unknown = max(backlog.seconds for backlog in self.backlogs) or 1.0
        costs = [(backlog.seconds or unknown, backlog) for backlog in self.backlogs]
        spent = sum(cost * backlog.done for cost, backlog in costs)
        self.bar.n = spent / sum(cost * len(backlog.job.trials) for cost, backlog in costs)
        done = sum(backlog.done for backlog in self.backlogs)
        total = sum(len(backlog.job.trials) for backlog in self.backlogs)
        self.bar.set_description_str(f"{done:,}/{total:,} trials{self.remark()}")


@contextlib.contextmanager
def following(
    backlogs: Sequence[Backlog], with_bar: bool, remark: Callable[[], str]
) -> Iterator[Progress]:
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (with_bar and watched):
        yield Progress(backlogs, None, remark)
        return
    from tqdm import tqdm

    with tqdm(total=1, desc="starting", bar_format=_LAYOUT, smoothing=0, leave=False) as bar:
        yield Progress(backlogs, bar, remark)
