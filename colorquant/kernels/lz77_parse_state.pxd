from colorquant.kernels.constants cimport ALL_CODES

cdef enum:
    SHORTEST = 3  # copy
    LONGEST = 258
    PADDING = LONGEST + 24  # after the data, so that it can be compared eight bytes at a time
    CHAINS = 4  # of hashes, for strings of 3, 4, 8 and 24 bytes
    MOST_TABLE_BITS = 16  # of a hash, and of a place in the ring of links, which holds the window and the lookahead
    LOOKAHEAD = 4096  # positions that are linked at a time
    PENDING = 512  # a ring for the positions that a copy can reach
    STRETCH = 4096  # nodes that are parsed at a time
    COPIES_A_NODE = 8
    STRETCH_COPIES = STRETCH * COPIES_A_NODE
    BIT = 16  # costs are in sixteenths of a bit
    CATCH_UP = 4  # the least cost of each byte from a position to the farthest one
    UNREACHED = 0x3FFFFFFF
    SYMBOL_BITS = 4  # about what a block's header takes for each symbol that it uses
    HEADER_BITS = 120  # and for the rest

cdef struct Copy:
    unsigned short length
    unsigned short distance

# A position at which a token may start.
cdef struct Node:
    int at
    int copies  # where its copies start in the list; each is longer than the one before
    int cost  # of the cheapest way from here to the end of the stretch
    unsigned short steps  # nodes that the first token of that way passes
    unsigned short distance  # of that token, or 0 for a literal

cdef struct Parser:
    const unsigned char* data
    int size
    int stride
    int depth
    int margin
    int linked  # positions up to here are in the chains
    int table_bits
    int* heads  # for each kind of string and each hash, the last position
    unsigned short* links  # for each kind and each position, the distance to the last one with its hash

    int symbol_costs[ALL_CODES]
    int length_costs[LONGEST + 1]
    unsigned char length_codes[LONGEST + 1]
    int pending[PENDING]
    Node nodes[STRETCH + 2]
    Copy copies[STRETCH_COPIES]
