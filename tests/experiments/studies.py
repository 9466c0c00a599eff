"""A small study with closed forms: the mean of a normal sample, under f = ⟨w, z⟩ + ‖w‖²/2."""

import math

import pandas as pd
from hypothesis import strategies as st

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


def hostile_tables():
    values = st.sampled_from([1.0, 0.5, 0.01, 0.0, -1.0, 1e300, 1e-300, math.inf, math.nan])
    sizes = st.sampled_from([1, 2, 2, 10, 10, 2**62, 2**62 - 1, 0])
    rows = st.lists(st.tuples(st.sampled_from("ab"), sizes, values, values), max_size=10)
    return rows.map(
        lambda rows: pd.DataFrame(rows, columns=["learner", "n", "excess_risk", "bound"])
    )


def assert_same_table(first, second):
    first, second = first.drop(columns="seconds"), second.drop(columns="seconds")
    pd.testing.assert_frame_equal(first, second, check_exact=True)
    for name in first.select_dtypes("float"):
        assert first[name].to_numpy().tobytes() == second[name].to_numpy().tobytes()
