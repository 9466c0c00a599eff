"""Estimators for scikit-learn, with constraints and a certificate."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError("sco.sklearn needs scikit-learn: pip install scikit-learn")

from sco.sklearn.center import Center
from sco.sklearn.classifier import Classifier
from sco.sklearn.regressor import Regressor

__all__ = ["Center", "Classifier", "Regressor"]
