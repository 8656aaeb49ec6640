"""A reader of the report, with a real mouse and keyboard."""

import io

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from playwright.sync_api import expect

# Only to know where to point: what the page answers is read from the page itself.
_FROM_FRAME = "import('report/map.js').then(({ frame }) => %s)"


def settled(page):
    expect(page.locator("#map")).to_have_attribute("aria-busy", "false", timeout=60_000)
    return page


def until(page, condition):
    """Playwright's own wait needs eval, which the page's policy forbids."""
    page.evaluate(
        f"async () => {{ while (!({condition})) await new Promise(requestAnimationFrame) }}"
    )


def places(page, wait=True):
    """Of the page's rows, in pixels from the map's corner."""
    page = settled(page) if wait else page
    text = page.evaluate(_FROM_FRAME % "[frame.places.x.join(), frame.places.y.join()]")
    return np.array([axis.split(",") for axis in text], float).T


def lines(page):
    """Each relation on the map, with the middle of its line."""
    middle = "[pair.relation, [(from.x + to.x) / 2, (from.y + to.y) / 2]]"
    marks = f"frame.marks.lines.map(({{ pair, from, to }}) => {middle})"
    return settled(page).evaluate(_FROM_FRAME % marks)


def names_on_map(page):
    return settled(page).evaluate(_FROM_FRAME % "frame.marks.names.map(({ text }) => text)")


def on_screen(page, points, selector="#map"):
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    return (np.asarray(points) + np.array([box["x"], box["y"]])).tolist()


def drag(page, points, selector="#map"):
    first, *rest = on_screen(page, points, selector)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()


def lasso(page, rows):
    """Draws a box round these rows."""
    points = places(page)[rows]
    (left, top), (right, bottom) = points.min(axis=0) - 4, points.max(axis=0) + 4
    drag(page, [(left, top), (right, top), (right, bottom), (left, bottom)])


def find(page, text):
    page.locator("#find").click()
    page.keyboard.press("Control+a")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def legend_entry(page, name):
    return page.locator("#legend button").filter(has=page.get_by_text(name, exact=True))


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value


def saved_rows(page):
    return pd.read_csv(saved(page, "as CSV").path(), dtype={"id": str}, keep_default_na=False)


def pixels(page, selector="#map"):
    return imread(io.BytesIO(settled(page).locator(selector).screenshot()))[..., :3]


def coloured(picture, colour, within=0.02):
    """How many of its pixels are."""
    return int((np.abs(picture[..., :3] - to_rgb(colour)).max(axis=2) < within).sum())
