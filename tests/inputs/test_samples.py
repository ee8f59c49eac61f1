"""The sources that need no recording: the built-in samples, and text."""

import pytest

from live_monitor import InputError, api
from live_monitor.inputs import samples
from live_monitor.running.planning import plan
from live_monitor.speech.stream import find_speech
from live_monitor_adapters import AdapterError

URL = "ws://127.0.0.1:1"


@pytest.mark.parametrize("language", samples.LANGUAGES)
def test_a_sample_s_words_are_those_of_its_text_and_lie_in_its_speech(language):
    [item] = plan(URL, None, {"source_lang": language, "lang": "fr-CA"}).items
    words, speech = item.annotations.source_words, find_speech(item.audio, 16_000)
    assert 25 < item.duration_s < 35 and item.annotations.reference == samples.text("fr")
    assert " ".join(word for word, _, _ in words) == item.annotations.source_text
    assert all(any(start <= (a + b) / 2 <= end for start, end in speech) for _, a, b in words)
    assert (words[0][1], words[-1][2]) == pytest.approx((speech[0][0], speech[-1][1]), abs=0.1)


@pytest.mark.parametrize(
    ("given", "hinted"), [({}, True), ({"source_lang": "en"}, True), ({"source_lang": "en", "lang": "en"}, False)]
)
def test_one_language_on_both_sides_is_queried_unless_both_were_given(given, hinted, caplog):
    with caplog.at_level("INFO", "live_monitor"):
        api._planned([URL], None, given)
    assert "built-in sample" in caplog.text and ("give --lang" in caplog.text) == hinted


def test_other_languages():
    assert plan(URL, None, {"lang": "ja"}).items[0].annotations.reference is None
    assert plan(URL, None, {"lang": "ja", "ref": "はい"}).items[0].annotations.reference == "はい"
    with pytest.raises(InputError, match="no built-in sample in ja"):
        plan(URL, None, {"source_lang": "ja"})


@pytest.mark.parametrize("saved", ["Good day.\n\nIt rains, Mr. Lee\n", "\ufeffGood  day.\r\n\r\nIt rains, Mr. Lee"])
def test_each_line_of_a_text_is_an_item_at_a_speaking_pace(tmp_path, saved):
    (tmp_path / "source.txt").write_bytes(saved.encode())
    (tmp_path / "target.txt").write_text("Guten Tag.\nEs regnet.\n")
    first, second = plan(URL, tmp_path / "source.txt", {"adapter": "json"}).items
    assert first.annotations.source_words == (("Good", 0, 0.4), ("day.", 0.4, 0.8))
    assert (second.id, second.duration_s, second.annotations.reference) == ("line-3", 1.6, "Es regnet.")


def test_a_line_that_looks_like_a_path_does_not_make_a_list_of_a_text(tmp_path):
    (tmp_path / "a.txt").write_text("Good day\nVisit health.gov.au\n时速是60公里/小时", encoding="utf-8")
    assert len(plan(URL, tmp_path / "a.txt", {"adapter": "json"}).items) == 3


def test_chinese_is_sent_by_the_character(tmp_path):
    (tmp_path / "a.txt").write_text("你好。", encoding="utf-8")
    [item] = plan(URL, tmp_path / "a.txt", {"adapter": "json", "source_lang": "zh", "words_per_min": 240}).items
    assert item.annotations.source_words == (("你", 0, 0.25), ("好。", 0.25, 0.5))


def test_text_and_audio_are_not_mixed_up(tmp_path, source_file):
    (text := tmp_path / "a.txt").write_text("Good day")
    with pytest.raises(AdapterError, match="the pcm adapter sends audio"):
        plan(URL, text, {})
    with pytest.raises(AdapterError, match="no place for audio"):
        plan(URL, source_file, {"adapter": "json", "options": {"send": {"a": "${text}"}}})
    with pytest.raises(InputError, match="is for a text file"):
        plan(URL, source_file, {"adapter": "json", "words_per_min": 100})
