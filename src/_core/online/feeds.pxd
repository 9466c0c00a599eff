cimport cython
from libc.math cimport INFINITY, isfinite

from sco._core.arrays cimport real_offset
from sco._core.online.iterate cimport Gradient, Iterate
from sco._core.online.kernels cimport prefetch_far
from sco._core.parts.losses cimport ScalarLoss, accepts
from sco._core.rows cimport RowKernels, Rows, fetch


# A position in a pass over `count` examples, in the given order or, if that is NULL, their own.
cdef struct Cursor:
    const Py_ssize_t* order
    Py_ssize_t position, count


cdef inline Py_ssize_t upcoming(const Cursor* cursor, Py_ssize_t lead) noexcept nogil:
    cdef Py_ssize_t position = min(cursor.position + lead, cursor.count - 1)
    return position if cursor.order == NULL else cursor.order[position]


cdef class Feed:
    cdef readonly Py_ssize_t n, dim
    cdef Py_ssize_t cost  # the elements that an evaluation visits, beyond its row
    cdef const RowKernels* kernels
    cdef double* scratch
    cdef object owner
    # The declared Lipschitz constant, its dual norm, and what makes the error for a steeper row.
    cdef double steepest, dual_norm
    cdef object contradiction

    cdef int reserve(self, Py_ssize_t count) except -1
    cdef int hold_to_limit(self, Py_ssize_t i, double constant) except -1 nogil
    # Fills g for the example under the cursor, at the iterate and the intercept.
    cdef int evaluate(
        self, Iterate iterate, double intercept, const Cursor* cursor, Gradient* g
    ) except -1 nogil


cdef class RowFeed(Feed):
    cdef readonly Py_ssize_t columns
    cdef readonly bint labelled
    cdef Rows rows
    cdef const double* labels
    cdef object label_owner
    # Dense rows are prefetched this many rows ahead, and this many bytes beyond that.
    cdef Py_ssize_t lead, lead_bytes

    cdef void look_ahead(self, const Cursor* cursor, Gradient* g) noexcept nogil
    cdef void prefetch_rows(self, const Cursor* cursor) noexcept nogil
    # `evaluate` for example i, given in g.row and g.label.
    cdef int assess(
        self, Iterate iterate, double intercept, Py_ssize_t i, Gradient* g
    ) except -1 nogil


@cython.final
cdef class Scores(RowFeed):
    cdef ScalarLoss loss
    cdef bint has_intercept
    cdef double max_slope

    cdef int check_steepness(self, Iterate iterate, Py_ssize_t i, const Gradient* g) except -1 nogil


# Raises for row i, whose square is not finite.
cdef int refuse_row(Py_ssize_t i, const Gradient* g) except -1 nogil


cdef inline int measure_finite(Iterate iterate, Py_ssize_t i, Gradient* g) except -1 nogil:
    iterate.measure(g)
    return 0 if isfinite(g.squares) else refuse_row(i, g)


cdef inline const void* dense_values(
    RowFeed feed, const Cursor* cursor, Py_ssize_t lead
) noexcept nogil:
    cdef Py_ssize_t start = upcoming(cursor, lead) * feed.columns
    return real_offset(feed.rows.borrowed.values, start, feed.rows.borrowed.single)


cdef inline int fetch_example(
    RowFeed feed, const Cursor* cursor, Py_ssize_t i, Py_ssize_t measured, Gradient* g
) except -1 nogil:
    """Sets the row, its label, and what to prefetch while the row `measured` ahead is measured."""
    fetch(feed.rows, i, &g.row)
    if g.row.indices == NULL:
        g.ahead = <const char*>dense_values(feed, cursor, measured + feed.lead) + feed.lead_bytes
    else:
        feed.look_ahead(cursor, g)
    if feed.labelled:
        if cursor.order != NULL:
            prefetch_far(feed.labels + upcoming(cursor, 16))
        g.label = feed.labels[i]
    return 0


cdef inline int score(
    Scores feed, Iterate iterate, double intercept, Py_ssize_t i, Gradient* g
) except -1 nogil:
    """`assess`, once the row has been measured."""
    if feed.labelled and not accepts(feed.loss, g.label):
        return feed.loss.refuse_label(i, g.label)
    if not isfinite(g.squares):
        return refuse_row(i, g)
    if feed.steepest < INFINITY and not (
        feed.dual_norm >= 2
        and feed.max_slope**2 * (g.squares + feed.has_intercept) <= feed.steepest**2
    ):
        feed.check_steepness(iterate, i, g)
    g.value = feed.loss.evaluate(g.inner + intercept, g.label, &g.slope)
    if feed.has_intercept:
        g.intercept = g.slope
    return 0
