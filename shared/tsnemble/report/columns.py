"""Findings on the user's own columns: further labels, and features that decide the map."""

from collections.abc import Iterator
from itertools import islice

from tsnemble.report.group_findings import group_findings
from tsnemble.report.result_data import ResultData, labelled_by
from tsnemble.wording import listed, quoted


def dominance_findings(result: ResultData) -> Iterator[tuple[str, str]]:
    if dominant := result.manifest["data"].get("dominant"):
        features, verb = result.manifest["data"]["features"], "decide" + "s" * (len(dominant) == 1)
        yield (
            f"{len(dominant)} of {features:,} features {verb} nearly all of the distances.",
            f"The map shows little but {listed(dominant, 10)}. If that is not meant, leave "
            f"{'them' if dominant[1:] else 'it'} out, or use preprocess='standardize'.",
        )


def further_findings(result: ResultData) -> Iterator[tuple[str, str]]:
    """A column's name is the user's text, so it stays out of the headline."""
    for number, name in enumerate(result.further_tables, 2):
        for headline, detail in islice(group_findings(labelled_by(result, name)), 1):
            yield (
                f"Label column {number}: {headline}",
                f"These labels are {quoted(name)}.\n{detail}",
            )
