"""The report of several outputs opens with their table."""

import pytest

from live_monitor.views.report import render
from testkit.outputs import booth, event
from tests.views.report.pages import PHONE, items_in, page_of


def four():
    return event(booth("de", 2), booth("fr", 6), booth("ja", None), booth("es", 3))


@pytest.mark.slow
@pytest.mark.parametrize("viewport", [PHONE, {"width": 1280, "height": 720}])
def test_the_first_screen_has_every_output_with_the_worst_first(browse, viewport):
    page = browse(page_of(four()), viewport=viewport)
    assert page.inner_text("h1").startswith("Failed: ja. Other listeners are from 2.0")
    assert page.locator("#outputs .run").all_inner_texts() == ["ja", "fr", "es", "de"]
    assert page.locator("#outputs [data-label='Word lag']").all_inner_texts() == ["n/a", "6.03 s", "3.02 s", "2.02 s"]
    assert page.locator("#outputs thead th").all_text_contents() == [
        "output",
        "Word lag",
        "at p90",
        "Delivered",
        "verdict",
    ]
    box = page.locator("#outputs").bounding_box()
    assert box["y"] + box["height"] < viewport["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    page.click("#outputs a:has-text('fr')")
    assert page.inner_text("#item-title") == "talk5"
    assert page.locator("#item-runs a").count() == 4 and page.inner_text("#item-runs [aria-current]") == "fr"


def test_languages_are_not_compared_as_systems_are():
    report = page_of(four())
    assert 'id="comparison"' not in report and "scores cannot be compared between languages" in report
    assert {each["language"] for each in items_in(report) if each["run"] == 0} == {"ja"}


def test_names_stay_text_and_can_be_hidden():
    runs = [event(booth("de<b>x", 2), booth("fr", 3), folder=name) for name in ("acme", "globex")]
    assert "acme: de&lt;b&gt;x" in (report := render(runs, ["acme", "globex"], 0)) and "de<b>x" not in report
    hidden = render(runs, ["acme", "globex"], 0, anonymise=True)
    assert "System B: fr" in hidden and "acme" not in hidden and "globex" not in hidden
