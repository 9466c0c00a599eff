"""Online gradient descent is ascent on the dual of regularised ERM (section 6 of the paper).

For the hinge loss, the dual of  min F̂(w) + lam/2·‖w‖²  has a variable a_i in [0, 1] per example:

    D(a) = mean(a) − lam/2·‖w(a)‖²,    w(a) = Σ a_i·y_i·x_i / (lam·n).

Visit each a_t once, from a = 0, and set it to 1 if D slopes upwards there. That is exactly a
gradient step of size 1/(lam·n). Each round raises D by nearly the loss suffered, and D never
exceeds the regularised minimum: this is the regret bound.
"""

import numpy as np

import sco

n = 2000
lam = 1 / np.sqrt(n)
rng = np.random.default_rng(0)
X = rng.standard_normal((n, 5))
X /= np.linalg.norm(X, axis=1, keepdims=True)
y = np.sign(X[:, 0] + 0.2 * rng.standard_normal(n))
problem, sample = sco.Problem(sco.Hinge()), sco.Labeled(X, y)

a, w = np.zeros(n), np.zeros(5)
for t in range(n):
    a[t] = y[t] * X[t] @ w < 1
    w = w + a[t] * y[t] * X[t] / (lam * n)
dual = a.mean() - lam / 2 * w @ w

online = sco.SGD(step=1 / (lam * n)).fit(problem, sample)
primal = sco.RegularizedERM(lam=lam).fit(problem, sample).objective
slack = 1 / (2 * lam * n)

print(f"dual ascent and gradient descent end {np.linalg.norm(w - online.last):.1e} apart")
print(f"online loss − L²/(2·lam·n) = {online.mean_loss - slack:.4f}")
print(f"    ≤ dual value           = {dual:.4f}")
print(f"    ≤ regularised minimum  = {primal:.4f}")
assert np.allclose(w, online.last)
assert online.mean_loss - slack <= dual <= primal
