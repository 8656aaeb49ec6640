"""The report as a document: its text, and how it reads on a phone, in the dark and on paper."""

from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from tests.report.conftest import AWKWARD, PHONE, odd_result
from tests.report.reader import coloured, drag, legend_entry, on_screen, pixels, places, until
from tsnemble.report.colours import PALETTE


def test_users_text_shows_as_text(show, result):
    data = result.manifest["data"] | {"reading": [AWKWARD[0]], "name": "<i>cells\x1b.csv"}
    page = show(replace(result, manifest=result.manifest | {"data": data}))
    assert page.locator("#reading").inner_text() == AWKWARD[0]
    assert page.locator("h1").inner_text().endswith(r"of <i>cells\x1b.csv")
    assert {*page.locator("#legend .name").all_inner_texts()} == {*AWKWARD}
    assert {*page.locator(".group .name").all_inner_texts()} == {*AWKWARD}
    assert page.locator(".sentence").all_inner_texts() == result.groups["sentence"].tolist()
    labels = page.locator("#clusters tbody td:last-child").all_inner_texts()
    assert {*labels} == {f"{name} (100%)" for name in AWKWARD}
    methods = page.locator("#methods").inner_text()
    assert all(str(seed) in methods for seed in result.manifest["seeds"])


def test_the_wheel_scrolls_past_the_map_and_the_methods_can_be_copied(show, result):
    page = show(result)
    before = places(page)
    page.mouse.move(*on_screen(page, (300, 300)))
    page.mouse.wheel(0, 400)
    until(page, "scrollY > 300")
    np.testing.assert_array_equal(places(page), before)

    drag(page, [(1, 8), (200, 8), (400, 8)], "#methods p")
    assert page.evaluate("getSelection().toString()").startswith("200 rows of 6 features")


def test_on_a_phone_a_tap_names_a_row_and_a_swipe_scrolls(show, result):
    page = show(result, **PHONE)
    cut_off = "(nodes) => nodes.filter((node) => node.getBoundingClientRect().right > 390).length"
    assert page.locator("p, dt, h1, td").evaluate_all(cut_off) == 0
    before = places(page)
    page.touchscreen.tap(*on_screen(page, before[7]))
    expect(page.locator("#picked b")).to_have_text(result.ids[7])
    expect(page.locator("#picked b")).to_be_in_viewport(ratio=1)

    touch, (x, y) = page.context.new_cdp_session(page), on_screen(page, (180, 300))
    for kind, up in [("touchStart", 0), *(("touchMove", 30 * n) for n in range(1, 8))]:
        touch.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - up}]}
        )
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    until(page, "scrollY > 100")
    np.testing.assert_array_equal(places(page), before)


def test_it_is_dark_on_a_dark_screen_and_whole_and_light_on_paper(show, result):
    page = show(result, color_scheme="dark")
    assert max(np.median(pixels(page)), np.median(pixels(page, "#findings"))) < 0.2
    on_paper = "addEventListener('beforeprint', () => (window.printed = map.toDataURL()))"
    page.evaluate(on_paper)
    assert page.pdf(format="A4").startswith(b"%PDF")
    page.emulate_media(color_scheme="light")
    until(page, "printed === map.toDataURL()")

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 720, "height": 1040})  # A4, within its margins
    page.evaluate("scrollTo(0, 0)")
    for part in ("#map", "#legend"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
        picture = pixels(page, part)
        assert all(coloured(picture, colour) for colour in PALETTE[:5])
    expect(page.locator("#legend .swatch").first).to_have_css("print-color-adjust", "exact")


def test_each_of_100_long_labels_can_be_highlighted_on_a_page_of_modest_length(show):
    result = odd_result("100 long labels")
    page = show(result)
    assert page.locator("#legend .name").all_inner_texts() == result.groups.index.tolist()
    assert page.evaluate("document.body.scrollHeight") < 9000
    page.locator("#filter").click()
    page.keyboard.type("clone 99")
    expect(page.locator("#legend button")).to_have_count(1)
    legend_entry(page, result.groups.index[99]).click()
    expect(page.locator("#selection td:first-child")).to_have_text([*map(str, range(594, 600))])

    page.locator(".groups .unfold").click()
    page.locator(".group button").nth(70).click()
    expect(page.locator("#summary h3")).to_have_text(result.groups.index[70])
