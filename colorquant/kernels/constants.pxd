# Sizes and codes of single kernels. They are here because only an enum is a constant to the C compiler,
# and pure-Python mode cannot declare one.

# dbs
cdef enum:
    BORDER = 8  # of a field, on every side
    FILTER_SIDE = 2 * BORDER
    FILTER_AREA = FILTER_SIDE * FILTER_SIDE
    FILTER_FLOATS = 4 * FILTER_AREA  # a filter for each channel
    BLUR_TAPS = 8  # from the middle out
    SPAN = 512  # pixels of a row that are blurred at a time
    PADDED_SPAN = SPAN + 2 * BORDER

# dct and huffman
cdef enum:
    JPEG_TABLES = 2  # in one scan
    RAW_BITS = 512  # the symbol of a token that has no code
    JPEG_SYMBOLS = 1024

# deflate_blocks, huffman, lz77_parse and lz77_rdo, from RFC 1951
cdef enum:
    WINDOW = 32768  # how far back a copy can reach
    STORED_BLOCK = 0
    FIXED_BLOCK = 1
    DYNAMIC_BLOCK = 2
    END_OF_BLOCK = 256
    LITERAL_CODES = 288  # with the lengths of copies
    DISTANCE_CODES = 32
    ALL_CODES = LITERAL_CODES + DISTANCE_CODES
    HEADER_CODES = 19  # the alphabet in which a dynamic block gives its code lengths
    REPEAT_LAST = 16
    FEW_ZEROS = 17
    MANY_ZEROS = 18
    HUFFMAN_ENTRIES = 32768  # a code has at most 15 bits

# diffusion
cdef enum:
    DIFFUSION_TAPS = 6
    MIXTURE_SIZE = 16  # the most entries in a mixture
    PROJECT_STEPS = 64
    RECIPE_SIZE = 8  # the most entries that ordered dithering remembers of a mixture
    RECIPE_BITS = 14  # of the slot in which it does

# diffusion's blue noise
cdef enum:
    NOISE_SIDE = 64
    NOISE_AREA = NOISE_SIDE * NOISE_SIDE
    NOISE_REACH = 6
    TAKEN = 0x20000000  # more than any crowding

# histogram
cdef enum:
    CELLS = 16384  # 16×16×16 colors in 4 ranges of alpha, of which the last is 255 alone
    CELLS_AND_RUNS = CELLS + 1  # whole runs get a cell of their own
    AMOUNTS = 3  # for each color: pixels, weighted pixels, and pixels on a slope
    MOST_SLOTS = 0x40000000

# importance
cdef enum:
    TEXTURE_REACH = 5  # one pixel for the detail, two for its sum and two for the least of those
    TEXTURE_ROWS = 16

# lloyd
cdef enum:
    SORT_COLUMNS = 32
    # The columns of a cluster's shape
    MASS = 0
    SCATTER = 1
    MEAN = 2
    AXIS = 6
    SHAPE_FLOATS = 10

# lzw
cdef enum:
    MAX_CODE_BITS = 12
    MAX_CODES = 4096  # and so no string is longer
    NEAR_ROOTS = 6  # entries near to a pixel that a string may start with
    MAX_ROOTS = NEAR_ROOTS + 2  # and the wanted one, and `keep`
    REVIEW_BYTES = 256  # between two judgments of a full dictionary

# nearest
cdef enum:
    EUCLIDEAN = 0
    MANHATTAN = 1
    COSINE = 2
    KNOWN_COLORS = 65536
    FEW = 48  # up to this many entries, comparing a whole block with each beats searching pixel by pixel

# png_filters
cdef enum:
    NONE = 0
    SUB = 1
    UP = 2
    AVERAGE = 3
    PAETH = 4
    SMALLEST = 5  # not PNG's: these two pick one of the others, row by row
    FEWEST_PAIRS = 6
    MAX_STEP = 8  # bytes a pixel

# ssim
cdef enum:
    TILE = 512  # the widest tile, and the distance between the rows of each buffer
    RADIUS = 4  # of the blur
    PADDED_TILE = TILE + 2 * RADIUS
    THREE_ROWS = 3 * TILE
    FOUR_ROWS = 4 * TILE
    SIX_ROWS = 6 * TILE
    OPSIN_FLOATS = 24
