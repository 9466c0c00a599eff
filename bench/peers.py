"""Other libraries' solvers for a sco problem, as calls of (tol, max_iter) that give w."""

import contextlib
from functools import partial

import cvxpy
import numpy as np
import snapml
from sklearn import linear_model, svm

import sco
from tests.reference import convex_programs


def peers_for(problem, X, y):
    """Those of scikit-learn and Snap ML that solve the problem, the likely winners first."""
    n, (l1, l2) = len(y), problem.strengths
    C, ratio = 1 / (n * (l1 + l2)) if l1 + l2 else np.inf, l1 / (l1 + l2 or 1)
    peers = {}

    def add(name, estimator, **options):
        def solve(**setting):
            model = estimator(fit_intercept=problem.intercept, **options, **setting)
            model.fit(X, y)
            offset = np.ravel(model.intercept_) if problem.intercept else []
            return np.append(model.coef_, offset).astype(float)

        peers[name] = solve

    # These libraries penalise the intercept, unless its column is scaled up.
    liblinear = {"C": C, "random_state": 0, "intercept_scaling": 10}
    snap = {"regularizer": 1 / C, "n_jobs": 1, "random_state": 0, "intercept_scaling": 10}
    match problem.loss:
        case sco.Logistic():
            logistic = linear_model.LogisticRegression
            if not l1:
                for solver in ["lbfgs", "newton-cholesky", "newton-cg"]:
                    if solver != "newton-cholesky" or X.shape[1] <= 2000:
                        add(f"scikit-learn {solver}", logistic, C=C, solver=solver)
            if bool(l1) != bool(l2):
                options = {"solver": "liblinear", "l1_ratio": ratio, **liblinear}
                penalty = "l1" if l1 else "l2"
                for dual in (True, False)[bool(l1) :]:
                    form = "dual" if dual else "primal"
                    add(f"LIBLINEAR {form}", logistic, dual=dual, **options)
                    if not dual and X.shape[1] > 100_000:
                        continue  # there, one iteration of Snap ML's primal takes over a minute
                    add(
                        f"Snap ML {form}",
                        snapml.LogisticRegression,
                        dual=dual,
                        penalty=penalty,
                        **snap,
                    )
            add("scikit-learn saga", logistic, C=C, l1_ratio=ratio, solver="saga", random_state=0)
        case sco.Hinge():
            add("Snap ML", snapml.SupportVectorMachine, loss="hinge", **snap)
            add("LIBLINEAR", svm.LinearSVC, loss="hinge", **liblinear)
        case sco.SquaredHinge():
            add(
                "LIBLINEAR primal",
                svm.LinearSVC,
                penalty="l1" if l1 else "l2",
                dual=False,
                **liblinear,
            )
            if not l1:
                add("LIBLINEAR dual", svm.LinearSVC, dual=True, **liblinear)
        case sco.Squared() if l1:
            for gram in (True, False)[not isinstance(X, np.ndarray) or n < X.shape[1] :]:
                options = {"alpha": l1 + l2, "l1_ratio": ratio, "precompute": gram}
                options["positive"] = problem.domain is not None
                add(
                    "scikit-learn ElasticNet" + " (Gram)" * gram, linear_model.ElasticNet, **options
                )
        case sco.Squared():
            for solver in ("auto", "lsqr", "sparse_cg"):
                add(f"scikit-learn Ridge {solver}", linear_model.Ridge, alpha=n * l2, solver=solver)
        case sco.Absolute():
            add("LIBLINEAR", svm.LinearSVR, **liblinear)
    return peers


def cvxpy_peers(problem, X, y):
    sample = sco.Points(X) if y is None else sco.Labeled(X, y)

    def solve(tol, max_iter, **options):
        program, w = convex_programs.program(problem, sample)
        tolerances = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], tol)
        with contextlib.suppress(cvxpy.SolverError):
            program.solve("CLARABEL", max_iter=max_iter, max_threads=1, **tolerances, **options)
        return w.value

    return {
        f"cvxpy, Clarabel with {method}": partial(
            solve, direct_solve_method=method, iterative_refinement_enable=False
        )
        for method in ("qdldl", "faer")
    }
