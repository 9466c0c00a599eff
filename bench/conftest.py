"""Races sco against its peers in one run, and prints the table of ratios at the end."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from bench.timing import duration, seconds_of

SHARED = Path(__file__).resolve().parents[2] / "shared"
RESULTS = []


@dataclass
class Result:
    workload: str
    ours: str
    peer: str
    ratio: float
    target: float | None
    floor: str = ""

    @property
    def missed(self):
        return self.target is not None and self.ratio < self.target


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return SHARED


@pytest.fixture
def report():
    """Adds a row that is not a race, such as peak memory. A higher `ratio` is better."""
    return lambda *columns, **named: RESULTS.append(Result(*columns, **named))


@pytest.fixture
def race(benchmark, report):
    """Times `ours` and `peers` (name: call) in turns, and reports the best round of each.

    `floor` is a call that only moves the data. Times are shown divided by `per`.
    """

    def run(workload, ours, peers, *, target=None, floor=None, rounds=5, per=1):
        rivals = dict(peers, floor=floor) if floor else dict(peers)
        best = dict.fromkeys(rivals, float("inf"))

        def time_rivals():
            for name, call in rivals.items():
                best[name] = min(best[name], seconds_of(call))

        benchmark.pedantic(ours, setup=time_rivals, rounds=rounds, warmup_rounds=1)
        benchmark.extra_info.update(best)
        mine, fastest = benchmark.stats.stats.min, min(peers, key=best.get)
        report(
            workload,
            duration(mine / per),
            f"{fastest} {duration(best[fastest] / per)}",
            best[fastest] / mine,
            target,
            duration(best["floor"] / per) if floor else "",
        )

    return run


def pytest_terminal_summary(terminalreporter):
    if not RESULTS:
        return
    write = terminalreporter.write_line
    terminalreporter.section("ratios")
    write("| workload | sco | peer | memory floor | ratio | target |")
    write("|---|---|---|---|---|---|")
    for row in RESULTS:
        target = "" if row.target is None else f"{row.target:.3g}x" + " **missed**" * row.missed
        write(
            f"| {row.workload} | {row.ours} | {row.peer} | {row.floor} "
            f"| {row.ratio:.3g}x | {target} |"
        )
