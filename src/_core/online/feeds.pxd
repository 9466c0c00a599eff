cimport cython
from libc.math cimport isfinite

from sco._core.online.iterate cimport Gradient, Iterate
from sco._core.online.kernels cimport CELL_GROUP, Coming
from sco._core.parts.losses cimport ScalarLoss
from sco._core.parts.margins cimport hinge, split_logistic
from sco._core.rows cimport Row, RowKernels, Rows, Storage, locate
from sco._core.runtime cimport prefetch

cdef enum:
    BURST = 16
    CACHED_COLUMNS = 1 << 15  # their cells are too near to be worth prefetching
    PAGE_BYTES = 4096
    MOST_PREFETCHED = 512  # entries of a sparse row
    SHORT_SPARSE_ROW = 32  # its round is over too soon to wait for the next one's cells


cdef enum Formula:
    HINGE, LOGISTIC, ANY_OTHER


# A position in a pass over `count` examples, in the given order or, if that is NULL, their own.
cdef struct Cursor:
    const Py_ssize_t* order
    Py_ssize_t position, count


cdef inline Py_ssize_t upcoming(const Cursor* cursor, Py_ssize_t lead) noexcept nogil:
    cdef Py_ssize_t position = min(cursor.position + lead, cursor.count - 1)
    return position if cursor.order == NULL else cursor.order[position]


cdef inline void prefetch_items(
    const void* array, Py_ssize_t width, const Cursor* cursor
) noexcept nogil:
    """For coming examples. A prefetch waits until its page is found, so many go at once."""
    cdef Py_ssize_t lead
    if cursor.position & (BURST - 1) == 0:
        for lead in range(2 * BURST, 3 * BURST):
            prefetch(<const char*>array + upcoming(cursor, lead) * width)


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
    cdef Py_ssize_t row_bytes, pages  # the pages of a dense row that are touched beforehand

    # `evaluate` for example i, given in g.row and g.label.
    cdef int assess(
        self, Iterate iterate, double intercept, Py_ssize_t i, Gradient* g
    ) except -1 nogil


@cython.final
cdef class Scores(RowFeed):
    cdef ScalarLoss loss
    cdef Formula formula
    cdef bint has_intercept
    cdef double max_slope
    cdef double safe_squares  # a row with no larger square is finite, and within the limit


# Raises for row i, whose square is not finite.
cdef int refuse_row(Py_ssize_t i, const Gradient* g) except -1 nogil


cdef inline int measure_finite(Iterate iterate, Py_ssize_t i, Gradient* g) except -1 nogil:
    iterate.measure(g)
    return 0 if isfinite(g.squares) else refuse_row(i, g)


cdef inline void evaluate_score(Scores feed, double intercept, Gradient* g) noexcept nogil:
    """The loss and its slope, once the row has been measured."""
    cdef double slope, u = g.inner + intercept if feed.has_intercept else g.inner
    g.tail = 0
    if feed.formula == HINGE:
        g.value = hinge(u, g.label, &g.slope)
    elif feed.formula == LOGISTIC:
        g.value = split_logistic(u, g.label, &g.slope, &g.tail)
    else:
        g.value = feed.loss.evaluate(u, g.label, &slope)
        g.slope = slope
    g.intercept = g.slope if feed.has_intercept else 0


cdef inline const void* dense_ahead(RowFeed feed, const Cursor* cursor, bint second) noexcept nogil:
    """What to prefetch while the dense row under the cursor is measured, or the second one."""
    cdef const char* first = <const char*>feed.rows.borrowed.values
    cdef const char* far
    cdef Py_ssize_t page
    if feed.pages:
        # Finding a page takes longer than reading from it, so that is started earlier still.
        far = first + upcoming(cursor, feed.lead + 4) * feed.row_bytes
        for page in range(feed.pages):
            prefetch(far + page * PAGE_BYTES)
        prefetch(far + feed.row_bytes - 1)
    return first + upcoming(cursor, second + feed.lead) * feed.row_bytes + feed.lead_bytes


cdef inline void look_ahead(Rows rows, const Cursor* cursor, Gradient* g) noexcept nogil:
    """Names what to prefetch while the sparse row in g is measured."""
    cdef const Storage* storage = rows.storage
    cdef Py_ssize_t lead = 3 if storage.stored < SHORT_SPARSE_ROW * rows.n else 1
    cdef Py_ssize_t far, width = 8 if storage.wide else 4
    cdef size_t last_group = <size_t>storage.indices + (storage.stored - CELL_GROUP) * width
    cdef Row row
    g.coming = Coming(NULL, g.row.values, g.row.indices, 0, 1)
    if storage.wide != g.row.wide or storage.stored < CELL_GROUP:
        return
    # The processor's own prefetcher loses track of these among so many scattered accesses.
    prefetch_items(storage.starts, width, cursor)
    if cursor.order != NULL:
        prefetch(cursor.order + min(cursor.position + 8 * BURST, cursor.count - 1))
        for far in range(BURST // 2, 3 * BURST // 2 if cursor.position & (BURST - 1) == 0 else 0):
            if locate(rows, storage, upcoming(cursor, far), &row):
                prefetch(row.values)
                prefetch(row.indices)
    if rows.dim > CACHED_COLUMNS and locate(rows, storage, upcoming(cursor, lead), &row):
        # A short row is covered by a whole group, which must lie within the matrix.
        g.coming.columns = <const void*>min(<size_t>row.indices, last_group)
        g.coming.column_count = max(row.count, <Py_ssize_t>CELL_GROUP)
        g.coming.column_count = min(g.coming.column_count, <Py_ssize_t>MOST_PREFETCHED)
    if locate(rows, storage, upcoming(cursor, 3 + 3 * lead), &row):
        g.coming.values, g.coming.indices = row.values, row.indices
        g.coming.entry_count = min(row.count, <Py_ssize_t>MOST_PREFETCHED)
