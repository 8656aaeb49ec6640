"""The reading of what the `neighbours` stage stores."""

from dataclasses import fields
from functools import partial

from tsnemble.numerics.layout.patches import Patches
from tsnemble.numerics.measures.distance_ranks import RankedPairs
from tsnemble.numerics.neighbours.lists import Lists, Share
from tsnemble.pipeline.layout import Layout
from tsnemble.pipeline.parts import from_output
from tsnemble.pipeline.workspace import Stored


def as_neighbours(stored: Stored) -> Lists:
    """A small run's lists are in this output, and a large run's in those of its `shares`."""

    def read(task: str) -> Share:
        share: Share = from_output(stored.streamed(task), [Share])
        return share

    if shares := stored.facts["shares"]:
        return Lists(stored["rows"], stored.facts["k"], [partial(read, task) for task in shares])
    return Lists.of(Share(stored["rows"], stored["indices"], stored["squared"]))


def as_layout(stored: Stored) -> Layout | None:
    if not (weight := stored.facts["layout_weight"]):
        return None
    patches = Patches(*(stored[f"patch_{field.name}"] for field in fields(Patches)))
    return Layout(weight, patches, stored["patch_places"])


def as_ranked_pairs(stored: Stored) -> RankedPairs | None:
    return None if stored.facts["from_graph"] else RankedPairs(stored["pairs"], stored["ranks"])
