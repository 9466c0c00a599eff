"""Losses of the whole vector w: distances, and users' oracles in Python or compiled."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_GetName, PyCapsule_GetPointer
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, NAN, copysign, fabs, isfinite, isnan, pow, sqrt
from libc.string cimport memcpy, memset

from sco._core.arrays cimport doubles, writable_doubles
from sco._core.parts.kernels cimport DistanceKernels_for
from sco._core.parts.lanes cimport Lane, drive
from sco._core.parts.norms cimport dense_row, first_fault, row_norm, scale, slope_of
from sco._core.rows cimport Row, Rows, add_scaled, fetch
from sco._core.runtime cimport instruction_set

cnp.import_array()

ctypedef double (*Compiled)(
    double* w, double* z, double* gradient, Py_ssize_t dim, Py_ssize_t columns, void* data
) noexcept nogil


class InfiniteLoss(ValueError):
    """The loss is +inf at this point, which a solver can step back from."""


cdef class Oracle:
    def __cinit__(self, Py_ssize_t dim, Py_ssize_t columns, *_details):
        self.dim, self.columns, self.steepest = dim, columns, INFINITY
        self.scratch = np.empty(columns)
        self.example = writable_doubles(self.scratch, columns)

    def limit(self, double steepest, double dual_norm):
        """From now on, refuses a subgradient whose ℓ_dual_norm norm exceeds `steepest`."""
        self.steepest, self.dual_norm = steepest, dual_norm

    cdef int evaluate(
        self, const double* w, const Row* row, Py_ssize_t i, double* value, double* gradient
    ) except -1 nogil:
        cdef Row z = dense_row(self.example, self.columns, row.kernels)
        cdef Row slope = dense_row(gradient, self.dim, row.kernels)
        memset(self.example, 0, self.columns * sizeof(double))
        add_scaled(row, 1, self.example)
        cdef Py_ssize_t j = first_fault(&z)
        if j >= 0:
            with gil:
                raise ValueError(f"row {i} holds {fault(self.example[j])} in column {j}")
        self.call(w, &z, i, value, gradient)
        if not isfinite(value[0]):
            with gil:
                kind = InfiniteLoss if value[0] > 0 else ValueError
                raise kind(f"row {i}: the loss is {fault(value[0])}")
        j = first_fault(&slope)
        if j >= 0:
            with gil:
                raise ValueError(
                    f"row {i}: the oracle's subgradient holds {fault(gradient[j])} at position {j}"
                )
        if self.steepest < INFINITY and row_norm(&slope, self.dual_norm) > self.steepest:
            with gil:
                raise ValueError(
                    f"row {i} contradicts lipschitz={self.steepest:.6g}: "
                    f"it has a subgradient of norm {row_norm(&slope, self.dual_norm):.7g}"
                )
        return 0

    cdef int call(
        self, const double* w, Row* z, Py_ssize_t i, double* value, double* gradient
    ) except -1 nogil:
        with gil:
            raise NotImplementedError

    def sweep(self, Rows rows not None, point, shares=None):
        """Each row's loss, and the sum of the subgradients times `shares`, which skip rows at 0.

        An entry of the sum that is within rounding of 0 is 0, so that a flat piece shows as flat.
        """
        if rows.dim != self.columns:
            raise ValueError(f"expected {self.columns} columns, got {rows.dim}")
        # A user's function need not be safe on threads, and may be slow to let Ctrl-C through.
        cdef double work = rows.n * <double>(1 << 18)
        cdef Py_ssize_t dim = self.dim
        values, sums = drive([OracleLane(self)], rows, doubles(point, dim), shares, 2 * dim, work)
        if sums is None:
            return values, None
        rounding = 2 * DBL_EPSILON * sqrt(rows.n) * sums[dim:]
        return values, np.where(np.abs(sums[:dim]) > rounding, sums[:dim], 0.0)


@cython.final
@cython.internal
cdef class OracleLane(Lane):
    """Its sums are the subgradient's, then those of the terms' sizes."""

    cdef Oracle oracle
    cdef double* slope
    cdef object scratch

    def __cinit__(self, Oracle oracle):
        self.oracle, self.scratch = oracle, np.empty(oracle.dim)
        self.slope = writable_doubles(self.scratch, oracle.dim)

    cdef int visit(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t i, j, dim = self.oracle.dim
        cdef double term
        cdef Row row
        for i in range(start, stop):
            if self.shares != NULL and self.shares[i] == 0:
                continue
            fetch(self.rows, i, &row)
            self.oracle.evaluate(self.w, &row, i, &self.values[i], self.slope)
            for j in range(0 if self.shares == NULL else dim):
                term = self.shares[i] * self.slope[j]
                self.gradient[j] += term
                self.gradient[dim + j] += fabs(term)
        return 0


cdef str fault(double value):
    return "NaN" if isnan(value) else "inf"


cdef class Distance(Oracle):
    """‖w − z‖_p, with the subgradient of least Euclidean norm."""

    def __cinit__(self, Py_ssize_t dim, Py_ssize_t columns, double p):
        if dim != columns:
            raise ValueError(f"expected {dim} columns, got {columns}")
        self.p = p

    cdef int call(
        self, const double* w, Row* z, Py_ssize_t i, double* value, double* gradient
    ) except -1 nogil:
        cdef double* r = self.example
        cdef double p = self.p, factor = 1, total = 0, length
        cdef Py_ssize_t j, dim = self.dim
        for j in range(dim):
            r[j] = w[j] - r[j]
        length = value[0] = row_norm(z, p if p == 1 or p == 2 else INFINITY)
        if not 0 < length < INFINITY:
            memset(gradient, 0, dim * sizeof(double))
        elif p == 1:
            for j in range(dim):
                gradient[j] = slope_of(r[j], 1)
        elif p == 2 and length > DBL_MIN:
            factor = 1 / length
            for j in range(dim):
                gradient[j] = r[j] * factor
        elif p == INFINITY:
            memset(gradient, 0, dim * sizeof(double))
            for j in range(dim):
                if fabs(r[j]) == length:
                    gradient[j] = copysign(1, r[j])
                    total += 1
            if total > 1:
                scale(gradient, dim, 1 / total)
        else:
            total = DistanceKernels_for(instruction_set()).powers(
                gradient, r, length, p, dim, False
            )
            factor = pow(total, 1 / p)
            value[0] = length * factor
            scale(gradient, dim, factor / total)
        return 0


cdef class PythonOracle(Oracle):
    """Each call gets arrays of its own, which the function may keep or change."""

    cdef object function

    def __cinit__(self, Py_ssize_t _dim, Py_ssize_t _columns, function):
        self.function = function

    cdef int call(
        self, const double* w, Row* z, Py_ssize_t i, double* value, double* gradient
    ) except -1 nogil:
        with gil:
            try:
                answer = self.function(copy_of(w, self.dim), copy_of(self.example, self.columns))
            except Exception as error:
                error.add_note(f"raised by the oracle of a CustomLoss, at row {i}")
                raise
            if not isinstance(answer, (tuple, list)) or len(answer) != 2:
                raise TypeError(
                    f"row {i}: the oracle must return (value, subgradient), "
                    f"not {type(answer).__name__}"
                )
            if isinstance(answer[0], float):
                value[0] = answer[0]
            else:
                read_reals(answer[0], value, 1, "value", i)
            read_reals(answer[1], gradient, self.dim, "subgradient", i)
        return 0


cdef object copy_of(const double* values, cnp.npy_intp size):
    array = cnp.PyArray_EMPTY(1, &size, cnp.NPY_FLOAT64, 0)
    memcpy(cnp.PyArray_DATA(array), values, size * sizeof(double))
    return array


cdef int read_reals(answer, double* target, Py_ssize_t size, str name, Py_ssize_t i) except -1:
    cdef cnp.ndarray array
    try:
        array = cnp.PyArray_FROMANY(answer, cnp.NPY_FLOAT64, 0, 0, cnp.NPY_ARRAY_CARRAY_RO)
    except (TypeError, ValueError) as error:
        raise TypeError(f"row {i}: the oracle's {name} must be real: {error}") from None
    if cnp.PyArray_NDIM(array) > 1 or cnp.PyArray_SIZE(array) != size:
        raise ValueError(
            f"row {i}: the oracle's {name} has shape {np.shape(array)}, "
            f"but must {'be one number' if size == 1 else f'have the shape of w, ({size},)'}"
        )
    memcpy(target, cnp.PyArray_DATA(array), size * sizeof(double))
    return 0


cdef class CompiledOracle(Oracle):
    """The caller has checked the capsule's signature. The function works on copies of w and z."""

    cdef Compiled function
    cdef void* data
    cdef double* point
    cdef object owners

    def __cinit__(self, Py_ssize_t dim, Py_ssize_t _columns, low_level_callable):
        capsule = tuple.__getitem__(low_level_callable, 0)
        self.function = <Compiled>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
        self.data = PyCapsule_GetContext(capsule)
        self.owners = low_level_callable, np.empty(dim)
        self.point = writable_doubles(self.owners[1], dim)

    cdef int call(
        self, const double* w, Row* z, Py_ssize_t i, double* value, double* gradient
    ) except -1 nogil:
        cdef Py_ssize_t j
        memcpy(self.point, w, self.dim * sizeof(double))
        # A Numba function that raises just returns 0; the entries it left unwritten give it away.
        for j in range(self.dim):
            gradient[j] = NAN
        value[0] = self.function(
            self.point, self.example, gradient, self.dim, self.columns, self.data
        )
        return 0
