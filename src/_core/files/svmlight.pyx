"""Lines of the form `label [qid:n] index:value ... [# comment]`, parsed without the GIL."""

import numpy as np

cimport numpy as cnp
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport NAN, isfinite
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memchr, strncmp

from sco._core.arrays cimport writable, writable_doubles
from sco._core.files.decimals cimport PowersOfTen, append_digits, read_decimal, tabulate

cnp.import_array()

cdef enum:
    MAX_INDEX_DIGITS = 18

cdef enum Fault:
    NONE, LABEL, NO_LABEL, PAIR, INDEX, VALUE

REASONS = {
    LABEL: "is not a label, which is one finite number",
    NO_LABEL: "stands where the label should be",
    PAIR: "is not an index:value pair",
    INDEX: f"has an index of more than {MAX_INDEX_DIGITS} digits",
    VALUE: "does not have a finite number for its value",
}

cdef PowersOfTen powers
tabulate(&powers)


class Malformed(ValueError):
    """Its arguments are the number of lines before the fault, and what is wrong."""


cdef struct Parser:
    const char* text
    const char* end
    const char* token  # the one being read
    bint needs_labels
    uint64_t limit
    Py_ssize_t lines, rows, stored
    uint64_t dim
    double* labels
    int64_t* label_offsets
    int64_t* starts
    int64_t* indices
    double* values


cdef inline bint is_space(char c) noexcept nogil:
    return c == c' ' or c == c'\t'


cdef inline const char* skip_spaces(const char* p) noexcept nogil:
    while is_space(p[0]):
        p += 1
    return p


cdef inline bint ends_line(char c) noexcept nogil:
    return c == c'\n' or c == c'#'


cdef inline bint ends_token(const char* p) noexcept nogil:
    return p != NULL and (is_space(p[0]) or ends_line(p[0]))


cdef inline Fault read_label(Parser* parser) noexcept nogil:
    cdef double label
    cdef const char* p = read_decimal(&powers, parser.token, &label)
    parser.label_offsets[parser.rows] = parser.token - parser.text
    if p != NULL and p[0] == c':':
        parser.labels[parser.rows] = NAN
        return NO_LABEL if parser.needs_labels else NONE
    if not (ends_token(p) and isfinite(label)):
        return LABEL
    parser.labels[parser.rows] = label
    parser.token = skip_spaces(p)
    return NONE


cdef inline Fault read_pairs(Parser* parser) noexcept nogil:
    cdef const char* p = parser.token
    cdef const char* colon
    cdef uint64_t index = 0
    cdef double value
    if strncmp(p, "qid:", 4) == 0:
        p = append_digits(p + 4, &index)
        if p == parser.token + 4 or not ends_token(p):
            return PAIR
        p = skip_spaces(p)
    while not ends_line(p[0]):
        parser.token, index = p, 0
        colon = append_digits(p, &index)
        if colon == p or colon[0] != c':':
            return PAIR
        if colon - p > MAX_INDEX_DIGITS:
            return INDEX
        p = read_decimal(&powers, colon + 1, &value)
        if not (ends_token(p) and isfinite(value)):
            return VALUE
        if index < parser.limit:
            parser.indices[parser.stored], parser.values[parser.stored] = index, value
            parser.stored += 1
            parser.dim = max(parser.dim, index + 1)
        p = skip_spaces(p)
    parser.token = p
    return NONE


cdef Fault read_lines(Parser* parser) noexcept nogil:
    cdef Fault fault
    cdef const char* p = parser.text
    parser.starts[0] = 0
    while p < parser.end:
        parser.token = skip_spaces(p)
        if not ends_line(parser.token[0]):
            fault = read_label(parser)
            if fault == NONE:
                fault = read_pairs(parser)
            if fault != NONE:
                return fault
            parser.rows += 1
            parser.starts[parser.rows] = parser.stored
        p = <const char*>memchr(parser.token, c'\n', parser.end - parser.token) + 1
        parser.lines += 1
    return NONE


cdef Py_ssize_t count(const char* text, Py_ssize_t size, char sign) noexcept nogil:
    cdef Py_ssize_t k, total = 0
    cdef unsigned char found
    # A sum in one byte is vectorised a byte to a lane.
    while size > 0:
        found = 0
        for k in range(min(size, 240)):
            found += text[k] == sign
        total += found
        text += min(size, 240)
        size -= 240
    return total


cdef str token_at(const char* p, const char* end):
    cdef Py_ssize_t length = 0
    while p + length < end and length < 60 and not ends_token(p + length):
        length += 1
    return p[:length].decode("utf-8", "replace")


cdef class Parsed:
    """Whole lines of text as CSR arrays and labels. Indices from `limit` up are left out."""

    cdef readonly object labels, starts, indices, values
    cdef readonly Py_ssize_t lines, dim
    cdef object label_offsets
    cdef str text

    def __cinit__(self, str text not None, uint64_t limit, bint needs_labels):
        cdef Parser parser
        cdef Py_ssize_t size
        cdef Fault fault
        # Every scan stops at a line end, so the last one keeps them all inside the text.
        self.text = text if text.endswith("\n") else text + "\n"
        parser.text = PyUnicode_AsUTF8AndSize(self.text, &size)
        parser.end = parser.text + size
        parser.limit, parser.needs_labels = limit, needs_labels
        parser.lines = parser.rows = parser.stored = parser.dim = 0
        cdef Py_ssize_t rows, pairs
        with nogil:
            rows, pairs = count(parser.text, size, c'\n'), count(parser.text, size, c':')
        labels, values = np.empty(rows), np.empty(pairs)
        offsets, starts = np.empty(rows, np.int64), np.empty(rows + 1, np.int64)
        indices = np.empty(pairs, np.int64)
        parser.labels = writable_doubles(labels, rows)
        parser.values = writable_doubles(values, pairs)
        parser.label_offsets = <int64_t*>writable(offsets, cnp.NPY_INT64, rows)
        parser.starts = <int64_t*>writable(starts, cnp.NPY_INT64, rows + 1)
        parser.indices = <int64_t*>writable(indices, cnp.NPY_INT64, pairs)
        with nogil:
            fault = read_lines(&parser)
        if fault != NONE:
            token = token_at(parser.token, parser.end)
            raise Malformed(parser.lines, f"{token!r} {REASONS[fault]}")
        self.labels, self.label_offsets = labels[:parser.rows], offsets[:parser.rows]
        self.starts = starts[:parser.rows + 1]
        self.indices, self.values = indices[:parser.stored], values[:parser.stored]
        self.lines, self.dim = parser.lines, parser.dim

    def spelling(self, Py_ssize_t row):
        """The label of a row as it was written."""
        cdef Py_ssize_t size, offset = self.label_offsets[row]
        cdef const char* text = PyUnicode_AsUTF8AndSize(self.text, &size)
        return token_at(text + offset, text + size)
