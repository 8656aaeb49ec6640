"""The sources of the methods that a run used, and `methods.txt`."""

from tsnemble.report.methods import methods
from tsnemble.report.result_data import ResultData, main_name, tables_shown
from tsnemble.wording import escaped


def references(result: ResultData) -> list[str]:
    scores = result.scores.loc[main_name(result)]
    used = {
        "t-SNE: van der Maaten L and Hinton G (2008). Visualizing data using t-SNE. "
        "Journal of Machine Learning Research 9, 2579–2605.": True,
        "The consensus of repeats: Melville J. The article averaging.md in the documentation of "
        "the R package smallvis.": result.agreement is not None,
        "The tail weight: Kobak D, Linderman G, Steinerberger S, Kluger Y and Berens P (2019). "
        "Heavy-tailed kernels reveal a finer cluster structure in t-SNE visualisations. "
        "ECML PKDD.": scores["alpha"] != 1,
        "The layout score: Kobak D and Berens P (2019). The art of using t-SNE for single-cell "
        "transcriptomics. Nature Communications 10, 5416.": scores.notna()["layout"],
        "Scaling: Borg I and Groenen PJF (2005). Modern Multidimensional Scaling, "
        "2nd edition. Springer.": result.agreement is not None,
        "Leiden communities: Traag VA, Waltman L and van Eck NJ (2019). From Louvain to Leiden: "
        "guaranteeing well-connected communities. "
        "Scientific Reports 9, 5233.": result.clusters is not None,
        "Effect sizes: Cohen J (1988). Statistical Power Analysis for the Behavioral Sciences, "
        "2nd edition. Lawrence Erlbaum.": tables_shown(result).markers is not None,
    }
    return [reference for reference, applies in used.items() if applies]


def methods_text(result: ResultData) -> str:
    """Each paragraph is one line, to be pasted into a paper."""
    data = result.manifest["data"]
    # Advice on options is for the terminal, and the preprocessing has a section of its own.
    read = [x for x in data["reading"] if x != data["preprocessing"] and not x.startswith("--")]
    source = [f"The data came from {result.source}."] * bool(result.source)
    sections = {
        "Data": [" ".join([*source, *read]), f"Its SHA-256 digest is {data['digest']}."],
        "Preprocessing": [data["preprocessing"] or "The values were mapped as they were read."],
        "Mapping and analysis": [methods(result)],
        "References": references(result),
    }
    blocks = ("\n".join(map(escaped, [title, "", *lines])) for title, lines in sections.items())
    return "\n\n".join(blocks) + "\n"
