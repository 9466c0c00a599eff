"""Which instruction set and how many threads the core uses."""

import os
import platform
import threading

from cpython.exc cimport PyErr_CheckSignals


cdef extern from "simd/dispatch.h":
    int sco_widest_instruction_set()

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define SCO_OPENMP 1
    #else
    #define omp_get_max_threads() 1
    #define SCO_OPENMP 0
    #endif
    """
    bint SCO_OPENMP
    int omp_get_max_threads() nogil

# Below this, waking a thread costs more than it saves, above all on a busy machine.
cdef double ELEMENTS_PER_THREAD = 1 << 17

cdef int chosen = sco_widest_instruction_set()
cdef bint forked = False
cdef object of_thread = threading.local()

HAS_OPENMP = SCO_OPENMP
INSTRUCTION_SETS = (
    "neon" if platform.machine().lower() in ("arm64", "aarch64") else "baseline", "avx2", "avx512"
)[:chosen + 1]


cdef int instruction_set() noexcept nogil:
    return chosen


cdef int threads_for(double elements) noexcept nogil:
    if forked or elements < 2 * ELEMENTS_PER_THREAD:
        return 1
    return <int>min(<double>omp_get_max_threads(), elements / ELEMENTS_PER_THREAD)


cdef int check_interrupt() except -1 nogil:
    with gil:
        stop = of_thread.__dict__.get("stop")
        if stop is not None and stop.is_set():
            raise KeyboardInterrupt
        return PyErr_CheckSignals()


def stop_when(event):
    """Once the event is set, this thread's work ends as the main thread's does after Ctrl-C."""
    of_thread.stop = event


def current_instruction_set():
    return INSTRUCTION_SETS[chosen]


def use_instruction_set(str name):
    global chosen
    if name != "baseline" and name not in INSTRUCTION_SETS:
        raise ValueError(
            f"SCO_SIMD={name!r} is not an instruction set of this processor; "
            f"choose from {', '.join(INSTRUCTION_SETS)}"
        )
    chosen = 0 if name == "baseline" else INSTRUCTION_SETS.index(name)


def max_threads():
    return 1 if forked else omp_get_max_threads()


def _stay_on_one_thread():
    # libgomp's pool does not survive fork: the child's next parallel region would hang.
    global forked
    forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stay_on_one_thread)
use_instruction_set(os.environ.get("SCO_SIMD") or INSTRUCTION_SETS[chosen])
