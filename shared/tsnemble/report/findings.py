"""The findings, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tsnemble.judging.agreement import Agreement
from tsnemble.judging.criteria import LEAST_REPEATS
from tsnemble.report.columns import dominance_findings, further_findings
from tsnemble.report.group_findings import faults_of_compared, group_findings, names
from tsnemble.report.layout import layout_finding
from tsnemble.report.result_data import ResultData, main_name, neighbours_scored
from tsnemble.report.variation import variation
from tsnemble.wording import listed, percent

_UNSTABLE_BELOW = 0.5


@dataclass(frozen=True)
class Finding:
    """The headline holds no text of the user's, so it is safe for a terminal."""

    headline: str
    detail: str


def findings(result: ResultData) -> list[Finding]:
    sources = dominance_findings, group_findings, further_findings
    found = [Finding(*found) for source in sources for found in source(result)]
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
    detail = "\n".join([*faults_of_compared(result), detail])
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
        detail += f" Their verdicts differ on {names(unsettled)}."
    if agreement.doubts:
        return Finding(f"More repeats could change {listed(agreement.doubts)}.", detail)
    return Finding("More repeats are unlikely to change these findings.", detail)
