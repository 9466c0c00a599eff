from sco._core.parts.domains cimport Domain
from sco._core.parts.losses cimport ScalarLoss
from sco._core.rows cimport Row


# The row's largest subgradient over the domain, in the ℓ_dual_norm norm; NaN for a bad row.
cdef double row_steepness(
    ScalarLoss loss, Domain domain, const Row* row, double label, bint intercept, double dual_norm
) noexcept nogil
