"""Clicks and keys in Chromium: linked words, crowded marks, the search, and where the focus goes."""

import pytest
from playwright.sync_api import expect

from live_monitor.evidence import WordLink
from testkit.results import clip, linked, result_of, timed
from tests.views.report.pages import PHONE, column, page_of
from tests.views.test_delivery import accounted

pytestmark = pytest.mark.slow


def test_a_word_lights_the_words_that_it_is_linked_to(browse):
    scored = linked("talk", [2.0] * 20)
    pairs = [(0, 0), (4, 1), (5, 1), (1, 3), (2, 2)]
    scored = scored.with_item(links=[WordLink(source=source, word=word, lag_s=2) for source, word in pairs])
    page = browse(page_of(result_of([scored])))
    spoken, heard = page.locator(".source-words .word"), page.locator(".words .word")
    for word, lit, lines in [
        (heard.nth(1), ["bask", "kop", "BART"], 2),
        (heard.nth(3), ["bart", "BAVE"], 1),
        (spoken.nth(5), ["kop", "BART"], 1),
        (heard.nth(6), ["KORT"], 0),
    ]:
        word.click()
        assert page.locator(".word.current").all_inner_texts() == lit
        assert page.locator(".word-links .current").count() == lines


def test_each_of_the_items_under_one_mark_can_be_opened(browse):
    text = "one two three four"
    page = browse(page_of(result_of(clip(f"c{at}", 2 + at // 2 / 1000, text, text) for at in range(4))), viewport=PHONE)
    expect(page.locator(".pile-size")).to_have_text("×4")
    mark = page.locator("a.mark").first
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.click(box["x"] + 6, box["y"] + 6)
    for at in range(4):
        page.locator(".pile a").nth(at).click()
        assert page.inner_text("#item-title") == f"c{at}"
        page.go_back()
    page.keyboard.press("Escape")
    expect(page.locator(".pile")).to_be_hidden()


def test_a_talk_s_chart_fills_its_width_and_keeps_its_text_readable(browse):
    page = browse(page_of(result_of([linked("talk", [2.0] * 150)])))
    for width in (1440, 800, 390):
        page.set_viewport_size({"width": width, "height": 800})
        picture = page.locator("#talks svg:visible")
        assert picture.bounding_box()["width"] > 0.8 * min(width, 1200) and picture.bounding_box()["height"] < 300
        assert 11 < picture.locator("text").first.bounding_box()["height"] < 20


def test_a_search_needs_no_accents(browse):
    said = {
        "fr": "un Été à Noël",
        "pl": "Łódź",
        "vi": "đường",
        "ar": "كَتَبَ",
        "ja": "がっこう",
        "de": "Straße",
        "en": "cafe",
    }
    items = [clip(id, said=text) for id, text in said.items()]
    page = browse(page_of(result_of([*items, clip("es", source_words=timed("el niño", 0, 2))])))
    searches = {"ete a noel": "fr", "lodz": "pl", "duong": "vi", "كتب": "ar", "strasse": "de", "café": "en"}
    for typed, id in (searches | {"el nino": "es", "がっこう": "ja", "かっこう": ""}).items():
        page.get_by_label("Search items").fill(typed)
        assert column(page, "Item") == id.split(), typed


def test_back_returns_to_the_row_and_space_acts_on_what_has_the_focus(browse):
    page = browse(page_of(result_of(accounted(f"c{at}", [3 - at / 10] * 20, [(2, 4), (10, 13)]) for at in range(3))))
    row = page.locator("#item-rows a").nth(1)
    row.press("Enter")
    expect(page.locator("#item-title")).to_be_focused()
    page.go_back()
    expect(row).to_be_focused()
    expect(page.locator("#item-title")).to_have_text("c0")

    page.keyboard.press("Space")
    expect(page.locator("#item-title")).to_have_text("c1")
    expect(page.locator("#item-title")).to_be_focused()
    for at, clock in ((1, "0:04.0"), (0, "0:00.8")):
        page.locator("#account .time").nth(at).press("Space")
        expect(page.locator("#clock")).to_contain_text(clock)

    passage = page.locator("#missed a").nth(2)
    passage.press("Enter")
    assert (page.inner_text("#item-title"), page.inner_text("#clock")[:6]) == (passage.inner_text()[:2], "0:04.0")
    page.go_back()
    expect(passage).to_be_focused()
