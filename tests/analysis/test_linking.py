"""Links between timed words, with the real encoder."""

import random
from dataclasses import replace
from statistics import median

import numpy as np
import pytest

from live_monitor.analysis.links.linking import link_words
from live_monitor.analysis.links.subwords import Encoder, encoder_for
from live_monitor.analysis.live_links import LiveLinks
from live_monitor.errors import ModelError
from live_monitor.metrics import word_lag_drift
from live_monitor.models import bert_files, hub
from live_monitor.settings import MINILM, Settings
from testkit.translations import SENTENCES, spoken

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def encode():
    return encoder_for(Settings())


def lags_s(source, output, languages, encode):
    return [link.lag_s for link in link_words(source, output, *languages, encode).links]


@pytest.mark.parametrize("language", sorted(SENTENCES))
def test_an_echo_is_linked_word_for_word(language, encode):
    source = spoken(language)
    links = link_words(source, spoken(language, lag=lambda _: 1.3), language, language, encode).links
    assert len(links) > 0.9 * len(source) and {link.lag_s for link in links} == {1.3}


@pytest.mark.parametrize("language", sorted(set(SENTENCES) - {"en", "ja", "sw"}))
def test_a_translation_reads_as_its_lag_and_another_text_as_none(language, encode):
    source, output = spoken(language), spoken("en", lag=lambda _: 3)
    found_s = lags_s(source, output, (language, "en"), encode)
    assert len(found_s) > 0.3 * len(output) and median(found_s) == pytest.approx(3, abs=0.6)
    unrelated = link_words(spoken(language, range(4)), spoken("en", range(4, 8), lambda _: 3), language, "en", encode)
    assert not unrelated.links


def test_a_language_that_the_encoder_does_not_know_has_no_links(encode):
    assert not lags_s(spoken("sw"), spoken("en", lag=lambda _: 3), ("sw", "en"), encode)


def test_the_right_words_are_linked(encode):
    source, output = spoken("de", [1]), spoken("en", [1], lambda _: 2)
    links = link_words(source, output, "de", "en", encode).links
    pairs = {(source[link.source].text.strip(" ,."), output[link.word].text.strip(" ,.")) for link in links}
    assert pairs >= {("Großmutter", "grandmother"), ("Brot", "bread"), ("Morgen", "morning"), ("Haus", "house")}


@pytest.mark.parametrize("slope", [0, 0.5, 10])
def test_a_lag_is_followed_as_it_grows_through_a_source_that_repeats(slope, encode):
    numbers = [*range(8)] * 6
    source, output = spoken("de", numbers), spoken("en", numbers, lambda start_s: 2 + slope * start_s / 60)
    links = link_words(source, output, "de", "en", encode).links
    drift = word_lag_drift([source[link.source].start_s for link in links], [link.lag_s for link in links])
    assert drift == pytest.approx(slope, rel=0.1, abs=0.03)


def test_sentences_that_are_left_out_move_nothing(encode):
    output = spoken("en", [0, None, None, 3, 4, None, 6, 7], lambda _: 1.5)
    assert set(lags_s(spoken("en"), output, ("en", "en"), encode)) == {1.5}


def test_speech_in_another_language_is_not_linked(encode):
    foreign = [replace(word, foreign=True) for word in spoken("en", lag=lambda _: 3)]
    found = link_words(spoken("en"), foreign, "en", "en", encode)
    assert not found.links and len(found.strays) == len(foreign)


def test_a_transcript_of_the_source_is_no_translation_alone_or_beside_one(encode):
    source, transcript = spoken("de"), spoken("de", lag=lambda _: 0.3)
    alone = link_words(source, transcript, "de", "en", encode)
    assert not alone.links and alone.strays == dict.fromkeys(range(len(transcript)), "de")
    both = []
    for place in range(8):  # each sentence's transcript as it is spoken, and then its translation at once
        numbers = [None] * place + [place]
        both += spoken("de", numbers, lambda _: 0.3)
        both += spoken("en", numbers, lambda start_s, place=place: 7 * place + 6.5 - start_s)
    assert median(lags_s(source, both, ("de", "en"), encode)) == pytest.approx(3.6, abs=0.7)


def test_repeats_that_all_came_late_are_counted_and_one_left_out_is_pointed_out(encode):
    source = spoken("en", [0] * 6)
    stalled = spoken("en", [0] * 6, lambda start_s: 1 if start_s < 14 else 8)
    assert median(lags_s(source, stalled, ("en", "en"), encode)) == 8
    gap = link_words(source, spoken("en", [0, None, 0, 0, 0, 0], lambda _: 1), "en", "en", encode)
    assert (median(link.lag_s for link in gap.links), gap.longer_lag_s) == (1, 8)


@pytest.mark.parametrize("repeats", [4, 6])
@pytest.mark.parametrize("number", range(4))
def test_exact_captions_of_a_loop_need_no_punctuation(number, repeats, encode):
    output = spoken("en", [number] * repeats, lambda _: 1)
    bare = [replace(word, text=word.text.lower().replace(".", "").replace(",", "")) for word in output]
    assert median(lags_s(spoken("en", [number] * repeats), bare, ("en", "en"), encode)) == 1


@pytest.mark.parametrize("lag_s", [130, 3000])
def test_any_lag_is_found(lag_s, encode):
    assert median(lags_s(spoken("de"), spoken("en", lag=lambda _: lag_s), ("de", "en"), encode)) == pytest.approx(
        lag_s, abs=0.6
    )


def test_live_links_begin_again_when_audio_follows_captions(encode):
    source, live = spoken("de"), LiveLinks("en", encode)
    live.step(source, "de", np.inf, spoken("en", lag=lambda _: 1), spoken=False)
    assert live.step(source, "de", np.inf, spoken("en", [0], lambda _: 50)).lag_s == pytest.approx(50, abs=1)


def test_live_links_follow_words_that_change_and_end_where_the_translation_does(encode):
    source, chance = spoken("de", [0, 1, 2, 3] * 2), random.Random(0)
    output = spoken("en", [0, 1, 2, 3, 4, 5, 6, 7], lambda _: 2.5)
    live, seen = LiveLinks("en", encode), {}
    for now_s in range(2, 62, 2):
        heard = [word for word in output if word.start_s < now_s]
        for at in range(max(0, len(heard) - 5), len(heard)):
            heard[at] = replace(heard[at], text="um ") if chance.random() < 0.2 else heard[at]
        seen[now_s] = live.step(source, "de", np.inf, heard[: len(heard) - chance.randrange(3)])
    assert [seen[now_s].lag_s for now_s in (10, 20, 28)] == pytest.approx([2.5] * 3, abs=0.8)
    assert seen[60].lag_s is None and seen[60].unlinked_words > 50


def test_output_waits_for_a_microphone_s_words(encode):
    source, output = spoken("de"), spoken("en", lag=lambda _: 2)
    known = [word for word in source if word.start_s < 14]
    course = LiveLinks("en", encode).step(known, "de", 14, output)
    assert course.lag_s == pytest.approx(2, abs=0.8) and course.unlinked_words < 10


@pytest.mark.torch
def test_the_converted_encoder_agrees_with_transformers(encode):
    import torch
    from transformers import AutoModel, AutoTokenizer

    text = SENTENCES["de"][0]
    tokens = AutoTokenizer.from_pretrained(MINILM)(text, return_tensors="pt")
    with torch.no_grad():
        theirs = AutoModel.from_pretrained(MINILM)(**tokens, output_hidden_states=True).hidden_states[8][0, 1:-1]
    ours = torch.from_numpy(encode.hidden(text).vectors)
    assert torch.cosine_similarity(ours, theirs).min() > 0.98


def test_what_is_no_encoder_is_named(tmp_path):
    with pytest.raises(ModelError, match="unknown model"):
        bert_files.model_folder("no such thing")
    with pytest.raises(ModelError, match=r"holds no config\.json"):
        bert_files.model_folder(str(tmp_path))
    with pytest.raises(ModelError, match="Give a multilingual BERT"):
        bert_files.model_folder("openai/whisper-tiny")
    assert [path.name for path in hub.cache_folder().glob("*whisper-tiny-words*/*")] in ([], ["lock"])
    (tmp_path / "model.bin").write_text("cut short")
    with pytest.raises(ModelError, match="damaged"):
        Encoder(tmp_path)
