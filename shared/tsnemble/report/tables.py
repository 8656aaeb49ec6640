"""The verdicts as they leave in tables: as CSV files, or in an AnnData."""

import pandas as pd

from tsnemble.report.result_data import ResultData, labelled_by, shows_clusters, tables_shown


def verdict_tables(result: ResultData) -> dict[str, pd.DataFrame]:
    """With several label columns, each table begins with the `column` that its row is about."""
    if not result.further_tables:
        return _tables(result)
    parts: dict[str, list[pd.DataFrame]] = {}
    for column in result.label_columns:
        own = labelled_by(result, column)
        for name, table in _tables(own).items():
            table = table.astype({key: object for key in ("label", "a", "b") if key in table})
            named = table.assign(column="cluster" if shows_clusters(own) else column)
            parts.setdefault(name, []).append(named[["column", *table]])
    return {name: pd.concat(tables) for name, tables in parts.items()}


def _tables(result: ResultData) -> dict[str, pd.DataFrame]:
    """Those that have any rows. They are on the found clusters if no label names a group."""
    shown, found = tables_shown(result), shows_clusters(result)
    groups, pairs = shown.groups.round(4), shown.pairs
    if found and pairs is not None:
        pairs = pairs.drop(columns="p_value")  # they passed by construction
    tables = {
        "clusters" if found else "groups": groups.reset_index(),
        "pairs": pairs,
        "markers": shown.markers,
    }
    return {name: table for name, table in tables.items() if table is not None and len(table)}
