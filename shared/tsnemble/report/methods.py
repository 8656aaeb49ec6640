"""The report's methods paragraph."""

from tsnemble.judging import criteria
from tsnemble.report.result_data import ResultData, main_name, neighbours_scored
from tsnemble.report.variation import what_was_varied
from tsnemble.wording import COMPENSATED, counted, listed, percent


def methods(result: ResultData) -> str:
    """A paragraph that is enough to make the map again."""
    manifest = result.manifest
    params, data, versions = manifest["params"], manifest["data"], dict(manifest["versions"])
    alpha = f"α = {result.scores['alpha'][main_name(result)]:g}"
    weight = manifest["layout_weight"]
    settings = [
        f"perplexity {params['perplexity']:.4g}",
        f"the {params['metric']} metric",
        f"tail weight {alpha}" + " (learned)" * (params["alpha"] == "auto"),
        "exact sums over all pairs"
        if params["method"] == "exact"
        else "nearest-neighbour affinities",
        *[f"a layout term of weight {weight:.2g}"] * bool(weight),
        f"the {'default' if params['schedule'] == 'auto' else params['schedule']} schedule",
        *(
            f"{name} {params[name]:g}"
            for name in ("early_exaggeration", "learning_rate", "max_iter")
            if params[name] not in (None, "auto")
        ),
    ]
    reduced = params["preprocess"] != "counts" and params["pca_components"]  # or the recipe says it
    compensation = [line for line in data["reading"] if COMPENSATED in line]
    text = (
        f"{counted(data['rows'], 'row')} of {counted(data['features'], 'feature')}"
        + (f", reduced to {reduced} principal components," if reduced else "")
        + f" were mapped to {counted(params['n_components'], 'dimension')} by t-SNE with tsnemble "
        f"{versions.pop('tsnemble')}, using {listed(settings, len(settings))}. "
    )
    if steps := " ".join(filter(None, [*compensation, data["preprocessing"]])):
        text = f"{steps} {text}"
    k = neighbours_scored(result)
    if result.agreement:
        pairs = "all pairs of rows" if params["consensus"] == "full" else "rows and landmarks"
        starts = "random starts"
        if weight:
            starts += " round one arrangement of the data by non-metric scaling"
        text += (
            f"It was run {params['n_repeats']} times from {starts}, each with its own "
            f"{listed(what_was_varied(result))}. The run’s seed was {params['random_state']}, and "
            f"the repeats’ were {', '.join(map(str, manifest['seeds']))}. "
            + "Rows that a repeat left out were placed on its map by their nearest neighbours, and "
            "do not count there in the measures. "
            * (not result.sampled.all())
            + f"The {params['statistic']} map distances "
            f"between {pairs} were laid out by classical and then metric multidimensional scaling, "
            "and t-SNE of all rows refined that layout into the consensus map. "
            "A row’s stability is the mean "
            f"share of its {result.agreement.k} nearest map neighbours that two repeats have "
            "in common. "
        )
    else:
        text += (
            f"It was run once, from the {params['init']} start (seed {params['random_state']}). "
        )
    text += (
        f"A row’s faithfulness is the share of its {k} nearest neighbours in the data that are "
        f"among its {k} nearest on the map. "
    )
    maps = (
        f"at least {percent(criteria.RELIABLY)} of the repeats" if result.agreement else "the map"
    )
    if result.labels is not None and not result.labels_are_clusters:
        text += "Labels played no part in the mapping. "
    if result.clusters is not None:
        text += (
            "Borders were tested in the data’s shared-nearest-neighbour graph: the links across a "
            "group’s border were compared with those across cuts inside it, against a null "
            "distribution fitted to slices of data with no clusters, at a family-wise level of "
            f"{criteria.LEVEL:g}. Groups were merged with their most linked neighbour until every "
            "border was significant. A group that stayed alone was called distinct, and apart if "
            f"its borders were gaps both in the data and in {maps}. Clusters were found by merging "
            "Leiden communities in the same way. Marker features were ranked by Cohen’s d. "
        )
    elif len(result.groups):
        text += (
            "A group was called apart if its border was a bottleneck in the nearest-neighbour "
            f"graph both of the data and of {maps}. "
        )
    software = ", ".join(f"{name} {version}" for name, version in versions.items())
    return f"{text}Software: {software}."
