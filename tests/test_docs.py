"""The examples of the README and the tutorial, run as they stand."""

import re
import shlex
from pathlib import Path

import matplotlib
import pytest
import scanpy
from click.testing import CliRunner

from tsnemble import open_result
from tsnemble.cli import tsnemble
from tsnemble.params import EnsembleParams

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.filterwarnings("ignore:.*non-interactive")
@pytest.mark.parametrize(("page", "folder"), [("README.md", "out"), ("docs/tutorial.md", "pbmc")])
def test_examples_run(page, folder, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    # The tutorial's cells are a download. These other blood cells ship with scanpy.
    monkeypatch.setattr(scanpy.datasets, "pbmc3k_processed", scanpy.datasets.pbmc68k_reduced)
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        if language == "python":
            exec(code, names)
        for command in re.findall(r"^tsnemble ((?:run|embed|demo).*)", code, re.MULTILINE):
            arguments = shlex.split(command, comments=True)
            assert CliRunner().invoke(tsnemble, arguments, catch_exceptions=False).exit_code == 0
    assert len(open_result(folder).groups) > 5
    assert len(names["result"].groups) > 5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_parameter_is_in_the_reference():
    reference = (ROOT / "docs/reference.md").read_text()
    assert [name for name in EnsembleParams.model_fields if f"`{name}`" not in reference] == []
