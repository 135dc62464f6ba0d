"""The report in a real browser, with the network switched off."""

import os
import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from bateia import network

NAMES = ["</script>", "=1+1", "<img src=x onerror=alert(1)>", "<a href='https://example.org'>link</a>", "%{x} &amp;"]


@pytest.fixture(scope="module")
def findings():
    times = [0, 1, 2, 3, 4, 9]
    edges = pl.DataFrame({"source": [*NAMES, NAMES[0]], "target": [*NAMES[1:], NAMES[0], NAMES[2]], "time": times})
    return network.findings.report(network.read(edges, nodes=pl.DataFrame({"node": NAMES, "role": NAMES[::-1]})))


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("BATEIA_BROWSER", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("no Chromium on PATH or in BATEIA_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def page(browser, findings, tmp_path):
    page = browser.new_page(offline=True, viewport={"width": 1100, "height": 900})
    problems = []
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
    page.goto(findings.save(tmp_path).as_uri())
    page.wait_for_selector(".slider-grip-rect")
    yield page
    page.close()
    assert problems == []


def test_the_slider_changes_the_links_and_not_the_places(page):
    def drawn():
        return page.locator(".chart").last.evaluate("chart => chart.data.map(trace => trace.x)")

    before = drawn()
    page.locator(".slider-grip-rect").hover()
    rail = page.locator(".slider-rail-rect").bounding_box()
    page.mouse.down()
    page.mouse.move(rail["x"] + rail["width"], rail["y"], steps=4)
    page.mouse.up()
    page.wait_for_function("() => [...document.querySelectorAll('.chart')].pop().data[0].x.length === 3")
    assert len(before[0]) == 3 * 6
    assert drawn()[1:] == before[1:]


def test_names_stay_text(page):
    assert set(page.locator("table").first.locator("td:first-child").all_inner_texts()) == set(NAMES)
    assert set(page.locator(".legendtext").all_text_contents()) == set(NAMES)
    assert page.locator("main img, main a[href], svg a").count() == 0


def test_rankings_sort_by_value(page):
    table = page.locator("table").first
    table.get_by_role("button", name="closeness").click()
    values = [float(text) for text in table.locator("td:nth-child(5)").all_inner_texts()]
    assert values == sorted(values, reverse=True) != sorted(values)
    table.get_by_role("button", name="closeness").click()
    assert [float(text) for text in table.locator("td:nth-child(5)").all_inner_texts()] == sorted(values)


def test_a_dark_phone(page):
    page.set_viewport_size({"width": 380, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.wait_for_function("() => document.querySelector('.chart')._fullLayout.paper_bgcolor !== '#ffffff'")
    page.wait_for_function("() => document.documentElement.scrollWidth <= 380")
    assert page.locator(".chart .main-svg").first.bounding_box()["width"] < 380


def test_the_notebook_form_draws_its_charts(page, findings):
    page.goto("about:blank")
    page.set_content(findings._repr_html_())
    page.frame_locator("iframe").locator(".slider-grip-rect").wait_for()
    assert page.frame_locator("iframe").locator("h1").inner_text() == findings.title
