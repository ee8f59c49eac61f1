"""Text that is revised, from a service's messages to the figures."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import live_monitor
from live_monitor.analysis.captions import TextStream
from live_monitor.languages import units
from live_monitor_adapters import Captions, Revision, Text
from live_monitor_adapters.registry import choose
from testkit.recordings import ns, write_recording
from testkit.speech import Script, silence


def shown(changes, language="en"):
    """Each change comes a second after the one before."""
    stream = TextStream(language)
    for at_s, change in enumerate(changes, 1):
        stream.add(at_s, change.text, getattr(change, "erased", 0))
    return stream


def decoded(name, events, options=None):
    wire = choose("ws://127.0.0.1:1", name, options).wire()
    return [each for event in events for each in wire.decode(json.dumps(event)) if isinstance(each, Text | Revision)]


def test_a_word_is_timed_by_its_last_change_and_erasure_counts_what_was_taken_back():
    captions = Captions()
    stream = shown(map(captions.update, ["New medicine", "New medicines may", "New drugs may", "New drugs may slow"]))
    assert [(word.text, word.first_s, word.start_s) for word in stream.words] == [
        ("New", 1, 1),
        ("drugs", 1, 3),
        ("may", 2, 3),
        ("slow", 4, 4),
    ]
    assert stream.erasure == 2 / 4


def test_the_json_adapter_replaces_by_segment_until_it_is_final():
    options = {"text_path": "text", "text_mode": "replace", "segment_path": "id", "final_when": {"final": True}}
    events = [(1, "Wir"), (2, "Um"), (1, "Wir treffen"), (1, "Wir sehen uns."), (2, "Um zwei.")]
    changes = decoded("json", [{"id": at, "text": text, "final": "." in text} for at, text in events], options)
    assert shown(changes).text == "Wir sehen uns. Um zwei. "


def test_qwen_s_closing_transcript_corrects_its_deltas(vendor_keys):
    events = [{"type": "response.audio_transcript.delta", "delta": delta} for delta in ("See you ", "At two")]
    events.append({"type": "response.audio_transcript.done", "transcript": "See you at two"})
    assert shown(decoded("qwen", events)).text == "See you at two "


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.text("ab .é你", max_size=8), st.booleans()), max_size=12),
    st.sampled_from(["en", "zh"]),
)
def test_whatever_the_order_each_segment_shows_its_last_text(updates, language):
    captions = Captions()
    stream = shown([captions.update(text, segment, final=final) for segment, text, final in updates], language)
    last = {segment: text for segment, text, _ in updates}
    assert stream.text.split() == " ".join(last.values()).split()
    assert [word.text for word in stream.words] == units(stream.text, language)
    assert all(word.start_s <= word.end_s <= len(updates) for word in stream.words)


@pytest.mark.slow
def test_partials_that_were_appended_are_doubted_and_revisions_are_scored(tmp_path):
    words = "the mayor said that the old bridge will close".split()  # noqa: SIM905
    partials = Script(tuple((at, " ".join(words[:at]) + " ") for at in range(1, 10)))
    write_recording(tmp_path / "appended", silence(9), partials)
    mend = {"type": "revision", "at_ns": ns(5), "erased": 6, "text": " ".join(words[1:])}
    write_recording(tmp_path / "revised", silence(9), Script(((1, "the mare's"),)), events=[mend])
    appended, revised = live_monitor.score(tmp_path, asr="tiny", word_lag=False).items
    assert (appended.verdict.cause, "text_mode=replace" in appended.warnings[0]) == ("cumulative_text", True)
    assert (revised.system_text.split(), revised.verdict.state) == (words, "ok")
    assert revised.metrics.erasure == pytest.approx(1 / 9, abs=1e-6)
    assert revised.metrics.text_laal_s - revised.metrics.text_first_laal_s == pytest.approx(4 / 9, abs=1e-5)
