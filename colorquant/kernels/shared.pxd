# Inline steps that several kernels share. Constants are cast, because a bare literal is a C double.

# Loops vectorize only once their steps are inlined and their constant flags folded. clang declines for long steps.
cdef extern from *:
    """
    #ifdef __clang__
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    """

cdef enum:
    NEIGHBORS = 16
    BLOCK = 256  # pixels converted at a time
    BLOCK_FLOATS = 4 * BLOCK
    OPAQUE = 255
    MAX_COLORS = 256
    PALETTE_FLOATS = 4 * MAX_COLORS
    TABLE_PAIR_ENTRIES = 2 * MAX_COLORS
    GUESSES = 65536  # the cells of `guess_cell`
    INT_LIMIT = 0x7FFFFFFF

cdef union Bits:
    float real
    int whole

# The layout of a color space's table.
cdef struct Space:
    float decode[256]
    float mix[3][3]
    float bias
    float cube_root
    float axes[3][3]
    float origin[3]
    float transparent[4]

# Up to 256 centers, planar, each with its nearest fellows, so that a good guess needs few comparisons.
cdef struct Centers:
    float plane[4][MAX_COLORS]
    float near[MAX_COLORS][4][NEIGHBORS]
    float reach[MAX_COLORS]
    unsigned char near_id[MAX_COLORS][NEIGHBORS]
    unsigned char entry[MAX_COLORS]
    int count
    int width


cdef inline int float_bits(float value) noexcept nogil:
    """Floats that are not negative sort like their bits, and an integer minimum vectorizes."""
    cdef Bits bits
    bits.real = value
    return bits.whole


cdef inline float bits_float(int value) noexcept nogil:
    cdef Bits bits
    bits.whole = value
    return bits.real


cdef inline float cube_root(float value) noexcept nogil:
    """Newton's method on the inverse root: no division and no libm, so it is the same everywhere."""
    cdef float third = value * <float>(1.0 / 3.0)
    cdef float root = bits_float(0x54A21D2A - <int>(<float>float_bits(value) * <float>(1.0 / 3.0)))
    root = root * (<float>(4.0 / 3.0) - third * root * (root * root))
    root = root * (<float>(4.0 / 3.0) - third * root * (root * root))
    root = root * (<float>(4.0 / 3.0) - third * root * (root * root))
    return value * root * root


cdef inline void convert_block(
    const Space* space, const unsigned int* pixels, int count, float* out, Py_ssize_t stride
) noexcept nogil:
    """Write the four coordinates of up to BLOCK pixels to planes that lie `stride` apart."""
    cdef float rgb[3][BLOCK]
    cdef float cone[3][BLOCK]
    cdef float first, second, third, offset, transparent, alpha
    cdef unsigned int common = 0xFFFFFFFFU
    cdef int x, c
    for x in range(count):
        rgb[0][x] = space.decode[pixels[x] & 255]
        rgb[1][x] = space.decode[(pixels[x] >> 8) & 255]
        rgb[2][x] = space.decode[(pixels[x] >> 16) & 255]
        common &= pixels[x]
    for c in range(3):
        first, second, third, offset = space.mix[c][0], space.mix[c][1], space.mix[c][2], space.bias
        for x in range(count):
            cone[c][x] = first * rgb[0][x] + second * rgb[1][x] + third * rgb[2][x] + offset
        if space.cube_root:
            for x in range(count):
                cone[c][x] = cube_root(cone[c][x])
    for c in range(3):
        first, second, third, offset = space.axes[c][0], space.axes[c][1], space.axes[c][2], space.origin[c]
        for x in range(count):
            out[c * stride + x] = first * cone[0][x] + second * cone[1][x] + third * cone[2][x] - offset
    for x in range(count):
        out[3 * stride + x] = 0
    if common >> 24 != OPAQUE:
        for c in range(4):
            transparent = space.transparent[c]
            for x in range(count):
                alpha = <float><int>(pixels[x] >> 24) / <float>255
                out[c * stride + x] = alpha * out[c * stride + x] + (<float>1 - alpha) * transparent


cdef inline void convert_row(
    const Space* space, const unsigned int* pixels, Py_ssize_t count, float* out, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t start = 0
    while start < count:
        convert_block(space, pixels + start, min(<Py_ssize_t>BLOCK, count - start), out + start, stride)
        start += BLOCK


cdef inline int gap_bits(
    const float* plane, int stride, int i, float p0, float p1, float p2, float p3
) noexcept nogil:
    cdef float d0 = plane[i] - p0
    cdef float d1 = plane[stride + i] - p1
    cdef float d2 = plane[2 * stride + i] - p2
    cdef float d3 = plane[3 * stride + i] - p3
    return float_bits((d0 * d0 + d1 * d1) + (d2 * d2 + d3 * d3))


cdef inline int nearest_neighbor(
    const Centers* centers, int guess, float p0, float p1, float p2, float p3
) noexcept nogil:
    """Search around `guess`. Returns the squared distance's bits, with the neighbor's slot in the low four."""
    cdef const float* plane = &centers.near[guess][0][0]
    cdef int best = INT_LIMIT
    cdef int slot
    # `width` is always NEIGHBORS, but compilers unroll a constant count instead of vectorizing it.
    for slot in range(centers.width & -NEIGHBORS):
        best = min(best, (gap_bits(plane, NEIGHBORS, slot, p0, p1, p2, p3) & -NEIGHBORS) | slot)
    return best


cdef inline int nearest_of_all(const Centers* centers, float p0, float p1, float p2, float p3) noexcept nogil:
    cdef int gaps[MAX_COLORS]
    cdef int least = INT_LIMIT
    cdef int best = 255
    cdef int padded = (centers.count + 7) & -8
    cdef int i
    for i in range(padded):
        gaps[i] = gap_bits(&centers.plane[0][0], MAX_COLORS, i, p0, p1, p2, p3)
        least = min(least, gaps[i])
    for i in range(padded):
        best = min(best, i | ((least - gaps[i]) >> 31 & 255))
    return min(best, centers.count - 1)  # the padding is nearest to a point that is absurdly far out


cdef inline int nearest(
    const Centers* centers, unsigned char* guess, float p0, float p1, float p2, float p3
) noexcept nogil:
    """The nearest center. Within its `reach`, no center outside the guess's neighbors can be nearer.

    The guess is only rewritten when it fails, so that a search need not wait for the one before it.
    """
    cdef int start = guess[0]
    cdef int best = centers.near_id[start][nearest_neighbor(centers, start, p0, p1, p2, p3) & (NEIGHBORS - 1)]
    cdef int found
    if bits_float(gap_bits(&centers.near[start][0][0], NEIGHBORS, 0, p0, p1, p2, p3)) <= centers.reach[start]:
        return best
    found = nearest_neighbor(centers, best, p0, p1, p2, p3) if best != start else 1
    if found & (NEIGHBORS - 1) or bits_float(found) > centers.reach[best]:
        best = nearest_of_all(centers, p0, p1, p2, p3)
    guess[0] = best
    return best


cdef inline float luma(unsigned int color) noexcept nogil:
    """A quick lightness from 0 to 255, over mid-gray, for judging how busy a neighborhood is."""
    cdef int opaque = 5 * (color & 255) + 9 * ((color >> 8) & 255) + 2 * ((color >> 16) & 255) - 2048
    return <float>(opaque * <int>(color >> 24)) * <float>(1.0 / (16 * 255)) + <float>128


cdef inline unsigned int scatter(unsigned int key) noexcept nogil:
    """Fibonacci hashing: use the high bits."""
    return key * 0x9E3779B1U


cdef inline unsigned int guess_cell(unsigned int color) noexcept nogil:
    """Where to keep the guess for colors like this one. Odd if it is translucent."""
    return scatter(color & 0xF8F8F8F8U) >> 17 << 1 | (color >> 24 != OPAQUE)


cdef inline int length_extra_bits(int code) noexcept nogil:
    """Those that follow one of deflate's 29 codes for the length of a copy (RFC 1951, section 3.2.5)."""
    return (code - 4) >> 2 if 8 <= code < 28 else 0


cdef inline int distance_extra_bits(int code) noexcept nogil:
    return max((code >> 1) - 1, 0)


cdef inline int length_order(int place) noexcept nogil:
    """The order in which a dynamic block lists the codes for its code lengths (section 3.2.7)."""
    if place < 4:
        return (16 + place) % 19
    return 8 - ((place - 3) >> 1) if place & 1 else 6 + (place >> 1)


cdef inline int fixed_length(int symbol) noexcept nogil:
    """Of a code in a fixed block (section 3.2.6). The distances follow the 288 literals and lengths."""
    return 5 if symbol >= 288 else 9 if 144 <= symbol < 256 else 7 if 256 <= symbol < 280 else 8
