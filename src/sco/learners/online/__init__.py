"""Online learners, their streams, and full-batch descent."""

from sco.learners.online.descent import SGD, AdaGrad, GradientDescent, MirrorDescent
from sco.learners.online.stream import Stream

__all__ = ["SGD", "AdaGrad", "GradientDescent", "MirrorDescent", "Stream"]
