"""Judge labels against a run's maps. The pipeline and `Result.judge` both come here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tsnemble.grouping import Grouping
from tsnemble.judging import criteria
from tsnemble.judging.agreement import Agreement
from tsnemble.judging.causes import halves_of, varies_with
from tsnemble.judging.judgement import Judgement
from tsnemble.judging.surveys import evidence, survey, survey_of_sample
from tsnemble.judging.verdicts import group_table, unsettled_groups
from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints
from tsnemble.numerics.measures.layouts import resized
from tsnemble.numerics.threads import Threads


@dataclass(frozen=True)
class Measured:
    """All that judging needs of a run. None of it depends on the labels."""

    neighbours: Ints  # (N, k): each row's nearest in the data, nearest first
    repeats: Floats  # (R, N, d)
    sampled: Flags  # (R, N): the rows that each was optimised on
    perplexities: Doubles  # (R,)
    compare: Floats | None
    per_row: Mapping[str, NDArray[Any]]  # faithfulness, and an ensemble's stability and wander
    agreement: Mapping[str, Any] | None


def judge(labels: NDArray[Any] | None, run: Measured, threads: Threads) -> Judgement:
    grouping = Grouping.of(labels)
    found = _evidence(grouping.codes, run, threads) if grouping.names else {}
    agreement = None
    if run.agreement:
        unsettled = unsettled_groups(grouping, found, halves_of(run.perplexities))
        agreement = Agreement.judged(run.agreement, unsettled)
    return Judgement(criteria.VERSION, group_table(grouping, found, run.per_row), agreement)


def _evidence(codes: Ints, run: Measured, threads: Threads) -> dict[str, NDArray[Any]]:
    k = run.neighbours.shape[1]
    maps = zip(run.repeats, run.sampled, strict=True)
    surveys = threads.map(
        lambda y, rows: survey_of_sample(y, rows, run.neighbours, codes, threads),
        maps,
        reporting=True,
    )
    found = evidence(surveys, run.neighbours, codes)
    if run.agreement:
        found["varies_with"] = varies_with(found["apart"] & found["one_piece"], run.perplexities)
    if run.compare is not None:
        theirs = survey(resized(run.compare, 1), codes, k, threads)
        found |= {"one_piece_in_compare": theirs.one_piece, "apart_in_compare": theirs.apart}
    return found
