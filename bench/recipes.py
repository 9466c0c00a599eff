"""The synthetic data of the benchmarks."""

import numpy as np
from scipy.signal import lfilter
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfTransformer


def labelled(X, rng):
    """X, and labels from a random linear score of standard deviation 3, through a sigmoid."""
    scores = X @ rng.standard_normal(X.shape[1])
    return X, np.where(rng.random(X.shape[0]) < expit(3 * scores / scores.std()), 1.0, -1.0)


def dense(n, dim, correlation=0.0, seed=0):
    """Unit rows, made from normal ones with covariance correlation^|i−j|."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, dim))
    if correlation:
        X[:, 1:] *= np.sqrt(1 - correlation**2)
        X = np.ascontiguousarray(lfilter([1], [1, -correlation], X))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return labelled(X, rng)


def sparse(n, dim, draws, seed=0):
    """Unit tf-idf rows, each from `draws` words of Zipf's law in permuted columns."""
    rng = np.random.default_rng(seed)
    ranks = ((dim + 1.0) ** rng.random(n * draws)).astype(np.int32) - 1
    columns = rng.permutation(dim).astype(np.int32)[ranks]
    counts = csr_matrix((np.ones(n * draws), columns, np.arange(n + 1) * draws), (n, dim))
    counts.sum_duplicates()
    return labelled(TfidfTransformer().fit_transform(counts), rng)
