"""The manual's examples run as they stand, and its links lead somewhere."""

import re
import shlex
import urllib.request
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_digits

from tsnemble import open_result
from tsnemble.cli import tsnemble
from tsnemble.judging.criteria import RELATIONS, VERDICTS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def blocks(page):
    """The language and the text of each block of code."""
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def run(examples, **names):
    """Run the Python and the commands that make maps. Returns the names that they defined."""
    for language, code in examples:
        if language == "python":
            exec(code, names)
        for command in re.findall(r"^tsnemble ((?:run|embed|demo).*)", code, re.MULTILINE):
            arguments = shlex.split(command, comments=True)
            outcome = CliRunner().invoke(tsnemble, arguments, catch_exceptions=False)
            assert outcome.exit_code == 0, outcome.output
    return names


def test_the_readme_and_the_pages_that_go_on_from_it():
    result = run(blocks("README.md") + blocks("docs/report.md") + blocks("docs/page.md"))["result"]
    assert open_result("out").groups["distinct"].all()

    manual = (ROOT / "docs/report.md").read_text("utf-8")
    terms = [*VERDICTS, *RELATIONS, *result.groups, *result.scores.drop(columns="alpha")]
    assert [term for term in terms if term != "sentence" and f"`{term}`" not in manual] == []


def test_the_example_of_the_tail_weight():
    assert run(blocks("docs/method.md"))["points"].shape == (3000, 2)


def test_the_tutorial_on_counts(monkeypatch):
    def simulate(_, path):
        """Three kinds of cell, each with 20 genes of its own."""
        kinds, genes = np.arange(240) % 3, ["CD14", "MS4A1", *(f"GENE{n}" for n in range(198))]
        means = 1 + 8 * (np.arange(200) % 10 == kinds[:, None])
        cells = [f"Cell_{n}" for n in range(240)]
        pd.DataFrame(np.random.default_rng(0).poisson(means), cells, genes).to_csv(path)

    monkeypatch.setattr(urllib.request, "urlretrieve", simulate)
    names = run(blocks("docs/tutorial-counts.md"))
    assert names["clusters"].groups["rows"].tolist() == [80, 80, 80]
    top = names["markers"]["feature"]
    marked = {(int(gene[4:]) + 2) % 10 for gene in top[top.str.startswith("GENE")]}
    assert marked == {0, 1, 2}


def test_the_tutorial_on_a_reviewer_says_what_the_real_cells_give():
    names = run(blocks("docs/tutorial-reviewer.md"))
    borders = names["borders"][["b", "relation", "support"]].to_numpy().tolist()
    assert borders == [["6", "continuum", 0], ["7", "gap", 1]]
    page = " ".join((ROOT / "docs/tutorial-reviewer.md").read_text("utf-8").split())
    for sentence in names["result"].groups.loc[["6", "7"], "sentence"]:
        assert sentence in page.replace("> ", "")
    assert open_result("answer").pairs.equals(names["result"].pairs)


def test_the_tutorial_on_embeddings():
    """Its first block downloads photos and a model. Digits and their pixels stand in for those."""
    digits = load_digits(n_class=4)
    given = {"images": digits.images, "vectors": digits.data, "labels": digits.target}
    names = run(blocks("docs/tutorial-embeddings.md")[1:], np=np, **given)
    assert names["sheet"].shape[0] >= 4 * 8
    assert list(open_result("photos").shown) == ["ink"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def leads_somewhere(path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    assert [link for link in links if not leads_somewhere(*link)] == []
