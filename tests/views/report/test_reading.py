"""The page as a reader meets it in Chromium: the first screen, the address, a phone, and controls that hold still."""

import pytest
from playwright.sync_api import expect

from live_monitor import opinion
from live_monitor.views.report import render
from testkit.raters import HUMAN, simulated
from testkit.results import VOCABULARY, linked, result_of, talk
from tests.views.report.pages import DOUBTFUL, FAILED, PHONE, changed, column, page_of

pytestmark = pytest.mark.slow

DESKTOP = {"width": 1280, "height": 720}
ROUTINE = "Word times from tiny have not been checked."
ODD_ID = "dev/a b&c=#é%20"


def echo(delay_s):
    """Twelve items, each slower than the last, and the later ones shorter."""
    items = []
    for at in range(12):
        scored = linked(ODD_ID if at == 5 else f"clip-{at:02}", [delay_s + at / 100] * (20 - at), warnings=[ROUTINE])
        metrics = scored.item.metrics.model_copy(update={"asr_chrf": 20 + 6 * at})
        pairs = {"asr": [("one two three four", "one two three four")]}
        items.append(changed(scored, metrics=metrics).model_copy(update={"pairs": pairs}))
    items[3] = changed(items[3], warnings=[ROUTINE, *["A send was blocked for 300 ms."] * (delay_s == 1)])
    return items


@pytest.fixture(scope="module")
def echoes():
    return page_of(result_of(echo(1)), result_of(echo(2.5)))


@pytest.fixture(scope="module")
def troubled():
    items = echo(1)
    for at, verdict in ((7, FAILED), (8, FAILED), (2, DOUBTFUL)):
        items[at] = changed(items[at], verdict=verdict, warnings=[verdict.reason, ROUTINE])
    return page_of(result_of(echo(2.5)), result_of(items))


def open_item(page):
    return page.inner_text("#item-title"), page.inner_text("#item-runs [aria-current]")


def cut_off(page):
    """Whatever is out of view sideways, or holds more than it shows. The timeline scrolls by design."""
    return page.evaluate("""() => {
        for (const details of document.querySelectorAll("details")) details.open = true;
        const hides = (each) => getComputedStyle(each).overflow !== "visible"
            && (each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 1);
        return [...document.querySelectorAll("body *:not(#view, #view *, #overview, svg, svg *, select)")]
            .filter((each) => hides(each) || each.getBoundingClientRect().right > document.documentElement.clientWidth)
            .map((each) => each.outerHTML.slice(0, 80));
    }""")


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_first_screen_says_who_is_faster_by_how_much_and_if_that_is_chance(browse, echoes, viewport):
    page = browse(echoes, viewport=viewport)
    expect(page.locator("h1")).to_contain_text("alpha is faster than beta by 1.50 s")
    for part, text in (("#meaning", "The times here are delays"), ("#late", "2.54 s"), ("#chance", "Yes")):
        expect(page.locator(part)).to_contain_text(text)
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    expect(page.locator(".headlines .card").first).not_to_be_in_viewport()
    glosses = page.locator(".headlines .gloss").all_inner_texts()
    assert len(set(glosses)) == page.locator(".headlines .card").count() == 4
    expect(page.locator("#signature code")).to_be_hidden()
    assert "noise" not in page.text_content("main")


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_first_screen_of_one_run_answers_three_questions_and_no_more(browse, viewport):
    page = browse(page_of(result_of(echo(1))), viewport=viewport)
    expect(page.locator("header h2")).to_have_text(["How late?", "What was missed?", "Why is it late?"])
    expect(page.locator("#questions")).to_be_in_viewport(ratio=1)
    expect(page.locator("main .card").first).not_to_be_in_viewport()


def test_verdicts_come_before_any_figure_and_lead_to_their_items(browse, troubled):
    page = browse(troubled, viewport=PHONE)
    verdicts = ["beta failed 2 of 12 items: call broke off.", "beta is doubtful on 1 of 12 items: stopped early."]
    expect(page.locator("#verdicts summary")).to_have_text(verdicts)
    assert page.locator("#verdicts").bounding_box()["y"] < page.locator("h1").bounding_box()["y"]
    expect(page.locator("h1")).to_contain_text("No system can be called faster")
    expect(page.locator("h1")).to_be_in_viewport(ratio=1)
    expect(page.locator("#late .line").last).to_contain_text("10 of 12 items doubtful")
    assert page.locator("#warnings").get_by_text("socket closed").count() == 0
    assert column(page, "Item")[:4] == ["clip-08", "clip-07", "clip-02", "clip-11"]

    page.get_by_text(verdicts[0]).click()
    page.get_by_role("link", name="List these items").click()
    assert column(page, "Notes") == ["failed: call broke off"] * 2
    expect(page.locator("#item-rows")).to_be_in_viewport()
    expect(page.locator("#item-warnings li")).to_have_text([FAILED.reason])


def test_back_and_a_reload_keep_the_order_the_search_and_the_item(browse, echoes):
    page = browse(echoes)
    for _ in range(2):
        page.get_by_role("button", name="Word lag").click()
    page.locator("#item-rows a").nth(2).click()
    page.get_by_label("Search items").fill("clip-1")
    page.locator("#item-rows a").last.click()
    assert open_item(page) == ("clip-11", "beta")

    page.go_back()
    for _ in ("as it is", "reloaded"):
        assert open_item(page) == ("clip-02", "alpha")
        expect(page.get_by_label("Search items")).to_have_value("clip-1")
        assert column(page, "Word lag") == ["1.10 s", "1.11 s", "2.60 s", "2.61 s"]
        page.reload()
    assert page.url.endswith("#sort=word_lag_s&order=ascending&item=clip-02&run=alpha&search=clip-1")
    page.go_forward()
    assert open_item(page) == ("clip-11", "beta")


def test_the_address_names_an_item_by_id_and_says_when_it_is_unknown(browse, echoes):
    page = browse(echoes, "#item=clip-01&run=alpha")
    assert open_item(page) == ("clip-01", "alpha")
    expect(page.locator("#item-title")).to_be_in_viewport()
    expect(page.locator("#item-rows [aria-current]")).to_contain_text("clip-01")

    for fragment, unknown in [
        ("item=clip-99", "item “clip-99”"),
        ("item=clip-01&run=gamma", "item “clip-01” in “gamma”"),
        ("sort=charm&only=gamma", "run “gamma”, column “charm”"),
        ("item-12", "“item-12”"),
    ]:
        page.evaluate("(fragment) => { scrollTo(0, 0); location.hash = fragment }", fragment)
        expect(page.get_by_role("alert")).to_contain_text(unknown)
        expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(page.locator("#item")).to_be_visible(visible="item" not in fragment)

    page.get_by_role("link", name=ODD_ID, exact=True).click()
    page.reload()
    assert open_item(page) == (ODD_ID, "beta")
    expect(page.locator("#unknown")).to_be_hidden()


def test_the_worst_come_first_runs_filter_and_only_a_real_warning_is_a_badge(browse, echoes):
    page = browse(echoes)
    assert open_item(page) == ("clip-11", "beta")
    assert column(page, "Word lag") == [f"{2.61 - at / 100:.2f} s" for at in range(10)]

    page.get_by_label("Runs to list").select_option("alpha")
    page.reload()
    assert set(column(page, "Run")) == {"alpha"}
    notes = dict(zip(column(page, "Item"), column(page, "Notes"), strict=True))
    assert {id: note for id, note in notes.items() if note} == {"clip-03": "1 warning"}
    expect(page.locator("#warnings li")).to_contain_text(["A send was blocked", "every item"])


def test_next_stays_under_the_mouse(browse, troubled):
    page = browse(troubled, viewport=PHONE)
    for label, clicks in (("Next page", 2), ("Next item", 11)):
        button = page.get_by_label(label)
        button.evaluate("(button) => button.scrollIntoView({ block: 'center' })")
        box = button.bounding_box()
        for _ in range(clicks):
            page.mouse.click(box["x"] + 15, box["y"] + 15)
            assert button.bounding_box() == pytest.approx(box, abs=2)
    assert open_item(page) == ("clip-03", "alpha")
    expect(page.locator("#page-range")).to_contain_text("11–20 of 24")


def test_an_item_s_timeline_has_one_scale_in_every_run(browse, echoes):
    page = browse(echoes, "#item=clip-00&run=alpha")

    def places():
        return [page.locator(f"{lane} .word").nth(9).bounding_box()["x"] for lane in (".source-words", ".words")]

    for run, later in (("beta", True), ("alpha", False)):
        spoken, heard = places()
        page.locator("#item-runs").get_by_text(run).click()
        assert places()[0] == pytest.approx(spoken, abs=1) and (places()[1] > heard) == later
        page.get_by_label("Zoom in").click()


def test_a_mark_is_large_named_and_opens_its_item(browse, echoes):
    page = browse(echoes, "#search=clip-1", viewport=PHONE)
    mark = page.get_by_label("clip-04 in beta")
    mark.evaluate("(mark) => mark.scrollIntoView({ block: 'center' })")
    box = mark.bounding_box()
    assert box["width"] >= 12
    # Its quality is 44, and its delay 2.54 s.
    ticks = {each.text_content(): each.bounding_box() for each in page.locator(".plot:has(.mark) text").all()}
    assert ticks["50"]["y"] < box["y"] < ticks["25"]["y"] and ticks["2.0"]["x"] < box["x"]

    beside = box["x"] + box["width"] + 4, box["y"] + 6
    page.mouse.move(*beside)
    expect(page.locator(".mark-name")).to_have_text("clip-04 in beta: Word lag 2.54 s, ASR-chrF 44.0")
    page.mouse.click(*beside)
    assert open_item(page) == ("clip-04", "beta")
    expect(page.get_by_label("Search items")).to_have_value("clip-1")


def test_nothing_is_out_of_view_at_any_width(browse, troubled):
    page = browse(troubled)
    for width in (320, 390, 768, 1030, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function("() => new Promise((done) => requestAnimationFrame(() => done(true)))")
        assert cut_off(page) == [], width
    page.set_viewport_size(PHONE)
    expect(page.locator("#figures [data-metric=word_lag_s] td")).to_contain_text(
        ["alpha 2.5", "beta 1.0"], use_inner_text=True
    )
    page.get_by_label("Order").select_option("ascending word_lag_s")
    assert column(page, "Word lag")[0] == "1.00 s"


def test_the_ratings_can_be_read_on_a_phone(browse, monkeypatch):
    scores = simulated({"a-system-with-a-long-name": 3, "beta": 4, HUMAN: 4.5}, raters=10, items=20, seed=0)
    monkeypatch.setattr(opinion, "scores", lambda *_: scores)
    page = browse(render([result_of(echo(1))] * 2, scores.systems, 0, ratings=["ratings"]), viewport=PHONE)
    broken = """(cells) => cells.flatMap((cell) => {
        const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range(), found = [];
        while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/[^\\s-]+/g)) {
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            const [first, ...rest] = range.getClientRects();
            if (rest.length || first?.right > cell.getBoundingClientRect().right + 1) found.push(word[0]);
        }
        return found;
    })"""
    assert page.locator("#ratings tr > *").evaluate_all(broken) == [] == cut_off(page)
    expect(page.locator("#ratings thead th:visible")).to_have_count(3)


def test_a_long_text_says_that_there_is_more(browse):
    references = [" ".join(VOCABULARY[at : at + 6]) for at in range(30)]
    page = browse(page_of(result_of([talk("x" * 120, [2] * 30, references=references)])), viewport=PHONE)
    page.locator("#overview").press("End")
    assert cut_off(page) == []
    said, prose = page.inner_text("#said"), page.locator(".prose").first
    assert said.startswith("… ") and said.endswith(references[-1]) and prose.inner_text().endswith(" …")

    page.get_by_role("button", name="Show all of it").first.click()
    expect(prose).to_have_text(" ".join(references))
    page.get_by_role("button", name="Show the other 18 rows").click()
    expect(page.locator("#sentence-rows tr")).to_have_count(30)
