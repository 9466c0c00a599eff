"""Time to a certified solution, against peers that are tuned in hindsight in the same run."""

import re
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

import sco
from bench import recipes
from bench.peers import cvxpy_peers, peers_for
from bench.tuning import Contest

PLOTS = Path(__file__).resolve().parents[1] / "build" / "plots"
ACCURACY = {"logistic": 1e-6, "hinge": 1e-4}
LOSSES = {"logistic": sco.Logistic(), "hinge": sco.Hinge()}


@cache
def data(storage):
    if storage == "dense":
        return recipes.dense(100_000, 100, correlation=0.9)
    return recipes.sparse(200_000, 200_000, 57)


def plot(workload, contest):
    """Suboptimality against time: sco at a range of tolerances, and each peer's best runs."""
    from matplotlib.figure import Figure

    axes = Figure(figsize=(8.5, 4.5), layout="constrained").subplots()
    runs, optimum = contest.runs, contest.best.objective
    # A trace would add passes of its own, so each point is a separate run.
    seconds, fits = zip(
        *map(contest.timed, np.geomspace(1e-1, contest.accuracy / 10, 12)), strict=True
    )
    axes.loglog(seconds, [contest.suboptimality(fit.w) for fit in fits], "ko", label="sco")
    axes.loglog(seconds, [fit.gap / optimum for fit in fits], "k+", label="sco's certificate")
    for peer in dict.fromkeys(run.peer for run in runs):
        own = np.array(sorted((run.seconds, run.suboptimality) for run in runs if run.peer == peer))
        axes.loglog(own[:, 0], np.minimum.accumulate(own[:, 1]), ".-", label=peer)
    axes.set(title=workload, xlabel="seconds", ylabel="relative suboptimality", ylim=(1e-9, 3))
    axes.figure.legend(loc="outside right upper", fontsize="small")
    PLOTS.mkdir(parents=True, exist_ok=True)
    axes.figure.savefig(PLOTS / ("-".join(re.findall(r"[\w√]+", workload)) + ".png"), dpi=110)


@pytest.mark.parametrize(
    ("loss", "storage", "power", "target"),
    [
        ("logistic", "dense", "n", 3),
        ("logistic", "CSR", "n", 3),
        ("hinge", "dense", "n", 2.5),
        ("hinge", "CSR", "n", 2),
        ("logistic", "dense", "√n", 2),
        ("logistic", "CSR", "√n", 2),
    ],
)
def test_ridge(race, loss, storage, power, target):
    X, y = data(storage)
    lam = len(y) ** (-1 if power == "n" else -0.5)
    contest = Contest(sco.Problem(LOSSES[loss], penalty=sco.L2(lam)), X, y, ACCURACY[loss])
    peers = contest.tune(peers_for(contest.problem, X, y))
    workload = f"{loss}, {storage} {X.shape[0]:,} × {X.shape[1]:,}, λ = 1/{power}"
    race(workload, contest.ours, peers, target=target, floor=partial(X.dot, contest.best.w))
    plot(workload, contest)


def test_hinge_on_a_ball(race):
    X, y = recipes.dense(2000, 100, correlation=0.9)
    contest = Contest(sco.Problem(sco.Hinge(), sco.Ball(5)), X, y, ACCURACY["hinge"])
    peers = contest.tune(cvxpy_peers(contest.problem, X, y), most_iterations=200)
    workload = "hinge on Ball(5), 2,000 × 100"
    race(workload, contest.ours, peers, target=50)
    plot(workload, contest)
