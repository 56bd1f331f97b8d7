# What kernels check on entry. None of it touches a Python object unless it fails.

from cpython.exc cimport PyErr_SetString

from colorquant.kernels.shared cimport MAX_COLORS, NEIGHBORS, Centers, Space


cdef inline int require(bint holds, const char* message) except -1:
    if not holds:
        PyErr_SetString(ValueError, message)
        return -1
    return 0


cdef inline bint has_shape(const Py_ssize_t* shape, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil:
    return shape[0] == rows and shape[1] == columns


cdef inline bint same_shape(const Py_ssize_t* shape, const Py_ssize_t* other) noexcept nogil:
    return has_shape(shape, other[0], other[1])


cdef inline bint has_planes(
    const Py_ssize_t* shape, Py_ssize_t planes, Py_ssize_t rows, Py_ssize_t columns
) noexcept nogil:
    return shape[0] == planes and shape[1] == rows and shape[2] == columns


cdef inline bint has_pixels(const Py_ssize_t* shape) noexcept nogil:
    return shape[0] > 0 and shape[1] > 0


cdef inline bint is_palette(const Py_ssize_t* shape) noexcept nogil:
    """Whether it is the shape of 1 to 256 points of four coordinates."""
    return 1 <= shape[0] <= MAX_COLORS and shape[1] == 4


cdef inline bint is_contiguous(Py_ssize_t length, Py_ssize_t stride, Py_ssize_t item_size) noexcept nogil:
    """Along one axis. A single item may have any stride."""
    return length == 1 or stride == item_size


cdef inline bint is_power_of_two(Py_ssize_t value) noexcept nogil:
    return value > 0 and value & (value - 1) == 0


cdef inline bint are_apart(const void* first, size_t first_size, const void* second, size_t second_size) noexcept nogil:
    return <size_t>first + first_size <= <size_t>second or <size_t>second + second_size <= <size_t>first


cdef inline bint bytes_below(const unsigned char* values, Py_ssize_t count, Py_ssize_t limit) noexcept nogil:
    """The loop has no early exit, so that it vectorizes."""
    cdef unsigned char largest = 0
    cdef Py_ssize_t i
    if limit > 255:
        return True
    for i in range(count):
        largest = max(largest, values[i])
    return largest < limit


cdef inline bint labels_below(const unsigned char[::1] labels, Py_ssize_t limit) noexcept:
    return labels.shape[0] == 0 or bytes_below(&labels[0], labels.shape[0], limit)


cdef inline bint indices_below(const unsigned char[:, ::1] indices, Py_ssize_t limit) noexcept:
    """For a picture that is known not to be empty."""
    return bytes_below(&indices[0, 0], indices.shape[0] * indices.shape[1], limit)


cdef inline Space* checked_space(const float[::1] space) except NULL:
    require(space.shape[0] * sizeof(float) == sizeof(Space), "space is not the table of a color space")
    return <Space*>&space[0]


cdef inline Centers* checked_tables(const float[:, ::1] tables) except NULL:
    """The two search tables: for opaque pixels, and for the rest."""
    cdef Centers* pair
    cdef int i
    require(has_shape(tables.shape, 2, sizeof(Centers) // sizeof(float)), "tables must be 2 x TABLE_FLOATS")
    pair = <Centers*>&tables[0, 0]
    for i in range(2):
        require(
            1 <= pair[i].count <= MAX_COLORS and pair[i].width == NEIGHBORS, "tables must come from index_centers"
        )
    return pair


cdef inline int palette_size(const Centers* pair) noexcept nogil:
    """One more than the largest entry that the two search tables can give."""
    cdef unsigned char largest = 0
    cdef int table, i
    for table in range(2):
        for i in range(pair[table].count):
            largest = max(largest, pair[table].entry[i])
    return largest + 1
