# Decimal text to the nearest double, by the method of Eisel and Lemire: one wide product settles
# all but about one number in 500, and Python's own conversion takes the rest.

from cpython.conversion cimport PyOS_string_to_double
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy


cdef extern from * nogil:
    """
    #define sco_high_product(a, b) ((uint64_t)(((unsigned __int128)(a) * (b)) >> 64))
    """
    uint64_t high_product "sco_high_product"(uint64_t a, uint64_t b)
    int leading_zeros "__builtin_clzll"(uint64_t value)

cdef enum:
    MAX_POWER = 80  # of ten; within it no result is subnormal or infinite
    MAX_DIGITS = 19  # that always fit in 64 bits


# 10^q lies in [top, top + 1) · 2^shift, and the highest bit of top is set.
cdef struct PowersOfTen:
    uint64_t top[2 * MAX_POWER + 1]
    int shift[2 * MAX_POWER + 1]


cdef inline int tabulate(PowersOfTen* powers) except -1:
    cdef object ten = 10, one = 1
    for q in range(-MAX_POWER, MAX_POWER + 1):
        scaled = (ten ** max(q, 0) * (one << 512)) // ten ** max(-q, 0)
        excess = scaled.bit_length() - 64
        powers.top[q + MAX_POWER] = scaled >> excess
        powers.shift[q + MAX_POWER] = excess - 512
    return 0


cdef inline bint is_digit(char c) noexcept nogil:
    return <unsigned char>(c - c'0') < 10


cdef inline const char* append_digits(const char* p, uint64_t* number) noexcept nogil:
    cdef uint64_t total = number[0]
    while is_digit(p[0]):
        total = 10 * total + (p[0] - c'0')
        p += 1
    number[0] = total
    return p


cdef inline bint round_product(
    const PowersOfTen* powers, uint64_t digits, int64_t q, double* value
) noexcept nogil:
    """digits · 10^q, unless it is too near the midpoint of two doubles to tell."""
    cdef int spare = leading_zeros(digits)
    cdef uint64_t product = high_product(digits << spare, powers.top[q + MAX_POWER])
    cdef int dropped = 10 + <int>(product >> 63)
    cdef uint64_t half = <uint64_t>1 << (dropped - 1)
    cdef uint64_t rest = product & (2 * half - 1)
    # The true product is this one or the next.
    if rest - (half - 1) < 2:
        return False
    cdef uint64_t exponent = 1074 + 64 + powers.shift[q + MAX_POWER] + dropped - spare
    cdef uint64_t bits = (exponent << 52) + (product >> dropped) + (rest > half)
    memcpy(value, &bits, 8)
    return True


cdef inline double convert_slowly(const char* start) noexcept nogil:
    cdef char* end
    with gil:
        return PyOS_string_to_double(start, &end, NULL)


cdef inline const char* read_decimal(
    const PowersOfTen* powers, const char* p, double* value
) noexcept nogil:
    """Reads the number at p, in text that ends with NUL. Gives its end, or NULL for none."""
    cdef bint negative = p[0] == c'-'
    p += negative or p[0] == c'+'
    cdef const char* start = p
    cdef const char* mark
    cdef uint64_t digits = 0, written_power = 0
    cdef int64_t q = 0
    p = append_digits(p, &digits)
    cdef int64_t count = p - start
    if p[0] == c'.':
        mark = p + 1
        p = append_digits(mark, &digits)
        q = mark - p
        count -= q
    if count == 0:
        return NULL
    if count > MAX_DIGITS:
        mark = start
        while mark[0] == c'0' or mark[0] == c'.':
            count -= mark[0] == c'0'
            mark += 1
    cdef bint exact = count <= MAX_DIGITS
    cdef bint small
    if p[0] == c'e' or p[0] == c'E':
        small = p[1] == c'-'
        mark = p + 1 + (small or p[1] == c'+')
        p = append_digits(mark, &written_power)
        if p == mark:
            return NULL
        if p - mark > 9:
            exact = False
        else:
            q += -<int64_t>written_power if small else <int64_t>written_power
    if exact and digits == 0:
        value[0] = 0
    elif not (exact and -MAX_POWER <= q <= MAX_POWER and round_product(powers, digits, q, value)):
        value[0] = convert_slowly(start)
    value[0] *= 1 - 2 * <int>negative
    return p
