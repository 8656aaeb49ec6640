import shutil
from functools import cache

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from tsnemble import EnsembleTSNE

AWKWARD = ["<script>alert(1)</script>", "$x^$", "_first", '=1+1 "&amp;" </script><!--', "$$α$$"]


def clusters(n_groups, each):
    which = np.arange(n_groups).repeat(each)
    rng = np.random.default_rng(0)
    return 15 * rng.normal(size=(n_groups, 6))[which] + rng.normal(size=(len(which), 6)), which


def fit(X, labels=None, compare=None, **params):
    model = EnsembleTSNE(**{"n_repeats": 2, "random_state": 0, **params})
    return model.fit(X, labels, compare=compare).result_


@cache
def odd_result(kind):
    X, which = clusters(3, 30)
    many, names = clusters(300, 2)
    return {
        "four rows": lambda: fit(X[::25], ["a", "a", "b", "c"]),
        "no labels, 1-D": lambda: fit(X, n_components=1),
        "continuous labels, 3-D": lambda: fit(X, X[:, 0], n_components=3),
        "one label, duplicates": lambda: fit(np.r_[X, X[[0] * 60]], [7] * 150, np.zeros((150, 2))),
        "hundreds of labels": lambda: fit(many, [f"clone {name}" for name in names], many[:, :3]),
        "gaps in the labels": lambda: fit(X, np.where(which > 0, which, np.nan), alpha="auto"),
    }[kind]()


ODD_KINDS = [
    *("four rows", "no labels, 1-D", "continuous labels, 3-D"),
    *("one label, duplicates", "hundreds of labels", "gaps in the labels"),
]


@pytest.fixture(scope="session")
def result():
    X, which = clusters(5, 40)
    frame = pd.DataFrame(X, index=[f"<b>cell {row}</b>" for row in range(len(X))])
    return fit(frame, np.array(AWKWARD)[which], X[:, :2], n_repeats=4)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. The test fails on any console error, dialog or request beyond the file."""
    page, path, trouble = browser.new_page(), tmp_path / "report.html", []
    page.on("console", lambda m: m.type in ("error", "warning") and trouble.append(m.text))
    page.on("pageerror", lambda error: trouble.append(error.stack))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda sent: sent.url != path.as_uri() and trouble.append(sent.url))

    def show(html):
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield show
    page.close()
    assert not trouble
