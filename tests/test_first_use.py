"""What a new user meets first: the demo, a table of counts, the closing lines and a figure."""

import re

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tsnemble import TSNE, EnsembleTSNE, InputError, open_result, read
from tsnemble.cli import tsnemble

GENES = ["PCAT1", "PCAT2", "ACTB", "GAPDH", *(f"G{n}" for n in range(56))]


def call(*arguments):
    return CliRunner().invoke(tsnemble, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_demo_passes_the_real_borders_and_fails_the_false_one(tmp_path):
    printed = call("demo", "-o", tmp_path)
    distinct = open_result(tmp_path).groups["distinct"]
    assert list(distinct.index[~distinct]) == ["bold 0", "faint 0"]
    assert re.search(r"^bold 0 +89 +touching$", printed, re.MULTILINE)


def test_a_table_of_counts_is_read_as_genes_and_not_mapped_raw(tmp_path):
    counts = np.random.default_rng(0).poisson(3, (40, len(GENES)))
    pd.DataFrame(counts, [f"Cell_{n}" for n in range(40)], GENES).to_csv(tmp_path / "cells.csv")
    cells = read(tmp_path / "cells.csv")
    assert list(cells.feature_names) == GENES
    assert "transpose" not in " ".join(cells.reading)
    with pytest.raises(InputError, match="--preprocess counts"):
        TSNE().fit(cells)
    for choice in ("counts", "none"):
        assert TSNE(preprocess=choice).fit_transform(cells).shape == (40, 2)


@pytest.fixture(scope="module")
def many_groups():
    rng, groups = np.random.default_rng(0), np.arange(14).repeat(np.arange(12, 26))
    return rng.normal(size=(len(groups), 14)) + 9 * np.eye(14)[groups], groups


def test_the_closing_table_has_the_largest_groups_and_is_safe_for_a_terminal(tmp_path, many_groups):
    X, groups = many_groups
    np.savez(tmp_path / "data.npz", X=X, labels=[f"\x1b[2Jtype {n}" for n in groups])
    arguments = ["embed", str(tmp_path / "data.npz"), "-o", str(tmp_path / "out"), "-q"]
    printed = CliRunner().invoke(tsnemble, arguments, color=True).stdout
    assert re.findall(r"\\x1b\[2Jtype (\d+) ", printed) == [str(n) for n in range(2, 14)]
    assert "and 2 smaller groups" in printed
    assert "\x1b" not in printed


def test_figures_keep_each_groups_colour_and_tick_whole_counts(many_groups):
    X, groups = many_groups
    result = EnsembleTSNE(n_repeats=2, random_state=0).fit(X, groups, compare=X[:, 12:]).result_

    def colours(name):
        result.plot(name, ax=(ax := matplotlib.figure.Figure().subplots()))
        return [mark.get_color() for mark in ax.get_legend().legend_handles]

    assert colours("compare") == colours("consensus")
    counts = np.random.default_rng(0).geometric(0.3, len(X)) * (groups == 13).astype(float)
    ticks = result.plot(color=counts).axes[-1].get_yticks()
    assert len(ticks) > 2
    assert (ticks == np.round(ticks)).all()
