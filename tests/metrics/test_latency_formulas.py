"""The formulas against hand-worked cases, and against what three other tools return for seeded inputs."""

import json
from statistics import fmean

import pytest

from live_monitor import metrics
from live_monitor.languages import units
from live_monitor.metrics.lagging import play_times
from testkit import ROOT

GOLDEN = [json.loads(line) for line in (ROOT / "tests/data/latency-golden.jsonl").open()]
MICROSECOND = 1e-6
FORMULAS = {
    "AL": metrics.al,
    "LAAL": metrics.laal,
    "YAAL": metrics.yaal,
    "DAL": metrics.dal,
    "AP": metrics.ap,
}


def golden(kind, keep=lambda case: True):
    return [pytest.param(case, id=case["id"]) for case in GOLDEN if case["kind"] == kind and keep(case)]


def seconds(milliseconds):
    return [value / 1000 for value in milliseconds]


def ours(name, utterance):
    delays = seconds(utterance["delays_ms"])
    if name == "ATD":
        return metrics.atd(delays)
    return FORMULAS[name](delays, utterance["source_length_ms"] / 1000, utterance["reference_length"])


def assert_agrees(name, value, peer_value):
    if peer_value is None:
        assert value is None, name
    else:
        assert value == pytest.approx(peer_value if name == "AP" else peer_value / 1000, abs=MICROSECOND), name


def peer_values(case):
    for values in case["expected"].values():
        for name, value in values.items():
            name = name.removeprefix("Long").removeprefix("Stream")
            if name in FORMULAS or name == "ATD":
                yield name, value


def has_no_source(case):
    return case["input"]["source_length_ms"] == 0


def has_lengths(case):
    return case["input"]["reference_length"] and case["input"]["source_length_ms"]


@pytest.mark.parametrize("case", golden("words", has_lengths))
def test_word_formulas_equal_the_peers(case):
    for name, expected in peer_values(case):
        assert_agrees(name, ours(name, case["input"]), expected)


@pytest.mark.parametrize("case", golden("segment", has_lengths))
def test_one_segment_of_a_talk_equals_the_peers(case):
    for name, expected in peer_values(case):
        if name != "YAAL":  # its long form cuts off at the end of the talk, which is another formula
            assert_agrees(name, ours(name, case["input"]), expected)


@pytest.mark.parametrize("case", golden("corpus"))
def test_means_over_a_corpus_equal_the_peers(case):
    for name, expected in peer_values(case):
        values = [ours(name, utterance) for utterance in case["input"]["utterances"]]
        values = [value for value in values if value is not None]
        assert_agrees(name, fmean(values) if values else None, expected)


@pytest.mark.parametrize("case", golden("speech"))
def test_packet_formulas_equal_simuleval(case):
    arrivals, durations = (
        seconds(case["input"]["chunk_delays_ms"]),
        seconds(case["input"]["chunk_durations_ms"]),
    )
    expected = case["expected"]["simuleval_in_memory"]
    times = play_times(arrivals, durations)
    end_offset = metrics.audio_end_offset(arrivals, durations, case["input"]["source_length_ms"] / 1000)
    assert_agrees("ATD", metrics.atd(arrivals, durations), expected["ATD"])
    assert_agrees("EndOffset", end_offset, expected["EndOffset"])
    assert_agrees("StartOffset", metrics.start_offset([start for start, _ in times]), expected["StartOffset"])
    gaps = metrics.gaps(arrivals, durations)
    assert len(gaps) == (expected["DiscontinuityNum"] or 0)
    assert_agrees("DiscontinuitySum", sum(gaps), expected["DiscontinuitySum"] or 0)
    for (start, _), (peer_start, _) in zip(times, case["expected"]["simuleval_timeline"]["intervals_ms"], strict=True):
        assert_agrees("start", start, peer_start)


@pytest.mark.parametrize("case", golden("words", lambda case: case["input"]["reference_length"] == 0))
def test_an_empty_reference_leaves_al_and_ap_undefined(case):
    for name, expected in peer_values(case):
        assert_agrees(name, ours(name, case["input"]), None if name in ("AL", "AP") else expected)


@pytest.mark.parametrize("case", golden("words", has_no_source) + golden("segment", has_no_source))
def test_a_source_of_no_length_has_no_lag_as_in_omnisteval(case):
    peer = case["expected"]["omnisteval"]
    for name in FORMULAS:
        assert_agrees(name, ours(name, case["input"]), peer.get(name, peer.get(f"Long{name}")))


@pytest.mark.parametrize("case", golden("words", lambda case: case["input"]["reference_text"] is not None))
def test_only_the_counting_of_references_differs_from_the_peers(case):
    """Some count of words gives all of a peer's values at once."""
    for values in case["expected"].values():
        named = {name: value for name, value in values.items() if name in FORMULAS}
        scale = {name: 1 if name == "AP" else 1000 for name in named}
        assert any(
            all(
                abs(ours(name, case["input"] | {"reference_length": count}) - value / scale[name]) < MICROSECOND
                for name, value in named.items()
            )
            for count in range(1, 12)
        )


@pytest.mark.parametrize(
    ("text", "language", "count"),
    [
        ("a  b  c", "en", 3),
        (" a b c ", "en", 3),
        ("a\tb\u00a0c d", "en", 4),
        ("a , b — c . ✅", "en", 3),
        ("a well-known 3.5 m rope", "en", 5),
        ("今天天气很好。", "zh", 6),
        ("我用 BERT 模型 ", "zh", 8),
        (" こんにちは ", "ja", 5),
        ("か\u3099", "ja", 1),
        ("ﬁ", "ja", 1),
        ("", "zh", 0),
    ],
)
def test_words_are_counted_as_written_without_bare_punctuation(text, language, count):
    assert len(units(text, language)) == count


def test_the_worked_example():
    delays = [1, 2, 3, 4.5, 5]
    assert metrics.laal(delays, 4, 5) == pytest.approx(1.425)
    assert metrics.yaal(delays, 4, 5) == pytest.approx(1.2)
    assert metrics.end_offset([1.3, 5.4], source_speech_end_s=3.5) == pytest.approx(1.9)


@pytest.mark.parametrize(
    ("second", "laal", "yaal"),
    [
        (3.999, (1 + (3.999 - 1) + (6 - 2)) / 3, (1 + (3.999 - 1)) / 2),
        (4.000, (1 + (4.000 - 1)) / 2, 1),
        (4.001, (1 + (4.001 - 1)) / 2, 1),
    ],
)
def test_a_word_within_a_millisecond_of_the_end_follows_the_formulas(second, laal, yaal):
    assert metrics.laal([1, second, 6, 7], 4, 4) == pytest.approx(laal)
    assert metrics.yaal([1, second, 6, 7], 4, 4) == pytest.approx(yaal)


@pytest.mark.parametrize("formula", FORMULAS.values())
def test_without_a_reference_the_output_gives_the_length(formula):
    assert formula([1, 2, 3.5], 4, None) == formula([1, 2, 3.5], 4, 3)
