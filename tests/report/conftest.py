import shutil
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tsnemble import EnsembleTSNE

AWKWARD = ["<script>alert(1)</script>", "$x^$", "_first", '=1+1 "&amp;" </script><!--', "$$α$$"]
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


def clusters(n_groups, each):
    which = np.arange(n_groups).repeat(each)
    rng = np.random.default_rng(0)
    return 15 * rng.normal(size=(n_groups, 6))[which] + rng.normal(size=(len(which), 6)), which


def fit(X, labels=None, compare=None, **params):
    model = EnsembleTSNE(**{"n_repeats": 2, "random_state": 0, **params})
    return model.fit(X, labels, compare=compare).result_


def enlarged(result, picks):
    """A result as large as `picks`, with these rows of a small one."""
    measures = ("stability", "faithfulness", "wander", "between")
    return replace(
        result,
        maps={name: y[picks] for name, y in result.maps.items()},
        repeats=result.repeats[:, picks],
        cluster_levels=result.cluster_levels[:, picks],
        label_columns={name: labels[picks] for name, labels in result.label_columns.items()},
        ids=np.arange(len(picks)),
        **{name: getattr(result, name)[picks] for name in measures},
    )


@cache
def odd_result(kind):
    X, which = clusters(3, 30)
    many, names = clusters(100, 6)
    long = [f"effector memory CD8-positive, alpha-beta T cell of clone {name}" for name in names]
    return {
        "four rows": lambda: fit(X[::25], ["a", "a", "b", "c"]),
        "no labels, 1-D": lambda: fit(X, n_components=1),
        "continuous labels, 3-D": lambda: fit(X, X[:, 0], n_components=3),
        "one label, duplicates": lambda: fit(np.r_[X, X[[0] * 60]], [7] * 150, np.zeros((150, 2))),
        "100 long labels": lambda: fit(many, long, many[:, :3]),
        "gaps in the labels": lambda: fit(X, np.where(which > 0, which, np.nan), alpha="auto"),
    }[kind]()


ODD_KINDS = [
    *("four rows", "no labels, 1-D", "continuous labels, 3-D"),
    *("one label, duplicates", "100 long labels", "gaps in the labels"),
]


@pytest.fixture(scope="session")
def result():
    """Five islands of 40 rows each, in the order of `AWKWARD`."""
    X, which = clusters(5, 40)
    frame = pd.DataFrame(X, index=[f"<b>cell {row}</b>" for row in range(len(X))])
    return fit(frame, np.array(AWKWARD)[which], X[:, :2], n_repeats=4)


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)  # only a failure waits that long
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. The test fails on any console error, dialog or request beyond the file."""
    path, trouble = tmp_path / "report.html", []
    own = (path.as_uri(), "data:", "blob:")

    def show(report, headers=None, **options):
        html = report if isinstance(report, str) else report.report_html()
        usual = {"reduced_motion": "reduce", "viewport": {"width": 1200, "height": 800}}
        page = closing.enter_context(browser.new_context(**usual | options)).new_page()
        page.on("console", lambda m: m.type in ("error", "warning") and trouble.append(m.text))
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        path.write_text(html, "utf-8")
        if headers:  # only a response can have them, and this one never leaves the browser
            page.route("**", lambda route: route.fulfill(path=path, headers=headers))
            page.goto("http://report.test/")
        else:
            page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
            page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    with ExitStack() as closing:
        yield show
    assert not trouble
