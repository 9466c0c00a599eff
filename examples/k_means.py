"""k-means: w holds k centres, and f is the squared distance to the nearest. It is not convex."""

import numpy as np

import sco

clusters = np.array([[-2.0, 0.0], [2.0, 0.0], [0.0, 3.0]])


def nearest_centre(w, x):
    offsets = w.reshape(clusters.shape) - x
    nearest = np.argmin(np.sum(offsets**2, axis=1))
    gradient = np.zeros_like(offsets)
    gradient[nearest] = 2 * offsets[nearest]
    return offsets[nearest] @ offsets[nearest], gradient.ravel()


problem = sco.Problem(sco.CustomLoss(nearest_centre, convex=False, dim=clusters.size))
truth = sco.CustomDistribution(lambda n, rng: sco.Points(rng.normal(rng.choice(clusters, n), 0.5)))
learner = sco.SGD(step=0.05, average="tail", w0=[-1, 0, 1, 0, 0, 1])

fit = learner.fit(problem, truth.sample(1000, seed=0))
centres = fit.w.reshape(clusters.shape)
print("centres", centres.round(2).tolist())
assert np.abs(centres - clusters).max() < 0.2

# Stability is defined for any learner, and can be measured.
for n in (50, 400):
    result = sco.stability(learner, problem, truth, n=n, trials=30)
    print(f"n = {n}: replacing an example changes its loss by {result.mean:.4f} on average")

# The theorems, though, need convexity.
try:
    fit.bound()
except sco.NoGuarantee as reason:
    print("no bound:", reason)
else:
    raise AssertionError("a loss that is not convex has no bound")
