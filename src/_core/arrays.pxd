# Checked pointers into NumPy arrays. Unlike memoryviews they cost nanoseconds a call and add no
# code to a module. A module that uses them calls cnp.import_array(), and keeps the array alive.

cimport numpy as cnp
from libc.string cimport memcmp


cdef inline const void* elements(object array, int kind, Py_ssize_t size) except NULL:
    if not (
        cnp.PyArray_Check(array)
        and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(<cnp.ndarray>array), kind)
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>array)
    ):
        raise TypeError(f"expected a C-contiguous {cnp.PyArray_DescrFromType(kind)} array")
    if cnp.PyArray_SIZE(<cnp.ndarray>array) != size:
        raise ValueError(f"expected {size} elements, got {array.size}")
    return cnp.PyArray_DATA(<cnp.ndarray>array)


cdef inline void* writable(object array, int kind, Py_ssize_t size) except NULL:
    cdef const void* data = elements(array, kind, size)
    if not cnp.PyArray_ISWRITEABLE(<cnp.ndarray>array):
        raise ValueError("expected a writable array")
    return <void*>data


cdef inline const double* doubles(object array, Py_ssize_t size) except NULL:
    return <const double*>elements(array, cnp.NPY_FLOAT64, size)


cdef inline const double* optional_doubles(object array, Py_ssize_t size) except? NULL:
    if array is None:
        return NULL
    return doubles(array, size)


cdef inline double* writable_doubles(object array, Py_ssize_t size) except NULL:
    return <double*>writable(array, cnp.NPY_FLOAT64, size)


cdef inline bint is_single(object array) noexcept:
    return cnp.PyArray_Check(array) and cnp.PyArray_TYPE(<cnp.ndarray>array) == cnp.NPY_FLOAT32


cdef inline int real_kind(bint single) noexcept:
    return cnp.NPY_FLOAT32 if single else cnp.NPY_FLOAT64


cdef inline double real_at(const void* data, Py_ssize_t i, bint single) noexcept nogil:
    return (<const float*>data)[i] if single else (<const double*>data)[i]


cdef inline const void* real_offset(const void* data, Py_ssize_t i, bint single) noexcept nogil:
    return <const char*>data + i * (4 if single else 8)


cdef inline bint all_zero(const void* data, Py_ssize_t size) noexcept nogil:
    """Whether all `size` bytes, at least one, are 0. It stops at the first that is not."""
    return not (<const char*>data)[0] and not memcmp(data, <const char*>data + 1, size - 1)


cdef inline object aligned_zeros(Py_ssize_t size, object dtype, size_t page_offset):
    """Zeros that start this many bytes, a multiple of a cache line, into a page of 4096."""
    cdef cnp.dtype kind = cnp.dtype(dtype)
    cdef cnp.npy_intp padded = size + 4096 // kind.itemsize
    cdef cnp.ndarray room = cnp.PyArray_ZEROS(1, &padded, kind.type_num, False)
    cdef size_t first = (page_offset - <size_t>cnp.PyArray_DATA(room)) % 4096 // kind.itemsize
    return room[first:first + size]
