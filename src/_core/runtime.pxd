cdef extern from *:
    """
    /* Without the asm, GCC takes a function that only prefetches for pure, and drops its calls. */
    #define SCO_PREFETCH(at) do { __builtin_prefetch(at); __asm__ volatile(""); } while (0)
    """
    void prefetch "SCO_PREFETCH"(const void* address) noexcept nogil

# The argument of each kernel family's T_for().
cdef int instruction_set() noexcept nogil

# Threads worth starting for a parallel region that touches this many elements.
cdef int threads_for(double elements) noexcept nogil

# Raises KeyboardInterrupt after Ctrl-C. Takes the GIL: call it every few milliseconds, outside
# prange, with all state consistent.
cdef int check_interrupt() except -1 nogil


cdef inline Py_ssize_t pieces(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """How many pieces of this size cover the count."""
    return (count + size - 1) // size
