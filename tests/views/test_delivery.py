"""What was missed and added, as the headline, the tables, the live view, the report and the exports show it."""

import io
from dataclasses import replace

import pytest

from live_monitor.analysis.snapshot import Course, Snapshot, WordLag
from live_monitor.catalogue import Metrics
from live_monitor.evidence import Added, Stretch
from live_monitor.metrics import headlines
from live_monitor.metrics.delivery_curve import delivery_curve
from live_monitor.metrics.wording import what_is_missed
from live_monitor.result import Verdict
from live_monitor.views import report
from live_monitor.views.export import export
from live_monitor.views.terminal.live import PlainView
from live_monitor.views.terminal.summary import item_table
from testkit.browsers import browsers, opened
from testkit.results import clip, linked, result_of, talk
from testkit.showing import drawn
from tests.views.report.pages import FAILED, PHONE, items_in, page_of
from tests.views.test_summary import summary_of, terminal

MARKUP = "<b>acme</b> [/red]\x1b[2J"


def stretch(words, start, stop):
    text = " ".join(word.text for word in words[start:stop])
    return Stretch(start_s=words[start].start_s, end_s=words[stop - 1].end_s, text=text, words=(start, stop))


def accounted(id, lags_s, missed=(), repeated=None, **others):
    share = 1 - sum(stop - start for start, stop in missed) / len(lags_s)
    scored = linked(id, lags_s, metrics={"delivered_share": share, "added_share": 0.5 if repeated else 0}, **others)
    item = scored.item
    added = [Added(**dict(stretch(item.words, *repeated)) | {"text": MARKUP}, kind="repeat")] if repeated else []
    return scored.with_item(missed=[stretch(item.source_words, *each) for each in missed], added=added)


def faulty():
    return accounted("a", [2] * 5 + [None] * 5 + [2] * 5, missed=[(5, 10)], repeated=(6, 8))


@pytest.mark.parametrize(
    ("delivered", "missed"),
    [
        (0.89, "11%"),
        (0.76, "a quarter"),
        (0.68, "a third"),
        (0.6, "40%"),
        (0.5, "half"),
        (0.02, "nearly all"),
        (0, "all"),
    ],
)
def test_a_share_is_a_fraction_where_one_is_near(delivered, missed):
    assert what_is_missed(Metrics(delivered_share=delivered)) == f"misses {missed} of what is said"


def test_the_first_line_tells_both_only_over_a_tenth():
    sentence = "The listener is 2.0 s behind the speaker, and misses a third of what is said."
    result = result_of([faulty()])
    assert summary_of(result).splitlines()[0] == sentence
    assert f"<h1>{sentence}</h1>" in page_of(result).replace("\N{NO-BREAK SPACE}", " ")
    tenth = summary_of(result_of([accounted("a", [2] * 9 + [None], missed=[(9, 10)])]))
    assert tenth.startswith("The listener is 2.0 s behind the speaker (9 words in 10 within 2.0 s).\n\nDelivered ")
    assert "Added" not in tenth


def test_a_page_of_runs_that_miss_as_much_says_that_they_do():
    page = page_of(result_of([faulty()]), result_of([faulty()]))
    assert "; alpha misses a third of what is said, beta misses a third of what is said.</h1>" in page


def test_a_page_calls_no_run_faster_that_says_less():
    whole = result_of(accounted(f"c{at}", [3 + at / 10] * 15) for at in range(8))
    less = result_of(accounted(f"c{at}", [2 + at / 9] * 10 + [None] * 5, missed=[(10, 15)]) for at in range(8))
    page = page_of(whole, less)
    assert "beta is faster" not in page and "beta is worse than alpha" in page


def test_what_is_missed_is_told_with_no_lag_to_give():
    scored = accounted("a", [2] * 2 + [None] * 6, missed=[(2, 8)])
    figures = scored.item.metrics.model_copy(update=dict.fromkeys(["word_lag_s", "laal_s"]))
    result = result_of([scored.with_item(metrics=figures)])
    sentence = "The listener misses three quarters of what is said."
    assert summary_of(result).startswith(sentence) and f"<h1>{sentence} No delay" in page_of(result)


def test_a_summary_names_the_longest_passages_and_the_faults():
    shown = summary_of(result_of([accounted("a", [2] * 30, [(0, 2), (3, 4), (10, 15), (25, 28)], repeated=(6, 8))]))
    assert "the longest 3 of 4 passages:\n  00:00 to 00:00  bap bart\n  00:04 to 00:05  mip mirt" in shown
    assert "\nAdded " in shown


def test_a_share_that_is_unknown_shows_why_unless_an_earlier_release_saved_it():
    scored = linked("a", [2] * 9)
    reasons = scored.item.not_measured
    known = scored.with_item(not_measured=reasons | {"delivered_share": "the encoder lacks xx"})
    assert "Delivered        n/a  the encoder lacks xx" in summary_of(result_of([known]))
    earlier = scored.with_item(not_measured={name: why for name, why in reasons.items() if name != "delivered_share"})
    assert "Delivered" not in summary_of(result_of([earlier]))


def test_the_share_of_sentences_leads_only_for_want_of_the_share_delivered():
    for delivered, leads in ((0.5, False), (None, True)):
        scored = talk("t", [2] * 8, metrics={"delivered_share": delivered})
        result = result_of([scored.with_item(source_words=scored.item.words)])
        assert ("Sentences timed" in summary_of(result)) == leads
        places = headlines.headline_metrics([result]), headlines.of_call(scored.item), headlines.of_item(scored.item)
        assert {"coverage" in each for each in (*places, headlines.of_window(dict(scored.item.metrics)))} == {leads}


@pytest.mark.parametrize("trusted", [True, False])
def test_the_table_of_items_fits_80_columns_with_nothing_cut(trusted):
    verdict = Verdict(state="doubtful", cause="cumulative_text", reason="It repeats.")
    item = accounted("eighteen-letter-id", [12] * 4, missed=[(3, 4)], verdict=verdict, trusted=trusted).item
    (console := terminal()).print(item_table([item]))
    shown = console.file.getvalue()
    assert max(map(len, shown.splitlines())) <= 80 and "…" not in shown
    assert all(part in shown for part in ("Delivered", "75%", "12.00 s", "cumulative_text"))
    assert ("NOT" in shown) != trusted


def test_the_delivery_curve_by_hand():
    # Of five words, the second has no link and so comes at 2 s, between its neighbours. The last is missed.
    good = accounted("a", [1, None, 3, 3, None], missed=[(4, 5)])
    assert delivery_curve(result_of([good])) == [(1, 0.2), (2, 0.4), (3, 0.8)]
    # The failed item brings the share to 6 in 10, and its short lags flatter nothing.
    failed = accounted("b", [0.1, 0.1, None, None, None], missed=[(2, 5)], verdict=FAILED)
    lags_s, shares = zip(*delivery_curve(result_of([good, failed])), strict=True)
    assert (lags_s, shares) == ((1, 2, 3), pytest.approx((0.15, 0.3, 0.6)))
    assert delivery_curve(result_of([accounted("c", [1, 1], missed=[(0, 2)], verdict=FAILED)])) == []
    assert delivery_curve(result_of([clip("d")])) is None


def snapshot_of(item, **course):
    delivered = [(word.start_s, not 5 <= at < 10) for at, word in enumerate(item.source_words)]
    course = Course(lag_s=2, delivered=delivered, missed=item.missed, added=item.added, **course)
    speech = {"source_speech": [(0, 6)], "heard_speech": [(2, 4), (6, 8)], "final_words": item.words}
    others = {"provisional_words": [], "system_text": "", "laal_s": 2, "backlog_s": 0, "silent_s": 0}
    return Snapshot("a", "echo", "en", "playing", 8, 6, **speech, **others, instrument=item.instrument, course=course)


def test_the_live_view_marks_both_without_colour_and_grows_no_taller():
    snapshot = snapshot_of(faulty().item)
    shown = drawn(snapshot)
    assert "source  ████××××████" in shown and "█+█" in shown and "[repeat: MIRT MILM]" in shown
    assert (
        "delivered 67%   × missed at 00:02: kop kort" in shown and r"+ repeat at 00:06: <b>acme</b> [/red]\x1b" in shown
    )
    assert len(shown.splitlines()) == len(drawn(replace(snapshot, course=Course())).splitlines())


def test_plain_lines_tell_each_stretch_once_when_the_output_has_moved_on():
    item, view = faulty().item, PlainView(file := io.StringIO())
    view.update(snapshot_of(item, provisional=[WordLag(6, 2)]))
    assert "delivered 67%" in file.getvalue() and "missed" not in file.getvalue()
    for _ in range(2):
        view.update(snapshot_of(item, provisional=[WordLag(9, 2)]))
    assert "missed at 2.0 s: kop" in file.getvalue() and "repeat" not in file.getvalue()
    view.item_closed(item)
    assert [file.getvalue().count(part) for part in ("missed at", "repeat at 6.4 s", "Delivered 67%")] == [1, 1, 1]


def test_exports_hold_what_was_missed_and_added(tmp_path):
    result = result_of([faulty(), accounted("b", [2] * 5)])
    files = {path.name: path.read_text() for to in ("csv", "audacity") for path in export(result, to, tmp_path / to)}
    assert files["missed.csv"].splitlines()[0] == "id,start_s,end_s,count,text,run,repeat"
    assert ",5,kop kort kolm kove kosk," in files["missed.csv"] and ",repeat,run,1" in files["added.csv"]
    assert files["a~account.txt"].splitlines() == [
        "2.000000\t3.800000\tmissed: kop kort kolm kove kosk",
        "6.400000\t7.000000\trepeat: <b>acme</b> [/red] [2J",
    ]
    assert "b~account.txt" not in files and "missed" not in files["a.txt"]
    assert list(result.to_frame("added").kind) == ["repeat"]
    assert result_of([clip("c")]).to_frame("missed").start_s.empty


def test_an_anonymised_report_hides_a_name_in_added_output():
    page = report.render([result_of([faulty()])], ["acme"], 0, anonymise=True)
    assert "acme" not in page and "[hidden]" in items_in(page)[0]["added"][0]["text"]


@pytest.mark.slow
def test_the_report_marks_and_lists_them_and_goes_to_their_moment(tmp_path):
    report.write_output(path := tmp_path / "page.html", page_of(result_of([faulty()])))
    with browsers() as browser, opened(browser("chromium"), path, viewport=PHONE) as page:
        assert "half within 2.00 s, 67% in the end" in page.locator("#delivery").inner_text()
        assert page.locator(".word.missed").all_inner_texts() == ["kop", "kort", "kolm", "kove", "kosk"]
        assert page.locator(".span.fault").all_inner_texts() == ["missed", "repeat"]
        assert "<b>acme</b>" in page.locator("#account").inner_text()
        page.locator("#account .time").first.click()
        assert page.locator("#clock").inner_text().startswith("0:02.0")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
