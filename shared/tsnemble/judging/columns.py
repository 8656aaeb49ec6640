"""The evidence, set out as the tables of groups and of pairs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from tsnemble.grouping import Grouping
from tsnemble.judging import criteria
from tsnemble.judging.borders.tallies import at, heaviest
from tsnemble.judging.evidence import Evidence
from tsnemble.judging.judgement import pair_table
from tsnemble.judging.pieces import cut_in_data
from tsnemble.judging.sentences import sentences
from tsnemble.judging.surveys import survey
from tsnemble.judging.verdicts import verdicts
from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.measures.layouts import resized
from tsnemble.numerics.threads import Threads

_MOST_NEXT_TO = 3


def group_table(grouping: Grouping, evidence: Evidence, more: Mapping[str, Any]) -> pd.DataFrame:
    """One row for each label, with `more` columns before the verdict."""
    data, apart = evidence.data, evidence.on_maps("apart")
    nouns, held = np.array([*grouping.nouns, ""], object), evidence.held_clusters
    table = pd.DataFrame(
        {
            "rows": evidence.sizes,
            "one_piece": evidence.on_maps("one_piece").sum(axis=0),
            "apart": data.apart & (apart.mean(axis=0) >= criteria.RELIABLY),
            "distinct": data.distinct,
            "apart_in_repeats": apart.sum(axis=0),
            "next_to": _next_to(evidence, grouping.nouns),
            "apart_in_data": data.apart,
            "whole_in_data": evidence.parted.mean(axis=0) < 0.5,
            "closest_in_data": nouns[evidence.closest],
            "continuum": _continua(evidence),
            "cluster": heaviest(evidence.clusters) - 1,
            "n_clusters": [len(clusters) for clusters in held],
            "openness_in_data": data.openness,
            "own_share_in_data": evidence.own_share,
            "own_share_on_maps": evidence.on_maps("own_share").mean(axis=0),
            **more,
            "verdict": verdicts(evidence),
        }
    ).iloc[: len(grouping.names)]
    table = table.assign(sentence=sentences(grouping, table, evidence))
    return table.set_axis(pd.Index(grouping.names, name="label"))


def pairs_of(labels: pd.Index, evidence: Evidence) -> pd.DataFrame:
    """The unlabelled rows are no group, so they are in no pair."""
    data = evidence.data
    support = _support(evidence, data.a, data.b)
    numbers = np.column_stack([data.a, data.b, data.relation, data.p_value, support])
    return pair_table(labels, numbers[data.b < len(labels)])


def compared_columns(
    y: Floats,
    grouping: Grouping,
    evidence: Evidence,
    neighbours: Ints,
    levels: Ints,
    threads: Threads,
) -> dict[str, Any]:
    """What the user's own map shows of each group, and where the data and our maps disagree."""
    codes, data = grouping.codes, evidence.data
    theirs = survey(resized(y, 1), np.ones(len(y), bool), codes, threads)
    parted, _ = cut_in_data(theirs, codes, neighbours, levels)
    whole_here = evidence.on_maps("one_piece").mean(axis=0) > 0.5

    touching = theirs.links.multiply(theirs.together > 0).tocoo()
    a, b = touching.coords
    shape, judged = touching.shape, evidence.sizes >= criteria.LEAST_ROWS
    relations = scipy.sparse.csr_array((data.relation, (data.a, data.b)), shape)
    relation = at(relations + relations.T, a, b)  # a pair with no links counts as a gap
    separate_here = _support(evidence, a, b) >= criteria.RELIABLY
    wrong = (relation == 0) | ((relation == 1) & separate_here)
    wrong &= (data.population[a] != data.population[b]) & judged[a] & judged[b]
    joined = heaviest(scipy.sparse.csr_array((touching.data[wrong], (a[wrong], b[wrong])), shape))
    return {
        "one_piece_in_compare": theirs.one_piece,
        "apart_in_compare": theirs.apart,
        "torn_in_compare": (theirs.n_pieces > 1) & ~parted & whole_here & judged,
        "joined_in_compare": np.array([*grouping.nouns, ""], object)[joined],
    }


def _support(evidence: Evidence, a: Ints, b: Ints) -> Doubles:
    """The share of the maps on which the two share no island."""
    together = sum((found.together > 0).astype(np.int64) for found in evidence.surveys)
    return np.asarray((len(evidence.surveys) - at(together, a, b)) / len(evidence.surveys))


def _continua(evidence: Evidence) -> Ints:
    """Groups that run into one another share a number."""
    data, judged = evidence.data, evidence.sizes >= criteria.LEAST_ROWS
    kept = data.unparted & judged[data.a] & judged[data.b]
    links = (np.ones(kept.sum()), (data.a[kept], data.b[kept]))
    return np.asarray(connected_components(scipy.sparse.csr_array(links, (len(judged),) * 2))[1])


def _next_to(evidence: Evidence, nouns: list[str]) -> list[str]:
    count, several = len(evidence.sizes), len(evidence.surveys) > 1
    seen = np.concatenate([found.next_to for found in evidence.surveys])
    keys, maps = np.unique(seen, return_counts=True)
    others: list[list[str]] = [[] for _ in range(count)]
    for index in np.argsort(-maps, kind="stable"):
        group, other = divmod(keys[index], count)
        others[group].append(f"{nouns[other]} ({maps[index]})" if several else nouns[other])
    return ["; ".join(names[:_MOST_NEXT_TO]) for names in others]
