"""Supervised learning: z = (x, y), and f is the logistic loss of the score ⟨w, x⟩."""

import numpy as np

import sco

rng = np.random.default_rng(0)
X = rng.standard_normal((20_000, 20))
X /= np.linalg.norm(X, axis=1, keepdims=True)
y = np.sign(X[:, 0] + 0.1 * rng.standard_normal(len(X)))

# The data set plays the population, so risks are exact. Rows of norm 1 make the loss 1-Lipschitz.
population = sco.Empirical(sco.Labeled(X, y))
problem = sco.Problem(sco.Logistic(), sco.Ball(3.0), lipschitz=1.0)
best = sco.optimum(problem, population).objective
sample = population.sample(2000, seed=0)

for learner in (sco.SGD(), sco.RegularizedERM(), sco.ERM()):
    fit = learner.fit(problem, sample)
    excess = problem.risk(fit.w, population) - best
    print(f"{type(learner).__name__:<15} excess risk {excess:.4f}, guaranteed {fit.bound():.4f}")
    assert excess <= fit.bound()
