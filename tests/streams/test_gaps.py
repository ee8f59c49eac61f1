"""A stream that drops: what the result, the live view and the alerts make of it. The words are given as text."""

import json

import pytest

import live_monitor
from live_monitor.analysis.snapshot import Course, WordLag
from testkit.recordings import ns, write_recording
from testkit.speech import Script, sentences, silence, streamed
from testkit.translations import spoken
from testkit.watching import Watched, moment
from tests.analysis.test_account import late

GERMAN, ENGLISH = spoken("de"), late("en")


def item_of(folder, side=None, from_s=0, until_s=0, joined_s=-1):
    """With that side off the air in between."""
    ended_s = ENGLISH[-1].end_s + 1
    source = [w for w in GERMAN if w.start_s > joined_s and not (side == "source" and from_s <= w.start_s < until_s)]
    output = [w for w in ENGLISH if w.start_s > joined_s and not (side == "output" and from_s <= w.start_s < until_s)]
    on_air = {"type": "air", "transport": "RTMP", "uncertainty_ns": 40_000_000}
    events = [on_air | {"at_ns": ns(0), "side": each} for each in ("source", "output")]
    if side:
        events += [on_air | {"at_ns": ns(from_s), "side": side, "down": "it ended"}]
        events += [on_air | {"at_ns": ns(until_s), "side": side}] * (until_s < ended_s)
    write_recording(
        folder,
        silence(ended_s + 1),
        Script(tuple((word.start_s, word.text) for word in output)),
        ended_by="user",
        ended_s=ended_s,
        events=events,
        source_words=[(word.text.strip(), word.start_s, word.end_s) for word in source],
        settings={"source_lang": "de", "segmenter": "none"},
    )
    return scored_as_streams(folder)


def scored_as_streams(folder, **settings):
    header = json.loads((folder / "header.json").read_text())
    header["source"] |= {"samples": None, "is_stream": True}
    (folder / "header.json").write_text(json.dumps(header))
    return live_monitor.score(folder, **settings).items[0]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return item_of(tmp_path_factory.mktemp("whole") / "en")


@pytest.mark.slow
def test_a_result_says_what_its_lag_includes_and_has_no_figure_that_needs_an_end(whole):
    assert whole.complete and whole.metrics.delivered_share > 0.95 and whole.streams.uncertainty_s == 0.04
    assert [each.code for each in whole.findings] == ["live_edge"] and "give or take 0.04 s" in whole.warnings[0]
    assert whole.metrics.laal_s is whole.metrics.lag_system_s is None and "no start" in whole.not_measured["laal_s"]


@pytest.mark.slow
@pytest.mark.parametrize("side", ["source", "output"])
def test_a_gap_is_neither_lag_nor_good(whole, side, tmp_path):
    item = item_of(tmp_path / "en", side, 20, 40)
    assert (item.verdict.state, item.verdict.cause) == ("doubtful", "off_air")
    assert [(gap.side, gap.start_s, gap.end_s, gap.reason) for gap in item.streams.gaps] == [(side, 20, 40, "it ended")]
    assert item.metrics.word_lag_s == pytest.approx(whole.metrics.word_lag_s, abs=0.2)
    assert max(link.lag_s for link in item.links) <= max(link.lag_s for link in whole.links) + 1
    # Listeners missed what was said while their stream was down. While the floor's was, they may have missed nothing.
    assert item.metrics.delivered_share < 0.85 if side == "output" else item.metrics.delivered_share > 0.9
    assert item.metrics.added_share < 0.05


@pytest.mark.slow
def test_a_blip_is_a_warning_and_a_dead_booth_has_failed(tmp_path):
    blip, dead = item_of(tmp_path / "blip", "output", 20, 21), item_of(tmp_path / "dead", "output", 0, 999)
    assert blip.verdict.state == "ok" and "off_air" in [each.code for each in blip.findings]
    assert (dead.verdict.state, dead.verdict.cause, dead.metrics.delivered_share) == ("failed", "off_air", 0)


@pytest.mark.slow
def test_a_relay_of_the_floor_whose_delay_changes_is_timed_as_a_whole(tmp_path):
    first, *rest = (each + silence(0.3) for each in sentences("john")[:5])
    floor, relayed = sum(rest, first + silence(10.5)), sum(rest, silence(12) + first)
    sent = {"ended_by": "user", "ended_s": relayed.duration_s, "settings": {"source_lang": "en", "segmenter": "none"}}
    write_recording(tmp_path / "en", floor + silence(1.5), streamed(relayed), **sent)
    item = scored_as_streams(tmp_path / "en", asr="tiny")
    assert item.leak is None and item.metrics.delivered_share > 0.8
    assert item.metrics.word_lag_s == pytest.approx(1.5, abs=0.1)


def test_the_lag_now_does_not_climb_through_a_gap():
    speaking = {"source_speech": [(0, 61)], "last_heard_s": 20, "course": Course([WordLag(18, 2)], lag_s=2)}
    assert moment(60, **speaking).word_lag_s > 40
    assert moment(60, **speaking, off_air="output").word_lag_s is None
    assert moment(61, **speaking, on_air_s=59.5).word_lag_s == 2


def test_a_stream_that_comes_and_goes_is_one_alert():
    watched = Watched()
    for at_s in range(60):
        is_down = 10 <= at_s < 15 or 20 <= at_s < 25
        watched.see(1, moment(at_s, off_air="source" if is_down else None, off_air_reason="it ended"))
    assert watched.changes == ["connection firing", "connection resolved"]
    assert [at_s for at_s, _ in watched.told] == [11, 36]
    assert watched.told[0][1].message == "The floor is off the air: it ended."
