"""Projection on the simplex and the ℓ1 ball, against POT's sort."""

import numpy as np
import pytest

import sco

proj_simplex = pytest.importorskip("ot.utils").proj_simplex


def repeated(call, times):
    def run():
        for _ in range(times):
            call()

    return run


@pytest.mark.parametrize("wide", [False, True], ids=["radius-1", "radius-d/4"])
@pytest.mark.parametrize("dim", [10**3, 10**7])
@pytest.mark.parametrize("shape", ["simplex", "l1-ball"])
def test_projection(race, shape, dim, wide):
    v = np.random.default_rng(0).standard_normal(dim)
    radius = dim / 4 if wide else 1.0
    if shape == "simplex":
        domain = sco.Simplex()
        v /= radius

        def peer():
            return proj_simplex(v)
    else:
        domain = sco.L1Ball(radius)

        def peer():
            return np.sign(v) * proj_simplex(np.abs(v), radius)

    np.testing.assert_allclose(domain.project(v), peer(), atol=1e-9 * np.abs(v).max())
    times = max(1, 200_000 // dim)
    race(
        f"projection on the {shape}, d = {dim:,}, radius {radius:,.0f}",
        repeated(lambda: domain.project(v), times),
        {"POT": repeated(peer, times)},
        floor=repeated(v.copy, times),
        target=8,
        rounds=3 if times == 1 else 15,
        per=times,
    )
