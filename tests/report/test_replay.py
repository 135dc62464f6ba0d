"""The pitch report's replay and menus, in a real browser."""

import polars as pl
import pytest

from bateia import sports
from bateia.demo import friendly
from tests.report.test_browser import NAMES, browser, page  # noqa: F401


@pytest.fixture(scope="module")
def findings():
    tracking, events = friendly.sample(0, minutes=0.4)
    events = events.with_columns(pl.col("player").replace_strict(dict(enumerate(NAMES, 5)), default="other"))
    return sports.findings.pitch(sports.pitch.read(tracking, events))


def test_the_replay_plays_on_a_true_pitch_and_a_menu_changes_the_map(page):  # noqa: F811
    replay = page.get_by_role("figure", name="Replay")
    ball = replay.locator(".scatterlayer .trace").last.locator(".point")
    before = ball.get_attribute("transform")
    replay.get_by_text("Play").click()
    page.wait_for_function("chart => chart.layout.sliders[0].active >= 12", arg=replay.element_handle())
    replay.get_by_text("Pause").click()
    assert ball.get_attribute("transform") != before
    box = replay.locator(".shapelayer path").evaluate("path => [path.getBBox().width, path.getBBox().height]")
    assert box[0] / box[1] == pytest.approx(108 / 68, rel=0.01)

    heat = page.get_by_role("figure", name="Heat map of actions: Jade")
    whole_team = heat.evaluate("chart => chart.data[0].z")
    heat.locator(".updatemenu-header").click()
    choices = heat.locator(".updatemenu-dropdown-button")
    assert {*choices.all_text_contents()} & {*NAMES}
    choices.last.click()
    assert heat.evaluate("chart => chart.data[0].z") != whole_team
    assert page.locator("main img, main a[href], svg a").count() == 0
