"""The report's large map: its views, its colours and what is drawn on it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect
from scipy.spatial import procrustes

from tests.report.conftest import AWKWARD, ODD_KINDS, fit, odd_result
from tests.report.reader import (
    coloured,
    drag,
    find,
    legend_entry,
    lines,
    names_on_map,
    on_screen,
    pixels,
    places,
    saved,
    until,
)
from tsnemble.report.colours import PALETTE, RAMP

INK = "#1c2430"


def is_drawn(points, y):
    return procrustes(points, y)[2] < 1e-6


def test_any_map_is_shown_large_with_the_selection_kept(show, result):
    page = show(result)
    assert is_drawn(places(page), result.embedding)
    order = result.repeat_settings["perplexity"].sort_values().index
    titles = page.locator("#panels button span:first-of-type").all_inner_texts()
    assert titles[:6] == ["Consensus", "Your map", *(f"Repeat {r}" for r in order)]

    legend_entry(page, result.groups.index[1]).click()
    page.locator("#panels button", has_text="Your map").click()
    assert is_drawn(places(page), result.maps["compare"])
    assert np.ptp(places(page), axis=0).max() > 400
    expect(page.locator("#caption")).to_contain_text("Your map: turned")
    page.locator("#choose-map").focus()
    page.keyboard.press("ArrowDown")
    assert is_drawn(places(page), result.repeats[order[0]])
    picture = pixels(page)
    assert [bool(coloured(picture, colour)) for colour in PALETTE[:3]] == [False, True, False]


def test_the_points_glide_from_one_map_to_the_next(show, result):
    page = show(result, reduced_motion="no-preference")
    start = places(page)
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    page.locator("#choose-map").focus()
    page.keyboard.press("ArrowDown")
    page.clock.run_for(300)
    halfway = places(page, wait=False)
    page.clock.run_for(1000)
    way = places(page) - start
    assert np.linalg.norm(halfway - start - way / 2) < 0.1 * np.linalg.norm(way)


def test_pointing_zooming_moving_and_finding_a_row_out_of_view(show, result):
    page = show(result)
    whole = places(page)
    page.mouse.move(*on_screen(page, whole[7]))
    expect(page.locator("#tooltip")).to_have_text(f"{result.ids[7]}Label: {AWKWARD[0]}")
    page.mouse.click(*on_screen(page, whole[7]))
    expect(page.locator("#picked")).to_contain_text(
        f"Stability {round(float(result.stability[7]), 3)}"
    )

    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    until(page, "(await import('report/map.js')).frame.view.zoom > 1")
    np.testing.assert_allclose(places(page)[7], whole[7], atol=2)
    for _ in range(5):
        page.keyboard.press("+")
    zoomed = places(page)
    assert np.ptp(zoomed[:, 0]) > 7 * np.ptp(whole[:, 0])
    page.get_by_role("button", name="Move").click()
    drag(page, [(300, 300), (330, 280)])
    np.testing.assert_allclose(places(page) - zoomed, np.tile([30, -20], (200, 1)), atol=0.1)

    far = np.linalg.norm(zoomed - zoomed[7], axis=1).argmax()
    page.locator("#names").uncheck()
    find(page, result.ids[far])
    picture = pixels(page)
    x, y = places(page)[far].round().astype(int)
    np.testing.assert_allclose([y, x], np.array(picture.shape[:2]) / 2, atol=2)
    assert coloured(picture[y - 15 : y + 15, x - 15 : x + 15], INK, 0.1) > 20  # its ring
    page.get_by_role("button", name="Fit").click()
    np.testing.assert_allclose(places(page), whole, atol=0.01)


def test_colouring_by_each_kind_of_column_and_saving_it_with_a_key(show, result):
    days = pd.DataFrame({"kind": result.labels, "day": np.arange(200) % 2}, result.ids)
    judged = replace(result.judge(days), features={"CD3E": np.float32(np.arange(200) < 40)})
    page = show(judged)
    for title, names in {"day": [*"01"], "Cluster": [*"01234"]}.items():
        page.select_option("#colour-by", label=title)
        expect(page.locator("#legend .name")).to_have_text(names)
    page.select_option("#colour-by", label="CD3E")
    picture = pixels(page)
    assert (
        0
        == coloured(picture, PALETTE[0])
        < coloured(picture, RAMP[-1])
        < coloured(picture, RAMP[0])
    )

    page.select_option("#colour-by", "stability")
    expect(page.locator("#scale")).to_contain_text("two repeats")
    download = saved(page, "Save picture")
    assert download.suggested_filename == "tsnemble-Consensus-Stability.png"
    key = imread(download.path(), "png")[:, 2400:]
    assert all(coloured(key, colour) > 20 for colour in RAMP)
    page.select_option("#colour-by", label="kind")
    key = imread(saved(page, "Save picture").path(), "png")[:, 2400:]
    assert all(coloured(key, colour) > 20 for colour in PALETTE[:5])


@pytest.fixture(scope="module")
def sliced():
    """A blob that is cut in two, a second one, and a third whose six labels are random."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 5)) + 30 * np.eye(5)[np.arange(900) // 300]
    halves = np.where(X[:300, 4] < 0, "left", "right")
    return fit(X, [*halves, *["island"] * 300, *rng.choice([*"abcdef"], 300)])


def test_a_line_shows_a_relation_and_leads_to_its_evidence(show, sliced):
    page = show(sliced)
    assert {*names_on_map(page)} == {"left", "right", "island"}  # none on the cloud of six
    assert [relation for relation, _ in lines(page)].count("mixed") == 5
    (middle,) = (middle for relation, middle in lines(page) if relation == "continuum")
    x, y = np.round(middle).astype(int)
    assert coloured(pixels(page)[y - 1 : y + 2, x - 1 : x + 2], INK)
    page.mouse.click(*on_screen(page, middle))
    expect(page.locator("#summary h3")).to_have_text("left and right")
    expect(page.locator("#summary")).to_contain_text("No border was detected")
    expect(page.locator("#summary")).to_contain_text("0 of 2 repeats show the two as separate")

    page.keyboard.press("Escape")
    page.locator(".pairs button", has_text="left").click()
    expect(page.locator("#count")).to_contain_text("300 rows")
    expect(page.locator("#map")).to_be_in_viewport()
    legend_entry(page, "island").click()
    expect(page.locator("#summary .sentence")).to_have_text(sliced.groups["sentence"]["island"])

    page.keyboard.press("Escape")
    page.locator("#names").uncheck()
    page.locator("#relations").uncheck()
    assert not coloured(pixels(page), INK)  # nor is there a scrap of other text


@pytest.mark.parametrize("kind", ODD_KINDS)
def test_odd_results_are_drawn(show, kind):
    page = show(odd_result(kind))
    assert np.ptp(pixels(page), axis=2).max() > 0.3  # something is in colour
    find(page, "1")
    expect(page.locator("#summary h3")).to_have_text("Search for “1”")
    assert not {"nan", "undefined"} & {*page.locator("body").inner_text().lower().split()}


def test_a_solid_map_turns(show):
    page = show(odd_result("continuous labels, 3-D"))
    before = places(page)
    page.locator("#turn").click(position={"x": 10, "y": 8})
    assert abs(places(page) - before).max() > 50
