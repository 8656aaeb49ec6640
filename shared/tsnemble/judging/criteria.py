"""Every threshold that a verdict rests on. Raise `VERSION` with any change to them or their use."""

from tsnemble.params import scored_neighbours

VERSION = 2

VERDICTS = {
    "apart": "A gap parts it from every other group, in the data and on the maps.",
    "distinct": "A valley or a gap parts it from every other group in the data.",
    "understated": "The data has a gap round it, which the maps do not reliably show.",
    "touching": "It has a region of its own, but no border was detected with some other group.",
    "overstated": "The maps show a gap round it where the data has no evidence of a border.",
    "split": "It is in several pieces, on the maps and in the data.",
    "torn": "The maps break it into pieces, though it is one population in the data.",
    "mixed": "Its rows lie among those of other groups.",
    "only group": "There is no other group to compare it with.",
    "too small": "It has under 5 rows, or under 10 and no clear answer.",
}
RELATIONS = "gap", "valley", "continuum", "mixed"

# Groups
LEAST_ROWS = 5  # a smaller group is not judged, and counts against no other
FEW_ROWS = 10  # among fewer, one row can close a gap or break a piece off
STRAYS = 0.25  # up to this share of a group may lie elsewhere, and of a population be foreign
MIXED_BELOW = 0.25  # of the way from the own neighbours of a random label to all of them
DATA_NEIGHBOURS = 20  # among which the own ones are counted
MOST_MARKER_VALUES = 30_000_000  # groups × features; beyond, only the largest groups get markers

# Borders in the data. A border's openness is its width ÷ that of a cut inside the group.
LEVEL = 0.05  # the chance of any false border in a data set
GAP = 0.1  # a border with at most this openness is a gap, and a more open one a valley
HIERARCHY = GAP, GAP / 3, GAP / 10  # each level joins the clusters whose border is more open
MANY_COPIES = 0.1  # with this share of duplicate rows, that chance no longer holds
THIN_BELOW = 14  # neighbours of each row; a graph with fewer has many holes by chance
FALSE_ISLETS = LEVEL / 2  # the share of islets that may be chance
SHUT, SHUT_FOR_FEW = 0.1, 1e-4  # of the openness with no valley: a narrower border always passes

# The test's null distribution, fitted to slices of data with no clusters. Widths are in rows.
SPREAD = 0.235  # the standard deviation of the root of a width
CROWDED = 0.45  # degree ÷ neighbours in three dimensions; it is higher in fewer
# The openness that a border can have with no valley, by the region's shape.
BALL_WIDTHS, BALL_OPENNESS = (10, 40), (0.9, 0.75)
BALL_SHAPE = 0.085  # a ball's inside is at least this many times its rows
SHEET_OPENNESS, SHEET_SHAPE = 0.18, 0.72  # and a sheet's this many times their root
LINE_OPENNESS = 0.02

# Groups on a map
MAP_NEIGHBOURS, PIECE_NEIGHBOURS = 28, 10  # the most, and the fewest for a small group
MAP_ROWS, GROUP_ROWS = 40_000, 100  # a larger map is sampled, but no group to under so many
BOTTLENECK = 0.2  # the openness up to which a border looks like a gap
PIECES = (0.1, 3), (0.05, 10)  # a piece has this share of its group and this many rows, or that
NEXT_TO_SHARE = 0.25
RELIABLY = 0.8  # of the repeats

# Agreement between repeats
LEAST_REPEATS = 4  # to tell an outlier, or to compare halves
LAYOUT_SETTLED, STABILITY_SETTLED = 0.9, 0.1
OUTLIER_DEVIATIONS = 3.5  # Iglewicz and Hoaglin's limit on the modified z-score
OUTLIER_GAPS = {"neighbours": 0.03, "layout": 0.1}  # less is not worth a reader's attention
FOLLOWS_PERPLEXITY = 1.96  # standard deviations of a rank sum, so 5% by chance
PERPLEXITY_DOMINATES = 2  # if unlike perplexities lose this many times the neighbours of like ones

# The rank correlation of a map's distances with the data's
LAYOUT_READABLE, LAYOUT_PARTLY_READABLE = 0.75, 0.5


def is_thin(neighbours: int, n_rows: int) -> bool:
    """Only a precomputed graph can be: a search finds as many as the rows allow."""
    return neighbours < min(THIN_BELOW, scored_neighbours(n_rows))
