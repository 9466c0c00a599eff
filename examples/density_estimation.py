"""Density estimation: w weighs known components, and f = −log p_w(x)."""

import numpy as np

import sco

means = np.array([-3.0, 0.0, 2.0, 5.0])
weights = np.array([0.2, 0.4, 0.3, 0.1])


def draw(n, rng):
    """An example is each component's density at x, so that p_w(x) = ⟨w, z⟩."""
    x = rng.normal(rng.choice(means, size=n, p=weights))
    return sco.Points(np.exp(-((x[:, None] - means) ** 2) / 2) / np.sqrt(2 * np.pi))


problem = sco.Problem(sco.NegLog(), sco.Simplex())
truth = sco.CustomDistribution(draw)
sample = truth.sample(5000, seed=0)

print(f"{'truth':<20}", weights)
for name, learner in (
    ("maximum likelihood", sco.ERM()),
    ("one online pass", sco.MirrorDescent(sco.Entropy(), step=0.02)),
):
    w = learner.fit(problem, sample).w
    risk = sco.estimate_risk(problem, w, truth)
    print(f"{name:<20}", w.round(3), f"log loss {risk.value:.3f} ± {risk.stderr:.3f}")
    assert np.abs(w - weights).max() < 0.05
