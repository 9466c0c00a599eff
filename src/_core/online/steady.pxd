from sco._core.online.feeds cimport Cursor, Scores
from sco._core.online.pace cimport Progress, Settings
from sco._core.online.scaled cimport Scaled


# What a pass holds beyond its feed and iterate. `steps` starts at the coming round.
cdef struct Course:
    const Settings* settings
    Progress* past
    const double* weights
    const double* steps


# Plays from the cursor towards `stop`, and gives the position of the first round it left alone.
cdef Py_ssize_t play_steadily(
    Course course, Scaled iterate, Scores feed, Cursor cursor, Py_ssize_t stop
) noexcept nogil
