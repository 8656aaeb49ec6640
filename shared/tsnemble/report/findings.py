"""The findings, in plain words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsnemble.dataset import as_text
from tsnemble.judging.agreement import Agreement
from tsnemble.judging.criteria import LEAST_REPEATS
from tsnemble.report.layout import layout_finding
from tsnemble.report.result_data import ResultData, main_name, neighbours_scored
from tsnemble.report.variation import variation
from tsnemble.wording import listed, percent, shortened

_UNSTABLE_BELOW = 0.5
_MOST_CONTINUA = 4
_OF_GROUPS = {
    "apart": "Apart from all others, in the data too",
    "touching": "With no clear gap from some other group",
    "overstated": "Apart on the maps, but not clearly in the data",
    "understated": "Apart in the data, but not reliably on the maps",
    "split": "In separate pieces, in the data too",
    "torn": "In pieces on the maps, but linked in the data",
    "mixed": "Mixed with other groups",
    "only group": "In one piece, with no other group to compare",
    "too small": "Too small to judge",
}


@dataclass(frozen=True)
class Finding:
    """The headline holds no text of the user's, so it is safe for a terminal."""

    headline: str
    detail: str


def findings(result: ResultData) -> list[Finding]:
    found = [*_of_groups(result)]
    if agreement := result.agreement:
        found += [
            Finding(*variation(result)),
            _of_neighbourhoods(result, agreement),
        ]
    found += [_of_faithfulness(result), Finding(*layout_finding(result)), *_of_comparison(result)]
    if agreement:
        return [*found, _of_more_repeats(agreement)]
    detail = "Another seed may give another map. An ensemble (tsnemble run) shows what recurs."
    return [*found, Finding("This is one map, so nothing is known of what would repeat.", detail)]


def _of_groups(result: ResultData) -> Iterator[Finding]:
    groups = result.groups
    if not len(groups):
        return
    apart, count = int(groups["apart"].sum()), len(groups)
    if count == 1:
        headline = "There is one labelled group."
    elif apart == count:
        headline = f"All {count:,} groups stand apart, and the data agrees."
    else:
        verb = "stands" if apart < 2 else "stand"
        headline = (
            f"{apart or 'None'} of {count:,} groups {verb} apart both on the map and in the data."
        )
    by_size = groups.sort_values("rows", ascending=False, kind="stable")
    lines = []
    for verdict, words in _OF_GROUPS.items():
        chosen = by_size[by_size["verdict"] == verdict]
        if verdict == "touching":
            sets = [members for _, members in chosen.groupby("continuum", sort=False)]
            sets = [members for members in sets if len(members) > 1][:_MOST_CONTINUA]
            lines += [f"Running into one another: {_names(members.index)}." for members in sets]
            chosen = chosen.drop([name for members in sets for name in members.index])
        if len(chosen):
            lines.append(f"{words}: {_names(chosen.index)}.")
    yield Finding(headline, "\n".join(lines))


def _names(labels: Iterable[Any]) -> str:
    names = [shortened(as_text(name), 70) for name in labels]
    return listed(names, 8 if max(map(len, names)) < 30 else 4)


def _of_neighbourhoods(result: ResultData, agreement: Agreement) -> Finding:
    assert result.stability is not None
    shared, weak = agreement.neighbours, float(np.mean(result.stability < _UNSTABLE_BELOW))
    few = f", and under half for {percent(weak)} of the rows"
    how = "mostly" if shared >= 0.75 else "partly" if shared >= 0.4 else "hardly"
    return Finding(
        f"Neighbourhoods {how} recur from repeat to repeat ({percent(shared)}).",
        f"Two repeats share {percent(shared)} of a row’s {agreement.k} nearest map "
        f"neighbours on average{few if weak else ''}. Stable does not "
        "mean real: t-SNE draws repeatable clumps even in data with no structure.",
    )


def _of_faithfulness(result: ResultData) -> Finding:
    k, kept = neighbours_scored(result), result.scores["recall"][main_name(result)]
    detail = (
        f"That is the share of a row’s {k} nearest neighbours in the data that are among its {k} "
        f"nearest on the map. A random map would keep {100 * _by_chance(result):.2g}%."
    )
    if result.agreement:
        detail += f" A single run on all rows keeps {percent(result.scores['recall']['spectral'])}."
    if kept < 0.5:
        detail += " Low values are usual for noisy data in many dimensions."
    return Finding(f"The map keeps {percent(kept)} of each row’s neighbours in the data.", detail)


def _by_chance(result: ResultData) -> float:
    """The recall of a random map."""
    return neighbours_scored(result) / (len(result.ids) - 1)


def _of_comparison(result: ResultData) -> Iterator[Finding]:
    if "compare" not in result.maps:
        return
    ours, theirs = result.scores.loc[main_name(result)], result.scores.loc["compare"]
    if theirs["recall"] < min(2 * _by_chance(result), ours["recall"] / 2):
        headline = "Your map keeps hardly more neighbours than chance: are its rows in order?"
        advice = "Its rows are matched to the data’s by id or, with no id in common, by position."
        yield Finding(headline, advice)
        return
    detail = (
        f"Its cost is {theirs['cost']:.3f} against {ours['cost']:.3f}. Cost is what t-SNE "
        "minimises, so it favours t-SNE over other methods."
    )
    if len(groups := result.groups):
        unfounded = groups.index[groups["apart_in_compare"] & ~groups["apart_in_data"]]
        if len(unfounded):
            detail += f" Apart on your map, but not clearly in the data: {_names(unfounded)}."
        else:
            detail += " It sets no group apart that the data does not."
    kept = percent(theirs["recall"]), percent(ours["recall"])
    yield Finding("Your map keeps {} of those neighbours, against {} here.".format(*kept), detail)


def _of_more_repeats(agreement: Agreement) -> Finding:
    if len(agreement.repeats) < LEAST_REPEATS:
        detail = f"It takes {LEAST_REPEATS} or more to compare one half of them with the other."
        return Finding("The repeats are too few to say whether more would matter.", detail)
    detail = "No repeat is an outlier."
    if outliers := agreement.outliers:
        which = listed([str(repeat) for repeat in outliers])
        detail = (
            f"Repeats {which} are outliers." if outliers[1:] else f"Repeat {which} is an outlier."
        )
    detail += (
        f" The distances from two halves of the repeats correlate at {agreement.halves_layout:.2f}."
    )
    if (difference := agreement.halves_stability) is not None:
        detail += f" A row’s stability differs between them by {difference:.2f} on average."
    if unsettled := agreement.unsettled_groups:
        detail += f" Their verdicts differ on {_names(unsettled)}."
    if agreement.doubts:
        return Finding(f"More repeats could change {listed(agreement.doubts)}.", detail)
    return Finding("More repeats are unlikely to change these findings.", detail)
