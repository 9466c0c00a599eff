"""Masks from a counter-based generator: word j of example i is a function of (seed, i, j)."""

import numpy as np

cimport cython
cimport numpy as cnp
from cython.parallel cimport prange

from sco._core.arrays cimport aligned_zeros, elements, writable
from sco._core.runtime cimport check_interrupt, instruction_set, pieces, threads_for

cnp.import_array()

cdef extern from *:
    int lowest_bit "__builtin_ctzll"(unsigned long long word) nogil
    int bits_set "__builtin_popcountll"(unsigned long long word) nogil

cdef uint64_t ALL = ~(<uint64_t>0)
# Moves the counter to the stream for p's next binary digit: the fraction of √3, made odd.
cdef uint64_t NEXT_DIGIT = 0xBB67AE8584CAA73B
# Tiles times rows between two checks for Ctrl-C.
cdef double ROUND_TILES = 1 << 15


cdef inline uint64_t bernoulli(
    uint64_t key, uint64_t j, double p, uint64_t undecided
) noexcept nogil:
    """Draws the bits in `undecided`, exactly: each takes p's digit at its first heads."""
    cdef uint64_t heads, result = 0
    if p == 1:
        return undecided
    while undecided and p > 0:
        heads = random_word(key, j) & undecided
        undecided ^= heads
        key += NEXT_DIGIT
        p *= 2
        if p >= 1:
            p -= 1
            result |= heads
    return result


cdef inline uint64_t inside(Py_ssize_t count) noexcept nogil:
    """The bits of the last word that lie below count."""
    return ALL >> (-count & 63)


@cython.final
cdef class Masks:
    """The masks of the given rows, a range or an int64 array, of the sequence that a seed fixes."""

    def __cinit__(self, uint64_t seed, rows, Py_ssize_t dim, double p):
        self.n, self.dim, self.p = len(rows), dim, p
        self.seed = random_word(seed, 0)
        self.kernels = MaskKernels_for(instruction_set())
        if isinstance(rows, range):
            self.first = rows.start
        else:
            self.chosen = <const int64_t*>elements(rows, cnp.NPY_INT64, self.n)
            self.owner = rows

    cdef uint64_t key(self, Py_ssize_t i) noexcept nogil:
        return random_word(self.seed, self.first + i if self.chosen == NULL else self.chosen[i])

    cdef void observed(
        self, uint64_t key, Py_ssize_t start, Py_ssize_t count, uint64_t* out
    ) noexcept nogil:
        cdef Py_ssize_t j, words = words_in(count)
        if self.p == 0.5:
            self.kernels.random_words(out, key, start >> 6, words)
        else:
            for j in range(words):
                out[j] = bernoulli(key, (start >> 6) + j, self.p, ALL)
        out[words - 1] &= inside(count)

    cdef void signs(
        self, uint64_t key, Py_ssize_t start, Py_ssize_t count, uint64_t* out
    ) noexcept nogil:
        self.kernels.random_words(out, key - NEXT_DIGIT, start >> 6, words_in(count))

    cdef bint find_unseen(self, Py_ssize_t start, Py_ssize_t count, uint64_t* out) noexcept nogil:
        cdef Py_ssize_t i, j, words = words_in(count)
        cdef int leading = min(self.n, <Py_ssize_t>LEADING_ROWS) if self.p == 0.5 else 0
        cdef uint64_t left = 0
        if not self.kernels.find_unseen(out, self.leading_keys, leading, start >> 6):
            return False
        out[words - 1] &= inside(count)
        for j in range(words):
            for i in range(leading, self.n if out[j] else 0):
                out[j] ^= bernoulli(self.key(i), (start >> 6) + j, self.p, out[j])
                if not out[j]:
                    break
            left |= out[j]
        return left != 0

    def unseen(self, Py_ssize_t limit):
        """The first `limit` coordinates that no row observes."""
        # Rounds start small, since a search for the first one often ends early.
        cdef Py_ssize_t size = TILE, start = 0, found = 0, count, tile, hits
        cdef double rows_per_word = min(<double>self.n, 8 / self.p)
        cdef Py_ssize_t largest = TILE * max(<Py_ssize_t>(ROUND_TILES / max(rows_per_word, 16)), 1)
        buffer = aligned_zeros(TILE_WORDS * pieces(min(self.dim, largest), TILE), np.uint64, 0)
        cdef uint64_t* out = <uint64_t*>writable(buffer, cnp.NPY_UINT64, buffer.size)
        for count in range(min(self.n, <Py_ssize_t>LEADING_ROWS)):
            self.leading_keys[count] = self.key(count)
        parts = []
        while start < self.dim and found < limit:
            count, hits = min(size, self.dim - start), 0
            for tile in prange(0, count, TILE, nogil=True, num_threads=threads_for(count / 4.0)):
                hits += self.find_unseen(start + tile, min(count - tile, TILE), out + tile // 64)
            if hits:
                parts.append(start + set_bits(out, words_in(count)))
                found += parts[len(parts) - 1].size
                buffer.fill(0)
            start, size = start + count, min(2 * size, largest)
            check_interrupt()
        return np.concatenate(parts)[:limit] if parts else np.empty(0, np.int64)

    def columns(self, coordinates):
        """Whether each row observes each of these coordinates, which are in order."""
        cdef Py_ssize_t i, k, count = len(coordinates)
        cdef const int64_t* j = <const int64_t*>elements(coordinates, cnp.NPY_INT64, count)
        result = np.empty((self.n, count), bool)
        cdef char* out = <char*>writable(result, cnp.NPY_BOOL, result.size)
        cdef uint64_t word = 0
        for i in range(self.n):
            for k in range(count):
                if k == 0 or j[k] >> 6 != j[k - 1] >> 6:
                    self.observed(self.key(i), j[k] & ~63, 64, &word)
                out[i * count + k] = word >> (j[k] & 63) & 1
        return result

    def words(self, bint signs=False):
        """Every row's observed bits, or sign bits, as an (n, ⌈dim/64⌉) array."""
        cdef Py_ssize_t i, start, count, width = words_in(self.dim)
        result = np.empty((self.n, width), np.uint64)
        cdef uint64_t* out = <uint64_t*>writable(result, cnp.NPY_UINT64, result.size)
        for i in range(self.n):
            for start in range(0, self.dim, TILE):
                count = min(<Py_ssize_t>TILE, self.dim - start)
                if signs:
                    self.signs(self.key(i), start, count, out + i * width + start // 64)
                else:
                    self.observed(self.key(i), start, count, out + i * width + start // 64)
        return result


cdef object set_bits(const uint64_t* words, Py_ssize_t count):
    cdef Py_ssize_t j, total = 0
    cdef uint64_t word
    for j in range(count):
        if words[j]:
            total += bits_set(words[j])
    positions = np.empty(total, np.int64)
    cdef int64_t* position = <int64_t*>writable(positions, cnp.NPY_INT64, total)
    for j in range(count):
        word = words[j]
        while word:
            position[0] = 64 * j + lowest_bit(word)
            position += 1
            word &= word - 1
    return positions
