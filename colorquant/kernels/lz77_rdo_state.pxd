from colorquant.kernels.constants cimport WINDOW

cdef enum:
    SLOTS = WINDOW + 256  # a ring of the decided pixels that deflate can reach, and then the palette
    UNDECIDED = 256  # stands for an index in the ring, and has a color far from any other
    PALETTE_SHORTS = 4 * (UNDECIDED + 1)
    STRETCH = 64  # pixels decided at a time
    STRETCH_FLOATS = 4 * STRETCH
    LONG_HOLD = 12  # this many held pixels in a row need no search
    HOLD_LEAD = 4  # a stretch goes this far into them
    LOOSE_BUCKETS = 256  # of places, by one color
    EXACT_BUCKETS = 4096  # by four
    BUCKETS = LOOSE_BUCKETS + EXACT_BUCKETS

# Lanes: two new pixels, two runs, four copies from the rows above, and then copies from the buckets' places.
cdef enum:
    LITERAL_LANES = 2
    STILL_LANES = 4  # up to here, lanes stand still in the palette
    ABOVE_LANE = 4
    FIXED_LANES = 8
    LANE_GROUP = 16  # lanes come in whole vectors
    LANES = 256
    LANE_SHORTS = 4 * LANES  # a color for each

# The search works in 16 bits, so that a vector holds twice as many lanes. A miss is measured in sixteenths of the
# error that is worth one bit, so its square is a cost in 256ths of a bit.
cdef enum:
    UNIT = 8192  # of a color coordinate
    FAR = 20000  # the first coordinate of UNDECIDED
    BIT = 256
    MOST_BITS = 30  # for starting a lane
    MOST_CARRY = 77  # in 256ths of the last miss
    MOST_SCALED = 26800  # a gap times its scale. It leaves room for the carry, and ends a lane whatever that is
    MOST_MISS = 76  # a lane that misses by so much is dropped
    MOST_BEST = 8000
    DROPPED = 16383  # a cost that stays above any start after MOST_BEST is taken off

# For a new pixel, a run, a copy from above and any other copy.
cdef struct BitCosts:
    float literal
    float run
    float above
    float copy

# The shares of their errors that a pixel gets from its neighbors, and the most that it takes from the row above.
cdef struct Feedback:
    float left
    float above
    float diagonal
    float limit

# What a pixel asks for. A gap from `color` is cut off at `reach`, and `scale` / 256 turns it into a miss.
cdef struct Goal:
    short color[4]
    short scale
    short reach
    short alpha_scale
    short alpha_reach
    short carry
    int buckets[2]  # those that hold places where pixels like it were seen

# The last step of the best path that ends at a pixel.
cdef struct Node:
    unsigned short start
    unsigned short source
    unsigned short lane

cdef struct Row:
    const unsigned int* pixels
    const unsigned char* weights
    const unsigned char* nearest
    unsigned char* out
    const float* above  # weighted errors, four a pixel
    float* below
    Py_ssize_t width
    Py_ssize_t origin  # its position: positions count bytes of the PNG stream

cdef struct Search:
    # What each lane is
    short start_cost[LANES]
    short expiry[LANES]  # DROPPED for a lane that lasts one pixel
    unsigned short shortest[LANES]
    unsigned short stride[LANES]
    unsigned short wrap[LANES]
    unsigned short number[LANES]
    # and where it stands
    unsigned short source[LANES]
    unsigned short length[LANES]
    short cost[LANES]
    short miss[4][LANES]

    unsigned short offers[STRETCH * LANES]  # for each pixel, the slot from which each lane could start
    unsigned short ring[SLOTS]
    short palette[PALETTE_SHORTS]
    float points[1024]
    unsigned char center[2][256]  # of each entry, in the two search tables
    short scales[256]  # by weight
    short reaches[256]
    float inverses[256]

    Goal goals[STRETCH]
    float wanted[STRETCH_FLOATS]  # the goals' colors, unrounded
    Node nodes[STRETCH + 1]
    short best_cost
    short best_miss[4]
    int best_lane
    float carried[4]  # the weighted error of the last pixel decided

    int lanes
    unsigned short lane_mask
    bint translucent  # whether any entry is
    Feedback feedback
    unsigned short* places
    int depth[2]  # places a bucket, of each kind
    unsigned char turns[BUCKETS]
