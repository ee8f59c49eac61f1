"""A given transcript takes its times from the recognised words."""

import random
import unicodedata
from itertools import pairwise

import pytest

from live_monitor.languages import units
from live_monitor.speech.given_text import timed_text
from testkit.translations import SENTENCES, spoken


def heard(language, numbers=range(8)):
    return [(word.text, word.start_s, word.end_s) for word in spoken(language, numbers)]


def starts(timed):
    return [start_s for _, start_s, _ in timed]


@pytest.mark.parametrize("language", sorted(SENTENCES))
def test_the_same_text_has_the_same_times_however_it_was_saved(language):
    text = unicodedata.normalize("NFD", "\r\n".join(SENTENCES[language]))
    assert starts(timed_text(text, language, heard(language))) == pytest.approx(starts(heard(language)))


def test_words_that_were_misheard_joined_or_missed_get_their_places():
    recognised = [("The", 0, 1), ("mare", 1, 2), ("anounced", 2, 3), ("ontuesday", 3, 3.9), ("bridges", 5, 6)]
    timed = timed_text("The mayor announced on Tuesday: (cough) bridges.", "en", recognised)
    assert [word.strip() for word, _, _ in timed][:5] == ["The", "mayor", "announced", "on", "Tuesday:"]
    assert starts(timed) == pytest.approx([0, 1, 2, 3, 3.2, 5, 5])


def test_a_long_talk_that_repeats_itself_stays_in_step_through_errors():
    chance, truth = random.Random(0), heard("en", [*range(8)] * 12)
    recognised = [("thing ", *times) if chance.random() < 0.1 else (word, *times) for word, *times in truth]
    recognised = [word for at, word in enumerate(recognised) if chance.random() > 0.03 and not 500 < at < 530]
    timed = timed_text("".join(word for word, _, _ in truth), "en", recognised)
    assert sum(abs(a - b) < 0.1 for a, b in zip(starts(timed), starts(truth), strict=True)) > 0.85 * len(truth)


@pytest.mark.parametrize(
    "text", [" ".join(SENTENCES["en"][4:]), " ".join(SENTENCES["de"][:4]), " ".join(SENTENCES["en"][:3]), "…"]
)
def test_a_transcript_of_other_speech_or_of_a_part_is_not_used(text):
    assert timed_text(text, "en", heard("en", range(4))) is None


@pytest.mark.parametrize("seed", range(30))
def test_any_edit_leaves_every_word_a_time_in_order(seed):
    chance = random.Random(seed)
    recognised = heard("en", chance.choices(range(8), k=chance.choice([1, 3, 30])))
    words = [word for word, _, _ in recognised]
    for _ in range(chance.randrange(4)):
        at = chance.randrange(len(words) + 1)
        words[at : at + chance.randrange(3)] = chance.choices(["€ ", "um ", "— ", "42 "], k=chance.randrange(3))
    timed = timed_text(text := "".join(words), "en", recognised)
    assert len(timed) == len(units(text, "en")) and all(start_s <= end_s for _, start_s, end_s in timed)
    assert all(one <= other for one, other in pairwise(starts(timed)))
