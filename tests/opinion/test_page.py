"""The test as a rater takes it, in real browsers. The answers are scripted."""

import json

import pytest

from live_monitor import opinion
from live_monitor.opinion.design import SCALES
from live_monitor.views.opinions import table
from testkit.browsers import browsers, downloaded, opened
from testkit.raters import HUMAN
from testkit.sound import needs_sound, sound_server
from tests.opinion.runs import owners

pytestmark = [pytest.mark.slow, needs_sound]
PHONE = {"width": 390, "height": 750}
ANSWERS = {"acme": "213", "zenith": "453", HUMAN: "544"}


@pytest.fixture(scope="module")
def browser():
    with sound_server() as (environment, _), browsers(environment) as start:
        yield start


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def start(page, name):
    page.click("#rater")
    press(page, *name, "Enter")


def heard(page):
    """The clip on show, once it has played to its end."""
    page.wait_for_function("() => !document.querySelector('fieldset').disabled")
    return page.evaluate("document.querySelector('#clip').dataset.audio")


def shown(page, selector):
    return page.evaluate("(selector) => document.querySelector(selector).getClientRects().length > 0", selector)


@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_from_the_page_to_the_table(browser, name, runs, made, command, tmp_path):
    whose = owners(made.design, runs)
    with opened(browser(name), command(tmp_path / "test", items=1), viewport=PHONE) as page:
        start(page, "r1")
        press(page, *ANSWERS[whose[heard(page)]], "Enter")

        second = heard(page)
        press(page, ANSWERS[whose[second]][0], "Enter")
        (tmp_path / "early.json").write_bytes(downloaded(page, lambda: page.click("#save-early"))[1])
        page.reload()
        assert (page.inner_text("#place"), heard(page)) == ("Recording 1 of 1, translation 2 of 3", second)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        press(page, *ANSWERS[whose[second]][1:], "Enter")

        for scale, score in zip(SCALES, ANSWERS[whose[heard(page)]], strict=True):
            page.click(f"input[name={scale}][value='{score}']")
        page.click("#next")
        file_name, content = downloaded(page, lambda: page.click("#save"))
    assert file_name.startswith("ratings-r1-") and json.loads(content)["revision"] == 9
    (tmp_path / file_name).write_bytes(content)
    rows = table(opinion.scores(list(runs.values()), list(runs), [tmp_path])).rows
    assert [list(map(str, row)) for row in rows[:4]] == [
        ["acme", "2.00", "1.00", "3.00"],
        ["zenith", "4.00", "5.00", "3.00"],
        ["Human (hidden)", "5.00", "4.00", "4.00"],
        ["zenith vs acme", "+2.00", "+4.00", "+0.00"],
    ]


def test_the_order_follows_the_name_and_favours_no_place(browser, made, runs, command, tmp_path):
    with opened(browser("chromium"), command(tmp_path)) as page:
        order = "(names) => JSON.stringify(names.split(' ').map((name) => orderFor(name).map((step) => step.clip)))"
        orders = json.loads(page.evaluate(order, " ".join(f"r{number}" for number in range(600))))
        assert json.loads(page.evaluate(order, "R0")) == orders[:1]
    whose = owners(made.design, runs)
    assert len(set(map(tuple, orders))) == 600
    assert all(sorted(each) == sorted(whose) for each in orders)
    for place in (0, 1, 2, 17):
        assert all(150 < [whose[each[place]] for each in orders].count(name) < 250 for name in ANSWERS)
    assert all(65 < sum(each[0] in trial.clips for each in orders) < 135 for trial in made.design.trials)


def test_nothing_is_rated_unheard_and_raters_can_share_a_browser(browser, command, tmp_path):
    with opened(browser("chromium"), command(tmp_path)) as page:
        start(page, "r1")
        heard(page)
        press(page, *"111", "Enter", "b", "Tab", "Tab", "Tab", "ArrowRight")
        assert page.evaluate("Object.values(sheet.answers).map(Object.values)") == [[2, 1, 1]]

        page.evaluate("audio.play = async () => {}; 0")
        page.click("#leave")
        start(page, "<b>2")
        press(page, *"555", "Enter")
        assert (page.inner_text("#who"), page.evaluate("[sheet.answers, sheet.at]")) == ("<b>2", [{}, 0])
        page.click("#leave")
        start(page, "R1")
        assert page.evaluate("document.querySelector('input:checked').value") == "2"


def test_a_fourth_number_key_changes_no_answer(browser, command, tmp_path):
    with opened(browser("chromium"), command(tmp_path)) as page:
        start(page, "r1")
        heard(page)
        chosen = "[...document.querySelectorAll('input:checked')].map((input) => input.value).join('')"
        press(page, *"1235")
        assert page.evaluate(chosen) == "123"
        page.reload()
        press(page, "5")
        assert page.evaluate(chosen) == "123"
        press(page, "Backspace", "Backspace", *"451")
        assert page.evaluate(chosen) == "145"


def test_a_rater_is_told_of_missing_audio_and_of_lost_storage(browser, made, tmp_path):
    (tmp_path / "index.html").write_text(made.page(), encoding="utf-8")
    page = browser("chromium").new_page()
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    page.goto((tmp_path / "index.html").as_uri())
    assert not shown(page, "#no-audio") and not shown(page, "#no-storage")
    start(page, "r1")
    page.wait_for_selector("#no-audio")
    assert shown(page, "#no-storage")
    page.close()
