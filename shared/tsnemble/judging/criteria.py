"""Every threshold that a verdict rests on. Raise `VERSION` with any change to them or their use."""

VERSION = 1

# Borders in a neighbour graph
LEAST_ROWS = 5  # a smaller group is not judged, and counts against no other
SMALL_AREAS = range(10, 100)  # one row is most of any cut in less, and little of one in more
BOTTLENECK = 0.2  # a border is open if it has over this share of the links of a cut inside
LEANING = 1 / 3  # or, for the neighbour of a group that is mostly border, this share
MOST_STRAYS = 0.15  # of a group's rows elsewhere, and of the rows in its territory from elsewhere
ENCLAVE = 0.05  # a patch with under this share of its territory is only a clump of strays
SWALLOWED = 0.25  # a group with this share of its rows in another's territory touches that one

# Groups on a map
DATA_NEIGHBOURS = 20
PIECE_SHARE, PIECE_ROWS = 0.1, 3  # anything smaller is a few strays, and no piece
PIECE_NEIGHBOURS = 7  # at the least
# A map tears a group where it is thinnest, so pieces need a narrower neck than groups to be apart.
TORN_ABOVE = 0.05
NEXT_TO_SHARE = 0.25

# Verdicts
FEW_ROWS = 10  # among fewer, one row can close a gap or break a piece off
RELIABLY = 0.8  # of the repeats
MIXED_BELOW = 0.25  # of the way from the own neighbours of a random label to all of them

# Agreement between repeats
LEAST_REPEATS = 4  # to tell an outlier, or to compare halves
LAYOUT_SETTLED, STABILITY_SETTLED = 0.9, 0.1
OUTLIER_DEVIATIONS = 3.5  # Iglewicz and Hoaglin's limit on the modified z-score
OUTLIER_GAPS = {"neighbours": 0.03, "layout": 0.1}  # less is not worth a reader's attention
FOLLOWS_PERPLEXITY = 1.96  # standard deviations of a rank sum, so 5% by chance
PERPLEXITY_DOMINATES = 2  # if unlike perplexities lose this many times the neighbours of like ones

# The rank correlation of a map's distances with the data's
LAYOUT_READABLE, LAYOUT_PARTLY_READABLE = 0.75, 0.5
