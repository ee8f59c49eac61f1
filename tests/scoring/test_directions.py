"""Two-way calls from captions to the exit status, with the real encoder. The source is text, so nothing is heard."""

import json
from itertools import groupby

import pytest
from rich.console import Console

import live_monitor
from live_monitor.analysis.sentences.matching import TimedWord, text_of
from live_monitor.analysis.spoken_languages import sorted_output, sorted_source, sorted_text
from live_monitor.analysis.turns import turns_in
from live_monitor.errors import InputError
from live_monitor.running.planning import plan
from live_monitor.running.saved import read_result
from live_monitor.settings import Settings, analysis_settings, as_json
from live_monitor.speech.stream import find_speech
from live_monitor.views.terminal.summary import print_summary
from testkit.conversations import conversation, in_order, record
from testkit.services import KEY
from tests.analysis.test_account import said as timed

slow = pytest.mark.slow
LAGS = ("word_lag_s", "word_lag_p90_s", "turn_gap_s", "turn_gap_p90_s", "turn_end_s", "delivered_share")


def scored(folder, source, output, between="en,de", **arguments):
    return live_monitor.score(record(folder / "call", source, output, between=between), **arguments)


@slow
@pytest.mark.parametrize("gaps_s", [(1, 2.5), (-4, -3), (4.5, -4)], ids=["in turn", "at once", "close together"])
def test_each_direction_measures_as_it_does_alone(tmp_path, gaps_s):
    source, output = conversation(gaps_s=gaps_s, every_s=15)
    result = scored(tmp_path, source["en"] + source["de"], output["en"] + output["de"])
    [item] = result.items
    assert result.exit_status == 0 and item.verdict.state == "ok" and list(item.directions) == ["en-de", "de-en"]
    for (name, own), gap_s in zip(item.directions.items(), gaps_s, strict=True):
        way, language = name.split("-")
        [alone] = live_monitor.score(
            record(tmp_path / name, source[way], output[way], source_lang=way, lang=language)
        ).items
        assert [own.metrics[each] for each in LAGS] == [alone.metrics[each] for each in LAGS]
        assert own.metrics.turn_gap_s == pytest.approx(gap_s) == result.summary.directions[name].turn_gap_s
    for each in (item, *item.directions.values()):
        assert each.complete and result.summary.scored == 1
        assert [each.metrics[name] for name in ("laal_s", "dal_s", "text_laal_s")] == [None] * 3
        assert "one speaker" in each.not_measured["laal_s"] and not any("LAAL" in told for told in each.warnings)
    assert [each.direction for each in item.turns] == ["en-de", "de-en"] * 4
    assert len(item.links) == sum(len(each.links) for each in item.directions.values())
    for link in item.links:
        assert item.output_words[link.word].start_s - item.source_words[link.source].start_s == pytest.approx(
            link.lag_s, abs=1e-5
        )


@slow
@pytest.mark.parametrize(("passed_through", "cause"), [(False, "no_speech"), (True, "untranslated")])
def test_a_system_that_translates_one_way_fails_the_other(tmp_path, passed_through, cause):
    source, output = conversation()
    echo = conversation(targets=("en", "de"))[1]["de"] * passed_through
    result = scored(tmp_path, source["en"] + source["de"], output["en"] + echo)
    [item] = result.items
    good, bad = item.directions.values()
    assert (good.verdict.state, good.metrics.delivered_share, good.metrics.added_share) == ("ok", 1, 0)
    assert (bad.verdict.state, bad.verdict.cause, bad.metrics.delivered_share) == ("failed", cause, 0)
    assert result.exit_status == 3 and item.verdict.cause == cause and item.verdict.reason.startswith("de-en: ")
    assert "set up for both" in item.verdict.reason and "--lang" not in item.verdict.reason
    assert item.metrics.word_lag_s is None and result.summary.turn_gap_s is None
    assert item.metrics.delivered_share == pytest.approx(0.5, abs=0.1)
    assert [(each.start_s, each.words) for each in item.missed] == [
        (each.start_s, each.words) for each in item.turns[1::2]
    ]


@slow
def test_budgets_are_judged_for_each_direction_and_a_saved_result_keeps_them(tmp_path):
    source, output = conversation(gaps_s=(1, 2.5))
    budgets = ["turn_gap_s<2", "failure_rate<5%"]
    result = scored(tmp_path, source["en"] + source["de"], output["en"] + output["de"], budgets=budgets)
    assert result.summary.turn_gap_s < 2 and result.exit_status == 1 and "between:en,de" in result.signature
    assert [(each.direction, each.met) for each in result.budgets] == [("en-de", True), ("de-en", False), (None, True)]
    assert json.loads(result.to_json())["items"][0]["directions"]["de-en"]["verdict"]["state"] == "ok"
    (path := tmp_path / "result.json").write_text(result.to_json())
    assert read_result(path).directions["de-en"].summary.turn_gap_s == pytest.approx(2.5)


@slow
def test_a_direction_that_nobody_spoke_neither_fails_nor_meets_a_budget(tmp_path):
    source, output = conversation()
    result = scored(tmp_path, source["en"], output["en"], budgets=["turn_gap_s<2"])
    assert list(result.items[0].directions) == ["en-de"] and result.items[0].verdict.state == "ok"
    assert [each.met for each in result.budgets] == [True, False]
    assert any("whole turn in de" in each for each in result.items[0].warnings)


@slow
def test_a_reference_is_parted_by_language_and_captions_need_no_spaces(tmp_path):
    source, output = conversation(("en", "zh"))
    said = sorted(output["en"] + output["zh"], key=lambda word: word.start_s)
    result = scored(tmp_path, source["en"] + source["zh"], said, "en,zh", ref="".join(word.text for word in said))
    for own in result.items[0].directions.values():
        assert (own.metrics.text_bleu, own.metrics.turn_gap_s) == pytest.approx((100, 1))


@slow
def test_a_line_of_a_reference_ends_a_turn_without_a_full_stop(tmp_path):
    source, output = conversation()
    said = in_order(output["en"] + output["de"])
    turns = [text_of(list(words)).rstrip(".?") for _, words in groupby(said, lambda word: word in output["en"])]
    (path := tmp_path / "turns.txt").write_text("\n".join(turns), encoding="utf-8")
    [item] = scored(tmp_path, source["en"] + source["de"], said, ref_file=path).items
    assert [own.reference for own in item.directions.values()] == [" ".join(turns[::2]), " ".join(turns[1::2])]
    assert item.reference == " ".join(turns)


ASKED = "Do you have a room for tonight?", "Avez-vous une chambre pour ce soir ?"
TOLD = "Nous avons une belle chambre.", "We have a lovely room."


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        pytest.param([TOLD, ASKED, ("We", "Yes.")], "fr en fr", id="Oui, misheard in the source"),
        pytest.param([ASKED, TOLD, ("Yes.", "We")], "en fr en", id="Oui, misheard in the output"),
        pytest.param([ASKED, TOLD, ("No.", "No.")], "en fr en", id="alike in both"),
        pytest.param([TOLD, ASKED, ("No.", "No.")], "fr en fr", id="alike in both, from the other"),
        pytest.param([TOLD, ASKED, ("Thanks.", "Merci beaucoup.")], "fr en en", id="the same speaker again"),
        pytest.param([TOLD, ASKED, ("Thanks.", "Thanks.")], "fr en en", id="passed through"),
        pytest.param([ASKED, ("No.", "No.")], "en en", id="nobody else speaks"),
    ],
)
def test_a_turn_of_one_word_and_its_answer_go_to_their_speaker(turns, expected):
    sides = [[timed(turn[side], 10 * at + 4 * side) for at, turn in enumerate(turns)] for side in (0, 1)]
    said, heard = ([word for turn in side for word in turn] for side in sides)
    source = sorted_source(said, heard, ("en", "fr"))
    for side, found in zip(sides, (source, sorted_output(source, heard, ("en", "fr"), spoken=True)), strict=True):
        assert found.ways == [way for way, turn in zip(expected.split(), side, strict=True) for _ in turn]


@pytest.mark.parametrize("between", ["en,pt-BR", " en , pt-BR", ["en", "pt-BR"], ("en", "pt-BR")])
def test_between_is_kept_by_a_recording_until_a_language_is_given(between):
    recorded = as_json(analysis_settings({"between": between}))
    assert analysis_settings({}, recorded) == Settings(between="en,pt-BR")
    assert list(analysis_settings({}, recorded).directions) == ["en-pt", "pt-en"]
    assert analysis_settings({"lang": "en"}, recorded).heard_languages == ("en",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"between": each}, "two different languages") for each in ("en", "", "en,fr,de", "en,en-GB", [])),
        ({"between": "en,xx"}, "unknown language 'xx'"),
        ({"between": "en,fr", "source_lang": "en"}, "Leave out --source-lang"),
        ({"between": "en,fr", "align": "ctc"}, "Leave out --align"),
    ],
)
def test_bad_languages_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        analysis_settings(arguments)


@slow
def test_the_terminal_the_report_and_the_exports_show_each_direction(tmp_path):
    source, output = conversation(count=4)
    result = scored(tmp_path, source["en"] + source["de"], output["en"], budgets=["turn_gap_s<2"])
    console = Console(record=True, width=100)
    print_summary(result, console)
    rows = [" ".join(line.split()) for line in console.export_text().splitlines()]
    assert (
        "de-en text n/a 0% n/a n/a FAILED no_speech" in rows
        and "budget met: turn_gap_s<2 for en-de, and it is 1" in rows
    )
    assert any(row.startswith("en-de text 7.00 s 100% 1.00 s") and row.endswith("ok") for row in rows)
    live_monitor.report(result, output=tmp_path / "report.html")
    assert "<h1>Failed: de-en." in (tmp_path / "report.html").read_text()
    assert [(row["direction"], row["verdict"]) for row in result.rows("directions", "")] == [
        ("en-de", "ok"),
        ("de-en", "failed"),
    ]
    assert [row["turn_gap_s"] for row in result.rows("turns", "")] == [1, None, 1, None]


def test_a_budget_that_the_other_speaker_s_turns_would_decide_is_refused():
    with pytest.raises(InputError, match="Use word_lag_s or turn_gap_s"):
        plan("ws://127.0.0.1:1", None, {"between": "en,fr", "budgets": ["p90(laal_s)<3"]})


def test_an_adapter_is_told_both_languages_and_the_sample_takes_turns(tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    planned = plan("ws://127.0.0.1:1", None, {"between": "es,de-AT", "adapter": "openai", "budgets": ["turn_gap_s<1"]})
    job, [item] = planned.create(planned.items[0], tmp_path / "call"), planned.items
    assert (job.source_lang, job.lang) == ("es", "de-AT") and "asks only for es into de-AT" in caplog.text
    assert [each.direction for each in planned.budgets] == ["es-de", "de-es"]
    words = [TimedWord(f"{text} ", *times) for text, *times in item.annotations.source_words]
    assert [sorted_text(words, ("es", "de")).ways[turn.start] for turn in turns_in(words)] == ["es", "de"] * 3
    speech = find_speech(item.audio, planned.adapter.input_rate)
    assert (speech[0][0], speech[-1][1]) == pytest.approx((words[0].start_s, words[-1].end_s), abs=0.15)
