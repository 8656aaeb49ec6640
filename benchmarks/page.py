"""What the report and the figures cost: their time, the page's size, and how quickly it answers.

python benchmarks/page.py RESULT_FOLDER [ROWS]

With ROWS, the result's rows are repeated to that number, with some jitter. Either way the rows get
barcodes for ids, and 60 made-up marker genes, each found in a third of them.
"""

import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from tsnemble import open_result

# From the release of the mouse button to the frame after the one that draws the selection.
TIME_A_LASSO = """addEventListener("pointerup", ({ timeStamp }) => {
  window.answered = new Promise((resolve) => requestAnimationFrame(() =>
    requestAnimationFrame(() => resolve(performance.now() - timeStamp))));
})"""


def with_cells(result, rows):
    rng = np.random.default_rng(0)
    picks = np.arange(rows) % len(result.ids)
    jitter = rng.normal(scale=0.3 * (rows > len(result.ids)), size=(rows, 2)).astype(np.float32)
    measures = ("stability", "faithfulness", "wander", "between")
    return replace(
        result,
        maps={name: y[picks] + jitter for name, y in result.maps.items()},
        repeats=result.repeats[:, picks] + jitter,
        cluster_levels=result.cluster_levels[:, picks],
        label_columns={name: labels[picks] for name, labels in result.label_columns.items()},
        ids=np.array([f"AAACCTGAG{row:07}-1" for row in range(rows)], object),
        features={
            f"gene {n}": np.float32(np.log1p(rng.poisson(0.4, rows) * rng.lognormal(0, 0.4, rows)))
            for n in range(60)
        },
        **{name: getattr(result, name)[picks] for name in measures},
    )


def write(result, folder):
    for name, work in {
        "report.html": lambda path: path.write_text(result.report_html(), "utf-8"),
        "map.svg": lambda path: result.plot().savefig(path),  # this loads matplotlib too
        "maps.png": lambda path: result.plot("maps").savefig(path, dpi=120),
    }.items():
        began = time.perf_counter()
        work(path := folder / name)
        print(f"{name}: {path.stat().st_size / 1e6:.1f} MB in {time.perf_counter() - began:.2f} s")


def explore(path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1440, "height": 900})
        began = time.perf_counter()
        tab.goto(path.as_uri())
        tab.wait_for_selector("[data-drawn]")
        print(
            f"drawn in {time.perf_counter() - began:.2f} s",
            *tab.locator("#sample").all_inner_texts(),
        )
        tab.evaluate(TIME_A_LASSO)
        for right in (500, 600, 700):
            tab.mouse.move(200, 250)
            tab.mouse.down()
            for corner in [(right, 250), (right, 700), (200, 700)]:
                tab.mouse.move(*corner, steps=5)
            tab.mouse.up()
            seconds = tab.evaluate("answered") / 1000
            print(f"a lasso of {tab.locator('#count').inner_text()}: {seconds:.2f} s")


if __name__ == "__main__":
    stored = open_result(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        write(
            with_cells(stored, int(sys.argv[2]) if sys.argv[2:] else len(stored.ids)), Path(scratch)
        )
        explore(Path(scratch, "report.html"))
