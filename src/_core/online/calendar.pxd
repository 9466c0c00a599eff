# Files coordinates by the level at which they fall due, in O(1) each. Levels from 0 to the horizon
# are cut into days, and a day is a chain of pages. It holds no pointer, so its bytes can be saved.

from libc.string cimport memset

from sco._core.runtime cimport prefetch

cdef enum:
    PAGE = 16  # the end of the page before it, then coordinates


# It takes the first page. Then come the ends of the days' chains (0 if empty), and their pages.
cdef struct Calendar:
    double horizon, days_per_level
    Py_ssize_t days, used, room


cdef inline Py_ssize_t most_days(Py_ssize_t dim) noexcept nogil:
    return PAGE * (4 + dim // (32 * PAGE))


cdef inline Py_ssize_t calendar_words(Py_ssize_t dim) noexcept nogil:
    """Room to file every coordinate, and most of them again."""
    return PAGE + (1 + PAGE) * most_days(dim) + 2 * dim


cdef inline Py_ssize_t* words(Calendar* calendar) noexcept nogil:
    return <Py_ssize_t*>calendar


cdef inline void clear(
    Calendar* calendar, Py_ssize_t dim, Py_ssize_t days, double horizon
) noexcept nogil:
    calendar.days, calendar.room = days, calendar_words(dim)
    calendar.used = PAGE + most_days(dim)
    calendar.horizon = horizon if horizon > 1e-290 else 0
    calendar.days_per_level = (days - 1) / horizon if calendar.horizon else 0
    memset(words(calendar) + PAGE, 0, days * sizeof(Py_ssize_t))


cdef inline Py_ssize_t day_of(const Calendar* calendar, double level) noexcept nogil:
    """For a level below the horizon."""
    return <Py_ssize_t>(level * calendar.days_per_level)


cdef inline bint file(Calendar* calendar, Py_ssize_t j, double level) noexcept nogil:
    """False if there is no room."""
    cdef Py_ssize_t* chain = words(calendar) + PAGE + day_of(calendar, level)
    cdef Py_ssize_t end = chain[0]
    if end & (PAGE - 1) == 0:
        if calendar.used + PAGE > calendar.room:
            return False
        words(calendar)[calendar.used] = end
        end = calendar.used + 1
        calendar.used += PAGE
        prefetch(words(calendar) + min(calendar.used + 8 * PAGE, calendar.room - 1))
    words(calendar)[end], chain[0] = j, end + 1
    return True


cdef inline Py_ssize_t last_end(Calendar* calendar, Py_ssize_t day) noexcept nogil:
    return words(calendar)[PAGE + day]


cdef inline Py_ssize_t page_start(Py_ssize_t end) noexcept nogil:
    return (end - 1) & ~(PAGE - 1)
