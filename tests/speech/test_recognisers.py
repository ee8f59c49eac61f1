"""Which recogniser hears what, and what happens when Parakeet goes wrong."""

import logging
import os
import re

import pytest
from faster_whisper.feature_extractor import FeatureExtractor

import live_monitor
from live_monitor.analysis.asr_passes import load_recogniser
from live_monitor.audio import from_pcm
from live_monitor.errors import InputError, ModelError
from live_monitor.inputs import media, samples
from live_monitor.metrics.aggregation import summarise
from live_monitor.models import recognisers
from live_monitor.settings import Settings, analysis_settings
from live_monitor.speech.asr import AsrWord, Recognised
from live_monitor.speech.parakeet import Parakeet, Token
from live_monitor.speech.recognisers import ParakeetRecogniser, WhisperRecogniser
from live_monitor.speech.stream import Window
from live_monitor.speech.vad import Stretch
from live_monitor.speech.whisper import log_mel
from testkit.channels import espeak
from testkit.recordings import write_recording
from testkit.results import linked
from testkit.speech import NO_SPEECH, RATE, Clip, sentences, silence, streamed, without_pauses
from testkit.truth import start_errors


def plain(text):
    return re.findall(r"\w+", text.lower())


def fields(result):
    return dict(field.split(":", 1) for field in result.signature.split("|"))


@pytest.fixture
def score(tmp_path, source):
    def score(clip, recorded=None, **settings):
        folder = tmp_path / str(len(os.listdir(tmp_path)))  # noqa: PTH208
        write_recording(folder, source, streamed(clip, 1), settings=recorded or {})
        return live_monitor.score(folder, word_lag=False, **settings)

    return score


@pytest.mark.parametrize(
    ("given", "recorded", "final", "provisional"),
    [
        ({}, {}, "parakeet", "parakeet"),
        ({"lang": "pt-BR"}, {}, "parakeet", "parakeet"),
        ({"lang": "ja"}, {}, "small", "base"),
        ({"lang": "ja"}, {"asr": "parakeet"}, "small", "base"),
        ({"between": "en,ja"}, {}, "parakeet", "parakeet"),
        ({"asr": "base"}, {}, "base", "base"),
        ({"live_asr": "tiny"}, {}, "parakeet", "tiny"),
        ({}, {"asr": "small", "live_asr": "base"}, "small", "base"),
        ({"protocol": "simuleval"}, {}, "small", "base"),
        ({"protocol": "long-form"}, {"asr": "parakeet"}, "small", "base"),
        ({"protocol": "simuleval"}, {"asr": "tiny"}, "tiny", "base"),
        ({"protocol": "hibiki-zero"}, {}, "medium", "base"),
        ({"protocol": "simuleval", "asr": "parakeet"}, {}, "parakeet", "parakeet"),
    ],
)
def test_the_choice_of_recogniser(given, recorded, final, provisional):
    settings = analysis_settings(given, recorded)
    assert (recognisers.of_output(settings), recognisers.for_provisional_words(settings)) == (final, provisional)


def test_whispers_features_are_those_of_faster_whisper(reply):
    theirs = FeatureExtractor()
    assert log_mel(reply.audio, theirs.mel_filters) == pytest.approx(
        theirs(reply.audio)[:, : len(reply.audio) // 160], abs=1e-3
    )


def test_parakeet_is_refused_by_name_for_a_language_that_it_does_not_know(score, reply):
    with pytest.raises(ModelError, match=r"does not know ja.*Whisper small"):
        score(reply, asr="parakeet", lang="ja")


@pytest.mark.parametrize(
    ("settings", "size"),
    [({}, "3.3"), ({"word_lag": False}, "2.8"), ({"lang": "ja", "source_lang": "zh"}, "1.7"), ({"asr": "base"}, None)],
)
def test_the_first_download_is_announced_once_by_what_the_languages_need(tmp_path, monkeypatch, caplog, settings, size):
    monkeypatch.setenv("LIVE_MONITOR_CACHE", str(tmp_path))
    monkeypatch.setattr(logging.getLogger("live_monitor"), "propagate", True)
    for _ in range(2):
        recognisers.announce_download(Settings(**settings))
    assert re.findall(r"up to (\S+) GB", caplog.text) == ([size] if size else [])
    assert ("CC BY 4.0" in caplog.text) == (size in ("3.3", "2.8"))


@pytest.mark.slow
def test_the_signature_names_the_recogniser_and_runs_heard_by_two_are_not_compared(score, reply, tmp_path):
    new, old = score(reply), score(reply, {"asr": "tiny", "live_asr": "base"})
    assert (fields(new)["asr"], fields(old)["asr"]) == ("parakeet", "tiny") and len(fields(new)["asr-rev"]) == 12
    assert plain(new.items[0].transcript) == plain(reply.text)
    (saved := tmp_path / "baseline.json").write_text(old.to_json())
    for options in ({}, {"anonymise": True}, {"rank": True}):
        with pytest.raises(InputError, match=r"heard by tiny, and .* by parakeet.*--asr parakeet"):
            live_monitor.compare([saved, new], **options)
    (tmp_path / "1/header.json").write_text((tmp_path / "1/header.json").read_text().replace('"id": "1"', '"id": "0"'))
    assert live_monitor.compare([tmp_path / "1", tmp_path / "0"], asr="parakeet", word_lag=False).items == 1


@pytest.mark.parametrize("is_saved", [False, True])
def test_runs_whose_sources_were_heard_by_two_recognisers_are_not_compared(tmp_path, is_saved):
    def run(name, **fields):
        scored = linked("a", [2] * 30)
        result = summarise([scored.model_copy(update={"signature": scored.signature | fields})], tmp_path)
        (path := tmp_path / f"{name}.json").write_text(result.to_json())
        return path if is_saved else result

    old, new = run("old", links="MiniLM"), run("new", links="MiniLM", **{"source-asr": "parakeet"})
    with pytest.raises(InputError, match=r"source of .* by small, and that of .* by parakeet.*--asr small"):
        live_monitor.compare([old, new], names=["old", "new"])
    assert live_monitor.compare([run("unlinked"), new], names=["unlinked", "new"]).items == 1


@pytest.mark.slow
def test_speech_with_no_pause_loses_no_word_at_a_cut(score):
    clip = without_pauses(sentences("john")[:6])
    [item] = score(clip).items
    errors = start_errors(item.words, clip.words_at(1))
    assert len(item.words) == len(clip.words) and len(errors) >= len(clip.words) - 1
    assert sum(map(abs, errors)) / len(errors) < 0.05


@pytest.mark.slow
def test_a_file_that_nobody_waits_for_is_recognised_in_longer_windows_than_a_call(score, source, tmp_path, monkeypatch):
    clip, lengths = sum((each + silence(0.5) for each in sentences("john")[:3]), silence(0)), []
    monkeypatch.setattr(
        ParakeetRecogniser, "final", lambda _, window: lengths.append(len(window.audio)) or Recognised()
    )
    score(clip)
    longest_of_call = max(lengths)
    live_monitor.score(source.save(tmp_path / "floor.wav"), heard=f"en={clip.save(tmp_path / 'a.wav')}", word_lag=False)
    assert max(lengths) > 1.5 * longest_of_call


@pytest.mark.slow
def test_provisional_words_that_are_committed_are_not_decoded_again(monkeypatch):
    clip, transcribe, lengths = sentences("john")[0], Parakeet.transcribe, []
    monkeypatch.setattr(Parakeet, "transcribe", lambda *given: lengths.append(len(given[1])) or transcribe(*given))
    window = Window([Stretch(0, clip.audio, ((0, len(clip.audio)),))])
    recogniser = load_recogniser("parakeet", Settings())
    whole = recogniser.provisional(window).words
    rest = recogniser.provisional(window, whole[:-3]).words
    assert [word.start for word in rest] == pytest.approx([word.start for word in whole[-3:]], abs=0.2 * RATE)
    assert lengths[1] < 0.75 * lengths[0]


@pytest.mark.slow
def test_sounds_that_are_no_speech_get_no_words(score, reply):
    [item] = score(sum((make(4) + silence(1) for make in NO_SPEECH.values()), reply + silence(1))).items
    assert plain(item.transcript) == plain(reply.text)


@pytest.mark.slow
@pytest.mark.parametrize("given", ["", "Il faut pouvoir compter sur le renfort d'une force européenne."])
def test_whisper_has_the_second_try_at_speech_that_got_no_words_or_another_languages(score, reply, monkeypatch, given):
    tokens = [Token(f" {word}", 4000 * at, -0.01) for at, word in enumerate(given.split())]
    monkeypatch.setattr(Parakeet, "transcribe", lambda _, audio: [each for each in tokens if each.start < len(audio)])
    [item] = score(reply).items
    assert plain(item.transcript) == plain(reply.text) and item.verdict.state == "ok"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("second_try", "kept"), [("the river", "the river"), ("so on " * 9, "blish pibish good call it")]
)
def test_where_parakeet_is_lost_an_unsure_second_try_is_taken_unless_it_loops(
    score, reply, monkeypatch, second_try, kept
):
    def unsure(_, window, spoken_in=None):
        start = window.span[0]
        words = tuple(
            AsrWord(text, start + 800 * at, start + 800 * (at + 1)) for at, text in enumerate(second_try.split())
        )
        return Recognised(second_try, words, doubtful=True, language="en", log_probability=-1.2)

    tokens = [Token(f" {word}", 4000 + 5000 * at, -1) for at, word in enumerate(plain("blish pibish good call it"))]
    monkeypatch.setattr(Parakeet, "transcribe", lambda _, audio: tokens if len(audio) > 1.8 * RATE else [])
    monkeypatch.setattr(WhisperRecogniser, "final", unsure)
    assert score(reply.cut(reply.words[0][1], reply.words[0][1] + 1.7)).items[0].transcript == kept


@pytest.mark.slow
def test_words_that_parakeet_passes_over_in_unbroken_speech_are_recognised_alone(score, monkeypatch):
    clip, transcribe = sentences("john")[0], Parakeet.transcribe

    def passing_over(model, audio):
        tokens = transcribe(model, audio)
        starts = [at for at, token in enumerate(tokens) if token.text.startswith(" ")]
        return tokens[: starts[2]] + tokens[starts[5] :] if len(starts) > 5 else tokens

    monkeypatch.setattr(Parakeet, "transcribe", passing_over)
    assert plain(score(clip).items[0].transcript)[:5] == plain(clip.text)[:5]


@pytest.mark.slow
def test_speech_in_the_wrong_language_is_written_as_it_was_said_and_fails(score):
    [item] = score(Clip(from_pcm(media.decode(samples.audio("es"), RATE)))).items
    assert {"de", "la", "el"} & set(plain(item.transcript)) and item.verdict.cause == "wrong_language"


@pytest.mark.slow
def test_a_source_in_a_language_that_parakeet_lacks_goes_to_whisper(tmp_path, reply):
    source = espeak("Belediye geçen yıl şehirdeki birçok eski köprüyü onardı ve yeni bir okul açtı.", "tr")
    result = live_monitor.score(write_recording(tmp_path / "item", source, streamed(reply, 3)), source_lang="tr")
    assert (fields(result)["asr"], fields(result)["source-asr"]) == ("parakeet", "small")
    assert "eski" in plain(" ".join(word.text for word in result.items[0].source_words))
