"""How far the overall layout can be read.

That is judged by its agreement with the data. The repeats share an optimiser, and with the layout
term a start too, so their agreement with each other would be no evidence.
"""

import math

from tsnemble.judging import criteria
from tsnemble.report.result_data import ResultData, main_name


def layout_finding(result: ResultData) -> tuple[str, str]:
    """A finding's headline and its detail."""
    scores = result.scores["layout"]
    if math.isnan(score := scores[main_name(result)]):
        headline = "The overall layout was not checked against the data."
        return (
            headline,
            "It has no long distances for that. Read nothing into where distant clusters lie.",
        )
    if score >= criteria.LAYOUT_READABLE:
        how, advice = (
            "broadly follows",
            "Clusters that lie far apart are, as a rule, far apart in the data.",
        )
    elif score >= criteria.LAYOUT_PARTLY_READABLE:
        how, advice = (
            "partly follows",
            "Check in the data before you say that two clusters are alike.",
        )
    else:
        how, advice = "hardly follows", "Read nothing into where distant clusters lie."
    detail = (
        f"Distances between rows on the map and in the data have a rank correlation of {score:.2f}"
    )
    if result.manifest["layout_weight"] and "spectral" in scores:
        detail += f", against {scores['spectral']:.2f} for one plain t-SNE map"
    if "compare" in scores:
        detail += f"; your map has {scores['compare']:.2f}"
    return (
        f"The overall layout {how} the data ({score:.2f}).",
        f"{detail}. {advice} The sizes of clusters and the widths of gaps are not to scale.",
    )
