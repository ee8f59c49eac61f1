"""The report: what it embeds, what it refuses, and the page itself in Chromium."""

import re
from statistics import fmean
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from live_monitor.comparison import intervals
from live_monitor.errors import InputError
from live_monitor.evidence import Stretch
from live_monitor.result import Result, Summary
from live_monitor.views.report import charts, render, write_output
from testkit.command import live_monitor
from testkit.recordings import write_recording
from testkit.results import clip, linked, result_of, simulated, talk, timed
from testkit.speech import streamed
from tests.views.report.pages import FAILED, changed, column, items_in, page_of

HOSTILE = '</script><img src=x onerror="alert(1)"><!-- {{ 7*7 }} $\\frac$ &amp; \u2028 é 日本'


@pytest.mark.slow
def test_clicking_a_word_plays_from_it_and_shows_what_had_been_said(browse, tmp_path, source, reply):
    write_recording(tmp_path / "run" / "news", source, streamed(reply, 1.5), reference=reply.text)
    done = live_monitor("report", tmp_path / "run", "--asr", "tiny", "-o", tmp_path / "new folder" / "página.html")
    assert done.returncode == 0, done.stderr
    report = (tmp_path / "new folder" / "página.html").read_text(encoding="utf-8")
    assert str(tmp_path) not in report

    page = browse(report)
    text, start_s, _ = items_in(report)[0]["words"][3]
    assert start_s == pytest.approx(reply.words_at(1.5)[3][1], abs=0.2)
    page.locator(".words .word").nth(3).click()
    page.wait_for_function("(at) => document.querySelector('audio').currentTime > at + 0.3", arg=start_s)
    played = page.evaluate("() => { const {played} = document.querySelector('audio'); return played.start(0) }")
    assert played == pytest.approx(start_s, abs=0.002)

    page.evaluate("document.querySelector('audio').playbackRate = 0")
    page.locator(".words .word").nth(3).click()
    said = page.locator("#said").inner_text().split()
    assert (len(said), said[-1]) == (4, text)
    expect(page.locator(".words .word.current")).to_have_text(text)
    expect(page.locator("#item-texts")).to_contain_text(reply.text)


def test_the_word_lags_of_the_charts_are_the_terms_of_laal():
    scored = clip("a", 1.3, "one two three four five", "a reference with seven words in it", duration_s=4)
    before_end = sum(word.start_s < 4 for word in scored.item.words)
    terms = [lag_s for _, lag_s in charts.pace_lags(scored)]
    assert fmean(terms[: before_end + 1]) == pytest.approx(scored.item.metrics.laal_s)


def test_sentences_translated_as_one_have_one_lag():
    item = talk("a", [1.0, 3.0, 3.0, None, 2.0], groups=[0, 1, 1, 2, 3]).item
    assert charts.sentence_lags(item) == [(0, 1), (5, 3), (20, 2)]


def test_the_charts_leave_out_a_failed_item_as_the_figures_do():
    cut = clip("cut", 9, reference="one two three four", verdict=FAILED)
    result = result_of([clip(id, 2, reference="one two three four") for id in "ab"] + [cut])
    _, (scatter, spread, _) = charts.charts([result])
    assert [mark.item.id for mark in scatter.marks if mark.item] == ["a", "b"]
    assert spread.readings == ["half within 2.00 s, 9 in 10 within 2.00 s"]


def test_the_spread_of_delays_climbs_by_each_ones_share():
    result = result_of([clip(str(at), lag_s) for at, lag_s in enumerate([1, 2, 2, 4])])
    picture = ElementTree.fromstring(charts.charts([result])[1][0].svg)
    path = next(each.get("d") for each in picture.iter("path") if "--run-0" in each.get("style"))
    x, y = np.array(re.findall(r"[\d.]+", path), float).reshape(-1, 2).T
    assert 1 + 3 * (x - x[0]) / (x[-1] - x[0]) == pytest.approx([1, 1, 2, 2, 4, 4], abs=0.01)
    assert (y[0] - y) / np.ptp(y) == pytest.approx([0, 0.25, 0.25, 0.75, 0.75, 1], abs=0.01)


@pytest.mark.parametrize("name", ["r.pdf", "r.SVG", "r.png", "r.html.txt"])
def test_a_name_that_is_not_for_html_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"compare RUN\.\.\. --figure FILE\.pdf"):
        write_output(tmp_path / name, "")
    for usable in ("r.HTML", "r.htm", "r"):
        write_output(tmp_path / usable, "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r", "r.HTML", "r.htm"]


@pytest.mark.slow
def test_only_an_earlier_report_is_replaced(tmp_path):
    path = tmp_path / "report.html"
    for id in ("first", "second"):
        write_output(path, page_of(result_of([clip(id, said="")])))
        assert items_in(path.read_text(encoding="utf-8"))[0]["id"] == id

    path.write_text("<!doctype html>my thesis")
    done = live_monitor("report", tmp_path, "-o", path)
    assert (done.returncode, path.read_text()) == (2, "<!doctype html>my thesis")
    assert "is not a live-monitor report" in done.stderr
    for unusable, cause in ((tmp_path, "is a folder"), (path / "report.html", "cannot write")):
        with pytest.raises(InputError, match=cause):
            write_output(unusable, "")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.slow
def test_runs_are_compared_and_the_table_sorts_and_searches(browse):
    runs = simulated(30, 1), simulated(30, 2, lag_s=2.5)
    page = browse(page_of(*runs))
    card = page.locator("#late[data-metric=laal_s]")
    for run in runs:
        laal = intervals(run)["laal_s"]
        expect(card).to_contain_text(f"{laal.value:.2f} s")
        expect(card).to_contain_text(f"{laal.low:.2f} s to {laal.high:.2f} s")
    expect(page.locator("#comparison li").first).to_contain_text("beta is slower than alpha.")
    expect(page.locator("#signature")).to_contain_text(runs[0].signature)

    laals = [f"{value:.2f} s" for value in sorted(item.metrics.laal_s for run in runs for item in run.items)]
    for expected in (laals[::-1], laals):
        page.get_by_role("button", name="LAAL").press("Enter")
        assert column(page, "LAAL") == expected[:10]
    page.get_by_label("Next page").click()
    assert column(page, "LAAL") == laals[10:20]
    page.get_by_label("Search items").fill("CLIP-0007")
    assert sorted(column(page, "Run")) == ["alpha", "beta"]


@pytest.mark.slow
def test_a_missing_figure_shows_its_reason_and_a_custom_one_its_value(browse):
    items = [clip("silent", said=""), clip("polite", metrics={"politeness": 0.75})]
    plain = result_of([clip("silent", said=""), clip("polite")])
    counts = plain.summary.counts | {"politeness": 1}
    summary = Summary(**dict(plain.summary) | {"politeness": 0.75, "counts": counts})
    result = Result(signature="s", summary=summary, items=[each.item for each in items], scored=items)
    page = browse(page_of(result))
    expect(page.locator(".card[data-metric=politeness] strong")).to_have_text("0.750")
    expect(page.locator(".card[data-metric=asr_bleu] strong")).to_have_text("n/a")
    expect(page.locator(".card[data-metric=asr_bleu]")).to_contain_text(summary.not_measured["asr_bleu"])
    expect(page.locator("header")).to_contain_text("alpha failed 1 of 2 items: no output.")
    expect(page.locator("#item-figures dd").first).to_have_text("n/a: no speech was heard")
    for _ in ("descending", "ascending"):
        page.get_by_role("button", name="politeness").click()
        assert column(page, "politeness") == ["0.750", "n/a"]


@pytest.mark.slow
def test_text_from_users_and_systems_stays_text(browse):
    texts = dict.fromkeys(["source_name", "source_text", "system_text", "end_reason"], HOSTILE)
    others = {"warnings": [HOSTILE], "details": {HOSTILE: HOSTILE}, "signature": {"asr": HOSTILE}}
    result = result_of([talk(HOSTILE, [1, 2], references=[HOSTILE, HOSTILE], **texts, **others)])
    page = browse(render([result, result], [HOSTILE, "other \udcff"], 15))
    assert page.locator("img").count() == 0
    for selector in (".runs bdi", "#item-title", "#item-rows a", "#item-routine li", "#sentence-rows p", ".prose"):
        assert page.locator(selector).first.text_content() == HOSTILE
    page.locator(".mark[href]").last.dispatch_event("click")
    page.reload()
    expect(page.locator("#item-runs [aria-current]")).to_contain_text("other")


@pytest.mark.slow
def test_a_long_talk_works_by_keyboard_on_a_phone_in_the_dark(browse):
    lags_s = [None if index == 7 else 2.0 for index in range(360)]
    invented = [Stretch(start_s=2, end_s=3, text="this is", words=(0, 2))]
    references = [f"this is sentence number {index}" for index in range(360)]
    result = result_of([clip("short"), talk("keynote", lags_s, references=references, invented=invented)])
    page = browse(page_of(result), "#item=keynote", viewport={"width": 360, "height": 740}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 18, 25)"
    expect(page.locator("figure h3", has_text="keynote")).to_be_visible()
    expect(page.locator("#sentence-rows tr", has_text="not translated")).to_contain_text("number 7")
    expect(page.locator(".word.invented")).to_have_text(["this", "is"])

    page.locator("#overview").focus()
    for key in ("PageUp", "PageUp", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#speaking-text")).to_have_text("this is sentence number 12")
    assert page.locator("#said").inner_text().endswith("10 this is sentence number 11")
    for key in ("Tab", "End", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    assert page.locator("#said").inner_text().endswith("358 this is sentence number")
    expect(page.locator("#clock")).to_contain_text("29:59.4")
    expect(page.locator(".words .word.current")).to_be_in_viewport()


@pytest.mark.slow
def test_a_text_log_has_a_timeline_without_audio(browse):
    text = "今日は晴れ"
    log = changed(clip("log", said=text, language="ja", system_text=text), words=[], text_words=timed(text, 1, 5, "ja"))
    page = browse(page_of(result_of([log])))
    expect(page.locator("#play")).to_be_disabled()
    expect(page.locator("#audio-note")).to_contain_text("has no audio")
    page.locator(".words .word").nth(2).click()
    expect(page.locator("#said")).to_have_text("今日は")

    lane = page.locator(".lane.source").bounding_box()
    second_px = page.locator(".words .word").first.bounding_box()["x"] - lane["x"]
    page.locator(".lane.source").click(position={"x": 4.5 * second_px, "y": 30})
    expect(page.locator("#said")).to_have_text("今日は晴")


def test_runs_that_share_no_item_are_shown_uncompared():
    report = page_of(result_of([clip("a")]), result_of([clip("b")]))
    assert "the runs were not compared, since no item is in all the runs" in report
    assert [item["id"] for item in items_in(report)] == ["a", "b"]


def test_a_translation_scored_for_quality_alone_has_not_failed():
    scored = clip("finished", reference="one two three five", metrics={"laal_s": None, "yaal_s": None})
    report = page_of(result_of([scored]))
    [item] = items_in(report)
    assert (item["state"], item["untimed"]) == ("ok", True)
    assert "<h1>No delay was measured: " in report
    assert "<figure" not in report


@pytest.mark.slow
def test_word_lag_leads_and_each_link_joins_its_two_words(browse):
    page = browse(render([result_of([linked("talk", [2.0, None, 2.5, 2.5, 2.5, 3.0])])], ["run"], 0))
    expect(page.locator("h1")).to_have_text("The listener is 2.5 s behind the speaker.")
    expect(page.locator("#late")).to_contain_text("2.50 s 9 timed words in 10 within 2.80 s")
    expect(page.locator("figure", has_text="Time in the source")).to_contain_text("Word lag (s)")
    expect(page.locator(".word-links line")).to_have_count(5)
    line = page.locator(".word-links svg").nth(1).bounding_box()
    spoken, heard = page.locator(".source-words .word").nth(2), page.locator(".words .word").nth(1)
    assert spoken.inner_text().upper() == heard.inner_text()
    ends = [each.bounding_box()["x"] for each in (spoken, heard)]
    assert [line["x"], line["x"] + line["width"]] == pytest.approx(ends, abs=1)
