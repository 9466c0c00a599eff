"""Dense and CSR matrices, borrowed and read one row at a time."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport isfinite

from sco._core.arrays cimport elements, is_single, real_kind
from sco._core.runtime cimport instruction_set

cnp.import_array()


def check_row_starts(starts, Py_ssize_t n, Py_ssize_t stored):
    """Refuses an indptr with which SciPy would read out of bounds."""
    if starts.shape != (n + 1,):
        raise ValueError(f"malformed CSR: {n} rows need {n + 1} entries in indptr")
    faulty = (starts[:n] < 0) | (starts[1:] < starts[:n]) | (starts[1:] > stored)
    if faulty.any():
        raise malformed_start(faulty.argmax())


cdef object malformed_start(Py_ssize_t i):
    return ValueError(f"malformed CSR: at row {i}, indptr falls or points outside the data")


@cython.final
cdef class Rows:
    """A float32 or float64 matrix. Its entries are checked by the pass that reads them."""

    def __cinit__(self, matrix):
        self.n, self.dim = matrix.shape
        self.sparse = not isinstance(matrix, np.ndarray)
        self.kernels = RowKernels_for(instruction_set())
        self.owners = []
        if self.sparse:
            self.attach(&self.borrowed, matrix.data, matrix.indices, matrix.indptr)
        else:
            self.attach(&self.borrowed, matrix, None, None)

    cdef int attach(self, Storage* storage, values, indices, starts) except -1:
        storage.single = is_single(values)
        storage.stored = values.size if self.sparse else self.n * self.dim
        storage.values = elements(values, real_kind(storage.single), storage.stored)
        if self.sparse:
            if indices.size != storage.stored or starts.size != self.n + 1:
                raise ValueError("malformed CSR: data, indices and indptr disagree in length")
            storage.wide = indices.itemsize == 8
            kind = cnp.NPY_INT64 if storage.wide else cnp.NPY_INT32
            storage.indices = elements(indices, kind, storage.stored)
            storage.starts = elements(starts, kind, self.n + 1)
        self.owners.append((values, indices, starts))
        self.storage = storage
        return 0

    cdef int mend(self, Py_ssize_t i, const Storage* faulty, Row* row) except -1 nogil:
        """Fetches a row that is unsorted or repeats a column, and refuses one that is malformed."""
        cdef Py_ssize_t k
        with gil:
            if not locate(self, faulty, i, row):
                raise malformed_start(i)
            for k in range(row.count):
                if not 0 <= column_of(row, k) < self.dim:
                    raise ValueError(
                        f"row {i}: column index {column_of(row, k)} is out of range "
                        f"for {self.dim} columns"
                    )
            if self.storage == &self.borrowed:
                arrays = canonical_copy(*self.owners[0], self.n, self.dim)
                if self.storage == &self.borrowed:  # unless another thread got there meanwhile
                    self.attach(&self.sorted_copy, arrays[0], arrays[1], arrays[2])
        return fetch(self, i, row)

    cdef int refuse_values(self, Py_ssize_t i) except -1 nogil:
        """Raises if row i holds NaN or inf. A pass calls this when a result is not finite."""
        cdef Row row
        fetch(self, i, &row)
        return refuse_entries(&row, i)


cdef int refuse_entries(const Row* row, Py_ssize_t i) except -1 nogil:
    cdef Py_ssize_t k
    for k in range(row.count):
        if not isfinite(value_of(row, k)):
            with gil:
                kind = "NaN" if np.isnan(value_of(row, k)) else "inf"
                raise ValueError(f"row {i} holds {kind} in column {column_of(row, k)}")
    return 0


def canonical_copy(values, indices, starts, Py_ssize_t n, Py_ssize_t dim):
    """The CSR arrays with each row sorted and its repeated columns summed."""
    from scipy.sparse import csr_array

    check_row_starts(starts, n, values.size)
    first, last = starts[0], starts[n]
    copy = csr_array((n, dim), dtype=values.dtype)
    copy.data, copy.indices = values[first:last].copy(), indices[first:last].copy()
    copy.indptr = starts - first
    copy.sum_duplicates()
    return copy.data, copy.indices, copy.indptr
