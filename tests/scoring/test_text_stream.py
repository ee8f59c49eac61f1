"""Captions give the same words however their accents are encoded, and wherever they are cut."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from live_monitor.analysis.captions import TextStream
from live_monitor.languages import units
from tests.test_properties import seeded

FRAGMENTS = st.lists(st.tuples(st.text("ae か\u3099\u0301\u0323\u1100\u1161\u11a8é", max_size=9), st.integers(0, 4)))


@seeded
@given(FRAGMENTS, st.sampled_from(["fr", "ja"]))
def test_the_text_is_what_was_sent_with_its_accents_composed(fragments, language):
    stream, sent = TextStream(language), ""
    for at_s, (fragment, erased) in enumerate(fragments):
        stream.add(at_s, fragment, erased)
        sent = sent[: max(0, len(sent) - erased)] + fragment
    assert stream.text == unicodedata.normalize("NFC", sent)
    assert [word.text for word in stream.words] == units(sent, language)


def test_an_accent_that_follows_its_letter_ends_the_word_and_erases_nothing():
    stream = TextStream("fr")
    stream.add(1, "cafe")
    stream.add(2, "\u0301")
    assert [(word.text, word.start_s, word.end_s) for word in stream.words] == [("café", 1, 2)]
    assert stream.erasure == 0
