"""From captions to the verdict, with the real encoder. The source is text, so nothing is recognised."""

import pytest

import live_monitor
from live_monitor.analysis.analyser import Analyser
from live_monitor.inputs.item import of_recording
from live_monitor.settings import Settings
from live_monitor_replay import Reader
from testkit.recordings import write_recording
from testkit.speech import Script, silence
from testkit.translations import spoken
from tests.analysis.test_account import late, said

pytestmark = pytest.mark.slow
GERMAN = spoken("de")
UNRELATED = "The committee will meet again on Tuesday to go over the plans for the new library."


def record(folder, output, source=GERMAN, language="de", **recording):
    output = sorted(output, key=lambda word: word.start_s)
    return write_recording(
        folder,
        silence(source[-1].end_s),
        Script(tuple((word.start_s, word.text) for word in output)),
        is_text=True,
        source_words=[(word.text.strip(), word.start_s, word.end_s) for word in source],
        settings={"source_lang": language},
        **recording,
    )


def item_of(folder, output, *others, **recording):
    return live_monitor.score(record(folder / "call", output, *others, **recording)).items[0]


def every_other(language):
    return late("en", [0, None, 2, None, 4, None, 6]) + late(language, [None, 1, None, 3, None, 5, None, 7])


@pytest.mark.parametrize(
    ("output", "state", "cause", "delivered"),
    [
        (late("en"), "ok", None, 1),
        (late("en", [0, 1, None, 3, 4, None, 6, 7]), "ok", None, 0.75),
        (late("en", [None, 1, None, None, 4, None, None, 7]), "doubtful", "incomplete", 0.37),
        (late("en", [*[None] * 7, 7]), "failed", "incomplete", 0.12),
        (late("en", range(5)) + said("Goodbye.", 57), "doubtful", "stopped_early", 0.62),
        (late("en", [*range(8), *[7] * 5]), "doubtful", "added_output", 1),
        (every_other("de"), "doubtful", "untranslated", 0.5),
        (every_other("pt"), "doubtful", "wrong_language", 0.5),
        (late("pt"), "failed", "wrong_language", 0),
        (said(UNRELATED, 55), "failed", "no_translation", 0),
    ],
)
def test_the_verdict_follows_from_the_account(tmp_path, output, state, cause, delivered):
    item = item_of(tmp_path, output)
    assert (item.verdict.state, item.verdict.cause) == (state, cause)
    assert item.metrics.delivered_share == pytest.approx(delivered, abs=0.08)
    assert 1 - sum(each.count for each in item.missed) / len(item.source_words) == pytest.approx(delivered, abs=0.08)


CZECH = (
    "Ve středu ráno přijel do města vlak, který přivezl několik tisíc návštěvníků. "
    "Děti si hrály před školou, protože učitelé ještě nepřišli."
)
SLOVAK = (
    "V stredu ráno prišiel do mesta vlak, ktorý priviezol niekoľko tisíc návštevníkov. "
    "Deti sa hrali pred školou, pretože učitelia ešte neprišli."
)
ENGLISH = (
    "On Wednesday morning a train came to the town, which brought several thousand visitors. "
    "The children were playing in front of the school, because the teachers had not come yet."
)


@pytest.mark.parametrize(
    ("source", "source_lang", "output", "lang", "cause"),
    [
        (said(ENGLISH, 0), "en", said(CZECH, 3), "cs", None),
        (said(ENGLISH, 0), "en", said(SLOVAK, 3), "cs", "wrong_language"),
        (said(CZECH, 0), "cs", said(SLOVAK, 3), "sk", None),
        (said(CZECH, 0), "cs", said(CZECH, 3), "sk", "untranslated"),
        (said(CZECH, 0), "cs", said(SLOVAK, 3), "cs", "wrong_language"),
        (GERMAN, "de", late("hi"), "ur", "wrong_language"),
        (GERMAN, "de", late("zh"), "yue", None),
    ],
)
def test_captions_are_told_from_a_language_that_only_sounds_alike(tmp_path, source, source_lang, output, lang, cause):
    item = live_monitor.score(record(tmp_path / "call", output, source, source_lang), lang=lang).items[0]
    assert item.verdict.cause == cause


def test_missed_has_the_times_and_the_text(tmp_path):
    [missed] = item_of(tmp_path, late("en", [0, 1, None, 3, 4, 5, 6, 7])).missed
    assert (missed.start_s, missed.end_s) == pytest.approx((14, 20), abs=0.8)
    assert missed.text in "".join(word.text for word in spoken("de", [2]))


def test_one_fixed_sentence_for_clips_too_short_to_judge_alone_is_doubted(tmp_path):
    for at, text in enumerate(
        ["Wo ist der nächste Bahnhof?", "Meine Schwester kocht gern Suppe.", "Es schneit seit gestern."]
    ):
        record(tmp_path / f"clip-{at}", said("The committee approved new library plans.", 3), said(text, 0))
    result = live_monitor.score(tmp_path, budgets=["laal_s<100"])
    assert result.summary.delivered_share == 0 and result.summary.doubt and not result.budgets[0].met


@pytest.mark.parametrize(
    ("source", "language", "output", "reason"),
    [(spoken("sw"), "sw", late("en"), "does not know sw"), (said("Merci.", 0), "fr", said("Banana.", 2), "too short")],
)
def test_where_we_cannot_tell_there_is_no_figure(tmp_path, source, language, output, reason):
    item = item_of(tmp_path, output, source, language)
    assert item.metrics.delivered_share is None and reason in item.not_measured["delivered_share"]
    assert item.verdict.state == "ok" and not item.missed


def test_words_that_were_not_due_when_the_user_stopped_are_not_missed(tmp_path):
    assert not item_of(tmp_path, late("en", lag_s=5), ended_by="interrupted", ended_s=20).missed


@pytest.mark.parametrize("ended_s", [0, 14, 40])
def test_all_that_follows_when_a_system_breaks_off_is_missed(tmp_path, ended_s):
    output = [word for word in late("en") if word.start_s < ended_s]
    item = item_of(tmp_path, output, ended_by="error", ended_s=ended_s)
    assert item.metrics.delivered_share == pytest.approx(len(output) / len(late("en")), abs=0.08)
    assert item.missed[-1].words[1] == len(item.source_words) and item.verdict.cause == "error"
    assert (item.metrics.word_lag_s is not None) == bool(output)


def test_a_notice_is_not_the_answer_that_is_owed(tmp_path):
    notice = said("Please hold on, we are having technical difficulties, the translation will resume in a moment.", 10)
    pacing = {"waits_for_answers": True}
    folder = record(tmp_path / "call", late("en", [0]) + notice, spoken("de", [0, 1]), pacing=pacing, ended_s=40)
    known = of_recording(folder).annotations
    with Reader(folder) as reader, Analyser(reader, Settings(source_lang="de"), known, 1) as analyser:
        list(analyser.source.prepare())
        analyser.follow([reader.events()])
        assert analyser.ending.activity() == "owing"
