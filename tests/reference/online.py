"""The online learners, one dense NumPy step at a time."""

from types import SimpleNamespace

import numpy as np

import sco


def shrink(v, threshold):
    return np.sign(v) * np.maximum(np.abs(v) - threshold, 0)


def mirror_map(geometry, w):
    if isinstance(geometry, sco.Entropy):
        return np.log(w)
    if isinstance(geometry, sco.PNorm) and w.any():
        p = geometry.p
        return np.sign(w) * np.abs(w) ** (p - 1) * np.linalg.norm(w, p) ** (2 - p) / (p - 1)
    return w.copy()


def mirror_back(geometry, domain, theta, threshold):
    """The argmin over W of Ψ(w) − ⟨theta, w⟩ + threshold·‖w‖₁."""
    if isinstance(geometry, sco.Entropy):
        w = np.exp(theta - theta.max())
        return w / w.sum()
    if not isinstance(domain, sco.Simplex):
        theta = shrink(theta, threshold)
    if isinstance(geometry, sco.PNorm) and theta.any():
        p = geometry.p
        q = p / (p - 1)
        length = np.linalg.norm(theta, q)
        direction = np.sign(theta) * (np.abs(theta) / length) ** (q - 1)
        return direction * min((p - 1) * length, np.inf if domain is None else domain.radius)
    return theta if domain is None else domain.project(theta)


def averaged(points, last, average):
    n = len(points)
    t = np.arange(1, n + 1)
    weights = {"uniform": np.ones(n), "linear": t, "tail": t > n / 2}
    return last if average == "last" else np.average(points, axis=0, weights=weights[average])


def descend(learner, problem, sample, step):
    """`step(t, gradient_norms, points)` gives η_t from the history, the present round included."""
    geometry = getattr(learner, "geometry", sco.Euclidean())
    dim, (l1, l2), domain = problem.check_sample(sample), problem.strengths, problem.domain
    bare = sco.Problem(problem.loss, intercept=problem.intercept)
    q = np.inf if geometry.norm == 1 else geometry.norm / (geometry.norm - 1)
    w = np.zeros(dim + problem.intercept)
    w[:dim] = geometry.minimizer(domain, dim)
    if learner.w0 is not None:
        w = learner.w0.copy()
    if isinstance(learner, sco.GradientDescent):
        rounds = [(1.0, sample)] * learner.steps
    else:
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        rounds = [(c, sample[i]) for i, c in enumerate(weights) if c] * learner.epochs
    points, losses, norms, total_weight, squares = [], [], [], 0, 0
    for t, (weight, example) in enumerate(rounds, 1):
        points.append(w.copy())
        losses.append(weight * problem.empirical_risk(w, example))
        g = bare.subgradient(w, example)
        tie_break = isinstance(problem.penalty, sco.TieBreak)
        g[:dim] += problem.penalty.subgradient(w) if tie_break else l2 * w[:dim]
        g *= weight
        total_weight += weight
        norms.append(np.hypot(np.linalg.norm(g[:dim], q), np.linalg.norm(g[dim:])))
        eta = step(t, np.array(norms), points)
        theta = np.r_[mirror_map(geometry, w[:dim]), w[dim:]]
        threshold = eta * l1 * weight
        if isinstance(learner, sco.AdaGrad):
            squares = squares + g * g
            sizes = eta / np.maximum(np.sqrt(squares), 1e-200)
            theta, threshold = theta - sizes * g, sizes[:dim] * l1 * weight
        elif getattr(learner, "lazy", False):
            if t == 1:
                summed = -theta / eta if learner.w0 is not None else np.zeros_like(g)
            summed = summed + g
            theta, threshold = -eta * summed, eta * l1 * total_weight
        else:
            theta = theta - eta * g
        w = np.r_[mirror_back(geometry, domain, theta[:dim], threshold), theta[dim:]]
    points = np.array(points)
    average = averaged(points, w, learner.average)
    return SimpleNamespace(w=average, last=w, points=points, losses=np.array(losses))


def given_step(learner):
    return lambda t, _norms, _points: learner.step(t) if callable(learner.step) else learner.step
