"""A small study with closed forms: the mean of a normal sample, under f = ⟨w, z⟩ + ‖w‖²/2."""

import pandas as pd

import sco

PROBLEM = sco.Problem(sco.Linear(), penalty=sco.L2(1.0))


def normal(dim=2, **known):
    known = known or {"risk": lambda w: w @ w / 2, "optimum": [0.0] * dim}
    return sco.CustomDistribution(lambda n, rng: sco.Points(rng.normal(size=(n, dim))), **known)


def learners():
    return {
        "mean": lambda problem, sample, rng: -sample.Z.mean(axis=0),
        "one": lambda problem, sample, rng: -sample.Z[rng.integers(len(sample))],
    }


def study(named=None, **options):
    options = {"n": [4, 16], "trials": 12} | options
    return sco.simulate(PROBLEM, normal(), named or learners(), **options)


def assert_same_table(first, second):
    first, second = first.drop(columns="seconds"), second.drop(columns="seconds")
    pd.testing.assert_frame_equal(first, second, check_exact=True)
    for name in first.select_dtypes("float"):
        assert first[name].to_numpy().tobytes() == second[name].to_numpy().tobytes()
