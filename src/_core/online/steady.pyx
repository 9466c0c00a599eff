"""Runs of uneventful rounds, for the commonest pair: `Scores` and a greedy `Scaled`.

These are the rounds of `loop.play`, from the same parts and to the same bits, but with no call
between the parts and with the next dense row measured during the step. A round that needs a
record, an error or a closer look is left to `loop.play`.
"""

from sco._core.online.feeds cimport (
    dense_ahead, evaluate_score, look_ahead, prefetch_items, upcoming,
)
from sco._core.online.iterate cimport Gradient, Move, in_range, multiply, play, set_products
from sco._core.online.kernels cimport Products
from sco._core.online.pace cimport (
    Round, average_share, book, choose_step, euclidean_gradient, is_sound, open_round,
)
from sco._core.online.scaled cimport add_row, amount_for, next_scale, settle_step
from sco._core.parts.losses cimport accepts
from sco._core.rows cimport locate

cdef enum:
    SHORT_ROW = 256  # on which a step of length 0 costs less than a mispredicted branch


# The loop is compiled once for each way of finding rows.
cdef struct Dense:
    const char* first
    Py_ssize_t size

cdef struct Sparse:
    Py_ssize_t dim

ctypedef fused Walk:
    Dense
    Sparse


# And once more for each without weights or a watch on divergence, which frees its registers.
cdef struct Plain:
    double weight

cdef struct Watched:
    const double* weights

ctypedef fused Care:
    Plain
    Watched


cdef Py_ssize_t play_steadily(
    Course course, Scaled iterate, Scores feed, Cursor cursor, Py_ssize_t stop
) noexcept nogil:
    cdef const char* first = <const char*>feed.rows.borrowed.values
    cdef Dense dense = Dense(first, feed.row_bytes)
    cdef Watched watched = Watched(course.weights)
    if course.weights != NULL or course.settings.watches_loss or course.settings.watches_swing:
        if feed.rows.sparse:
            return walk_rows(Sparse(feed.dim), watched, course, iterate, feed, cursor, stop)
        return walk_rows(dense, watched, course, iterate, feed, cursor, stop)
    if feed.rows.sparse:
        return walk_rows(Sparse(feed.dim), Plain(1), course, iterate, feed, cursor, stop)
    return walk_rows(dense, Plain(1), course, iterate, feed, cursor, stop)


cdef inline Py_ssize_t walk_rows(
    Walk walk, Care care, Course course, Scaled iterate, Scores feed, Cursor cursor, Py_ssize_t stop
) noexcept nogil:
    cdef Settings known = course.settings[0]
    cdef const Settings* settings = &known
    cdef Progress* past = course.past
    cdef Py_ssize_t position, start = cursor.position, i = upcoming(&cursor, 0)
    cdef double scale, amount, weight = 1
    cdef const char* following
    cdef Products products
    cdef Gradient g
    cdef Round this
    cdef Move move
    g.label, move.carry = 0, 1
    known.lazy = known.diagonal = False
    if Care is Plain:
        known.watches_loss = known.watches_swing = False
        weight = care.weight
    if Walk is Dense:
        locate(feed.rows, feed.rows.storage, i, &g.row)
        g.row.indices, g.ahead = NULL, g.row.values
        products = multiply(iterate, &g)

    for position in range(start, stop):
        cursor.position = position
        if Walk is Sparse:
            if not (
                locate(feed.rows, feed.rows.storage, i, &g.row)
                and g.row.kernels.ordered(g.row.indices, g.row.count, walk.dim, g.row.wide)
            ):
                return position
            look_ahead(feed.rows, &cursor, &g)
            products = multiply(iterate, &g)
        set_products(iterate, &g, products)
        if feed.labelled:
            g.label = feed.labels[i]
            if Walk is Sparse or cursor.order != NULL:
                prefetch_items(feed.labels, sizeof(double), &cursor)
            if not accepts(feed.loss, g.label):
                return position
        if Care is Watched:
            if care.weights != NULL:
                weight = care.weights[i]
                prefetch_items(care.weights, sizeof(double), &cursor)
        evaluate_score(feed, past.intercept, &g)

        open_round(
            &this, settings, &iterate.sums, &g, weight, 0,
            euclidean_gradient(settings, &iterate.sums, &g),
        )
        choose_step(&this, settings, past, &iterate.sums, course.steps, position - start)
        move.step, move.l2 = this.step, weight * settings.l2
        scale = next_scale(iterate, &move)
        if not (
            g.squares <= feed.safe_squares
            and in_range(scale)
            and is_sound(&this, settings, past, &iterate.sums, &g)
        ):
            return position

        move.share = average_share(settings, past.rounds + 1)
        move.shares = past.shares + move.share
        play(iterate, &move)
        book(&this, settings, past, &iterate.sums, &g, &move)
        amount, i = amount_for(&g, weight, move.step, scale), upcoming(&cursor, 1)
        if Walk is Sparse:
            if g.slope != 0:
                add_row(iterate, &g.row, amount)
        else:
            following = walk.first + i * walk.size
            g.ahead = dense_ahead(feed, &cursor, True)
            if g.row.count <= SHORT_ROW or g.slope != 0:
                products = iterate.kernels.move_and_measure(
                    iterate.values, iterate.totals, amount, -iterate.sums.played * amount,
                    g.row.values, g.row.count, g.row.single, following, g.ahead,
                )
                g.row.values = following
            else:
                g.row.values = following
                products = multiply(iterate, &g)
        if settle_step(iterate, &g, &move, scale, amount):
            return position + 1
    return stop
