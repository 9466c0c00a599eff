from sco._core.parts.thresholds cimport Threshold
from sco._core.rows cimport Row, RowKernels


# The base class is the whole space. An instance owns its scratch space, so it serves one thread.
cdef class Domain:
    cdef readonly Py_ssize_t dim
    cdef const RowKernels* row_kernels

    # Moves w, in place, to the nearest point of W. If w is not finite, the result is unspecified.
    cdef void project(self, double* w) noexcept nogil

    # Writes the projection of v to w. False if v is not finite.
    cdef bint project_from(self, const double* v, double* w) noexcept nogil

    # Replaces v = w, in place, by the argmin over W of ½‖w − v‖² + tau·‖w‖₁.
    cdef void prox(self, double* w, double tau) noexcept nogil

    # The largest ⟨w, sign·row⟩ over W, for sign = ±1.
    cdef double support(self, const Row* row, double sign) noexcept nogil


cdef class NormBall(Domain):
    cdef readonly double radius, p


cdef class Ball(NormBall):
    pass


cdef class L1Ball(NormBall):
    cdef Threshold threshold


cdef class LpBall(NormBall):
    cdef double* sizes
    cdef object scratch


cdef class Simplex(Domain):
    cdef Threshold threshold


cdef class Box(Domain):
    # Coordinate j lies in [low[j * stride], high[j * stride]]; the stride is 0 or 1.
    cdef const double* low
    cdef const double* high
    cdef Py_ssize_t stride
    cdef object owners
