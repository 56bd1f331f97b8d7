cdef enum:
    WINDOW = 32768  # how far back deflate can copy from
    RING = 65536
    SLOTS = RING + 256  # the ring, and then the palette
    UNIT = 8192  # of a color coordinate, in the ring
    UNDECIDED = 32767  # a coordinate far from any color
    STRETCH = 64  # pixels decided at a time
    STRETCH_FLOATS = 4 * STRETCH
    LANES = 512
    LANE_GROUP = 8  # lanes come in whole vectors
    RUN_LANES = 4  # these come first
    FIXED_LANES = 8  # the runs, and then copies from the rows above
    TWO_ROWS_UP = 7  # the last of those
    LOOSE_BUCKETS = 256  # of places, by one color
    EXACT_BUCKETS = 4096  # by four
    BUCKETS = LOOSE_BUCKETS + EXACT_BUCKETS
    LONG_HOLD = 12  # this many held pixels in a row need no search
    HOLD_LEAD = 4  # a stretch goes this far into them
    COST_BITS = 0x7FFFFFFF - (LANES - 1)  # those of a float that leave room for a lane, without the sign
    MOST_POSITIONS = 0x20000000  # so that four times any position fits an int

# Bits times the rate-distortion lambda, for a new pixel, a run and a copy from above. Any other copy costs more
# for each doubling of its distance.
cdef struct BitCosts:
    float literal
    float run
    float above
    float copy
    float octave

# What a pixel asks for, and the buckets that hold places where pixels like it were seen.
cdef struct Goal:
    float color[4]
    float carry[4]
    float weight
    float alpha_weight
    int buckets[2]

# The last step of the best path that ends at a pixel.
cdef struct Node:
    int start
    int source
    int stride

cdef struct Row:
    const unsigned int* pixels
    const unsigned char* weights
    const unsigned char* nearest
    unsigned char* out
    const float* above  # weighted errors, four a pixel
    float* below
    int width
    int origin  # its position: positions count bytes of the PNG stream

# A slot holds a color as two words of two 16-bit coordinates. A run is a copy that stands still in the palette.
cdef struct Search:
    int ring[2 * SLOTS]
    unsigned char index[SLOTS]
    unsigned char center[2][256]  # of each entry, in the two search tables

    int lanes
    int source[LANES]
    int stride[LANES]
    int start[LANES]
    float cost[LANES]
    float error[4][LANES]
    int offer[LANES]
    float offer_cost[LANES]
    int seen[2 * LANES]

    Goal goals[STRETCH]
    Node nodes[STRETCH + 1]
    float best_cost
    float best_error[4]
    int best_lane
    int best_index
    float carried[4]  # the error of the last pixel decided

    int* places
    int depth[2]  # places a bucket, of each kind
    int turns[BUCKETS]
    BitCosts bit_costs
