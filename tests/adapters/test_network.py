"""The network that --network adds, and the player that --jitter-buffer-ms models."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from live_monitor.analysis.heard import describe_packets
from live_monitor.speech.stream import SpeechStream
from live_monitor_adapters import AdapterError
from live_monitor_adapters.transports.network import NAMED, Condition, Path, parse
from testkit.command import served
from testkit.probing import echo_delays_s, record
from testkit.speech import RATE, burst, hiss, silence, streamed

MS = 1_000_000


def delays_ms(condition, direction="up", kind="datagram"):
    path, sent = Path(condition, direction), range(0, 5000 * 1000 * MS, 1000 * MS)
    arrivals = [path.datagram(at) if kind == "datagram" else path.stream(at, 640) for at in sent]
    return np.array([np.nan if came is None else (came - at) / MS for came, at in zip(arrivals, sent, strict=True)])


def test_names_and_values():
    assert parse("4G, loss=2%") == Condition(NAMED["4g"].delay_ms, NAMED["4g"].jitter_ms, 0.02)
    assert parse("delay=0.2s,jitter=20,seed=3") == Condition(200, 20, 0, 3)
    for wrong in ("5g", "loss=1", "delay=1%", "delay=-5", "delay=6s", ""):
        with pytest.raises(AdapterError, match="--network cannot be"):
            parse(wrong)


@settings(derandomize=True, max_examples=100)
@given(
    st.builds(
        Condition, st.integers(0, 5000), st.integers(0, 5000), st.sampled_from([0, 0.003, 0.5]), st.integers(0, 10**6)
    )
)
def test_a_condition_reads_back_from_the_signature(condition):
    assert parse(str(condition)) == condition


def test_a_path_is_seeded_and_does_what_it_says():
    found = delays_ms(condition := Condition(100, 10, 0.05))
    assert [np.nanmean(found), np.nanstd(found), 100 * np.isnan(found).mean()] == pytest.approx([100, 10, 5], abs=1)
    assert np.array_equal(found, delays_ms(condition), equal_nan=True)
    assert not np.array_equal(found, delays_ms(condition, "down"), equal_nan=True)
    assert not np.array_equal(found, delays_ms(Condition(100, 10, 0.05, call="a-2")), equal_nan=True)


def test_over_tcp_a_loss_is_a_stall():
    found = delays_ms(Condition(50, 0, 0.05), kind="stream")
    assert not np.isnan(found).any() and sorted(set(found))[:2] == [50, 350]
    assert (found > 50).mean() == pytest.approx(0.05, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["websocket", "webrtc"])
def test_a_delay_applies_both_ways(tmp_path, transport):
    with served("echo", "--delay-s", 0, "--transport", transport) as url:
        events = record(url, hiss(1).save(tmp_path / "a.wav"), tmp_path / "a", network="delay=200ms")
    assert 0.399 < echo_delays_s(events).min() < 0.5


def played(script, held_s, buffer_ms=0):
    """Whatever is due during `held_s` arrives at its end. Gives the breaks, and when the speech ends."""
    stream = SpeechStream(RATE, buffer_ms * MS)
    for at_s, pcm in script.messages:
        stream.receive(round(1e9 * (held_s[1] if held_s[0] <= at_s < held_s[1] else at_s)), pcm)
    stream.finish()
    return describe_packets(stream, "queue").stalls_s, stream.queue.end_ns(stream.speech[-1][1]) / 1e9


@pytest.mark.parametrize("around_s", [0, 3], ids=["only speech", "streams silence"])
def test_a_jitter_buffer_trades_lag_for_breaks(reply, around_s):
    script, (_, start_s, end_s) = streamed(silence(around_s) + reply + silence(around_s)), reply.words[3]
    at_s = round(around_s + (start_s + end_s) / 2, 1) - 0.001
    no_breaks, on_time_s = played(script, (0, 0))
    [stall_s], _ = played(script, (at_s, at_s + 0.15))
    assert (no_breaks, stall_s) == ([], pytest.approx(0.15, abs=0.021))
    assert played(script, (at_s, at_s + 0.15), buffer_ms=200) == ([], pytest.approx(on_time_s + 0.2, abs=0.03))


def test_a_break_in_silence_is_no_stall(reply):
    assert played(streamed(silence(3) + reply), (1, 1.5))[0] == []
    assert played(burst(reply, 0) + burst(reply, reply.duration_s + 1), (0, 0))[0] == []
