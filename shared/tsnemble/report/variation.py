"""What the repeats varied, and which of it made a difference."""

from tsnemble.grouping import as_noun
from tsnemble.judging import criteria
from tsnemble.report.result_data import ResultData, shows_clusters, tables_shown
from tsnemble.wording import listed, percent, shortened

_CAUSES = {
    "perplexity": "the perplexity",
    "sample": "the sample of rows or the seed",
    "perplexity or sample": "the perplexity or the sample",
    "seed": "the seed",
}


def what_was_varied(result: ResultData) -> list[str]:
    """Phrases such as "perplexity (15 to 60)"."""
    settings, varied = result.repeat_settings, ["seed"]
    if (share := settings["rows"].mean() / len(result.ids)) < 1:
        varied.append(f"sample (a random {percent(share)} of the rows)")
    if (low := settings["perplexity"].min()) < (high := settings["perplexity"].max()):
        varied.append(f"perplexity ({low:.4g} to {high:.4g})")
    return varied


def variation(result: ResultData) -> tuple[str, str]:
    """A finding's headline and its detail."""
    if len(varied := what_was_varied(result)) == 1:
        headline = "The repeats differ only in their seed."
        lines = ["They say nothing of another sample of rows or another perplexity."]
    else:
        headline, lines = f"Each repeat has its own {listed(varied)}.", []
    assert result.agreement
    if like_and_unlike := result.agreement.by_perplexity:
        like, unlike = like_and_unlike
        mostly = "the sample and the seed"
        if 1 - unlike > criteria.PERPLEXITY_DOMINATES * (1 - like):
            mostly = "the perplexity"
        lines.append(
            f"Repeats of similar perplexity share {percent(like)} of a row’s map neighbours, and "
            f"the others {percent(unlike)}, so neighbourhoods change mostly with {mostly}."
        )
    groups, found = tables_shown(result).groups, shows_clusters(result)
    for cause, words in _CAUSES.items() if "varies_with" in groups else ():
        if len(labels := groups.index[groups["varies_with"] == cause]):
            names = listed([shortened(as_noun(label, found), 70) for label in labels])
            lines.append(
                f"Whole and drawn clear in only some repeats, depending on {words}: {names}."
            )
    return headline, "\n".join(lines)
