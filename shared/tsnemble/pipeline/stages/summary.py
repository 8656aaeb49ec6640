"""The stages that turn every map onto the main one, and put their scores in one place."""

from typing import Any

from tsnemble.numerics.geometry import aligned
from tsnemble.numerics.measures.layouts import resized, usual_radius
from tsnemble.pipeline.stages.distances import scales
from tsnemble.pipeline.stages.maps import Graph
from tsnemble.pipeline.tasks import repeat_name
from tsnemble.pipeline.workspace import Context, Stored, StoredSeries
from tsnemble.plan import PERPLEXITY_SPAN
from tsnemble.store.run import Output


def summary(
    context: Context, neighbours: Stored, affinities: Stored, repeats: StoredSeries, **maps: Stored
) -> Output:
    """The first of `maps` is the main one."""
    (main_name, main), *others = ((name, stored["map"]) for name, stored in maps.items())
    turned = {main_name: main} | {name: aligned(y, main) for name, y in others}
    known = {name: stored.facts for name, stored in maps.items()}
    # Scored here rather than where they are made, which would keep the consensus waiting.
    unscored = [name for name in maps if "cost" not in known[name]]
    graph, alpha = Graph(neighbours, affinities, context.threads), known[main_name]["alpha"]
    scored = context.threads.map(lambda name: graph.scores(turned[name], alpha), zip(unscored))
    known |= dict(zip(unscored, scored, strict=True))
    if others:
        known |= {repeat_name(index): facts for index, facts in enumerate(repeats.facts())}
    weight = neighbours.facts["layout_weight"]
    notes = [*neighbours.facts["notes"], *_notes_on_pieces(affinities.facts["n_pieces"], weight)]
    notes += _notes_on_varying(context, neighbours.facts["from_graph"])
    notes += [note for facts in known.values() for note in facts.get("notes", [])]
    facts: dict[str, Any] = {"maps": known, "notes": list(dict.fromkeys(notes))}
    facts |= {"scales": scales(context.params, repeats).tolist(), "layout_weight": weight}
    return Output(turned, facts)


def comparison(
    context: Context, neighbours: Stored, affinities: Stored, main: Stored, theirs: Stored
) -> Output:
    """The user's own map, scored like ours."""
    ours, y = main["map"], theirs["compare"]
    graph = Graph(neighbours, affinities, context.threads)
    scores = graph.scores(resized(y, usual_radius(ours)), main.facts["alpha"])
    return Output({"map": aligned(y, ours) if y.shape == ours.shape else y}, scores)


def _notes_on_pieces(pieces: int, layout_weight: float) -> list[str]:
    if pieces == 1 or layout_weight:
        return []
    return [
        f"The neighbour graph is in {pieces:,} pieces with no link between them, so the gaps "
        "between those pieces on the map mean nothing."
    ]


def _notes_on_varying(context: Context, from_graph: bool) -> list[str]:
    """What the input did not allow."""
    if not context.params.varies:
        return []
    perplexities = [member.perplexity for member in context.plan.members]
    low, high, given = min(perplexities), max(perplexities), context.params.perplexity or 0
    cause = "The graph has too few neighbours" if from_graph else "There are too few rows"
    limits = {
        "leave any rows out, so every repeat has them all": (
            context.plan.members[0].rows == context.n_rows
        ),
        f"vary the perplexity beyond {low:.4g} to {high:.4g}": (
            high < PERPLEXITY_SPAN * low or (from_graph and high * low < given**2)
        ),
    }
    return [f"{cause} to {what}." for what, holds in limits.items() if holds]
