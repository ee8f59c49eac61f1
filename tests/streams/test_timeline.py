"""The live edge, on a fake clock. Each sample's value tells when it was on the air, so a frame shows its own error."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from live_monitor.running.streams.timeline import FRAME_SAMPLES, Piece, Timeline
from tests.test_properties import seeded

PACKET_S = 0.02


def packet(aired_s, arrived_s, clock_s=7000.0, part=0, speed=1.0):
    """It was on the air from `aired_s`, and its timestamp is `clock_s` later. A sample is the time in 10 ms."""
    pcm = np.full(round(16_000 * PACKET_S), round(100 * aired_s) % 30_000, "<i2").tobytes()
    return Piece(part, round(arrived_s * 1e9), round((aired_s * speed + clock_s) * 1e9), pcm)


def aired(from_s, until_s, arrival=lambda ended_s: ended_s, speed=1.0, **how):
    starts_s = np.arange(from_s, until_s - 1e-6, PACKET_S / speed)
    return [packet(at_s, arrival(at_s + PACKET_S), speed=speed, **how) for at_s in starts_s]


def played(pieces, until_s, parts=(0,), connections=((0, 0),)):
    """`connections` are when each was made, and the wait between deliveries that it stated."""
    timeline, pieces = Timeline(list(parts), 0), sorted(pieces, key=lambda each: each.arrived_ns)[::-1]
    for step in range(round(10 * until_s)):
        for at_s, step_s in connections:
            if round(10 * at_s) == step:
                timeline.connected("test", round(step_s * 1e9))
        while pieces and pieces[-1].arrived_ns <= step * 10**8:
            timeline.add(pieces.pop())
        timeline.advance(step * 10**8)
    return timeline


def lateness_s(timeline, from_s, until_s, part=0):
    """By how much each frame is placed after its time on the air."""
    frames = {at: timeline.tracks[part].frame(at) for at in range(round(10 * from_s), round(10 * until_s))}
    assert all(len(frame.pcm) == 2 * FRAME_SAMPLES for frame in frames.values())
    return np.array([at / 10 + 0.04 - np.median(np.frombuffer(each.pcm, "<i2")) / 100 for at, each in frames.items()])


def off_air_s(timeline, part=0):
    track = timeline.tracks[part]
    return [at / 10 for at in range(track.end) if track.frame(at).off_air]


@pytest.mark.parametrize("joined_s", [10, 13.37])
@pytest.mark.parametrize("burst_s", [0, 2, 9])
@pytest.mark.parametrize("speed", [1.5, 1000])
def test_neither_an_opening_burst_nor_the_moment_of_joining_moves_the_audio(joined_s, burst_s, speed):
    first_s = joined_s - burst_s
    timeline = played(aired(first_s, 50, lambda at_s: max(at_s, joined_s + (at_s - first_s) / speed)), 50)
    assert lateness_s(timeline, 34, 48) == pytest.approx(0, abs=0.021)


def test_the_burst_itself_is_laid_where_it_was_on_the_air():
    timeline = played(aired(4, 20, lambda at_s: max(at_s, 10)), 20)
    assert lateness_s(timeline, 9, 18) == pytest.approx(0, abs=0.021)


@pytest.mark.parametrize("segment_s", [1, 2, 6, 10])
@pytest.mark.parametrize("is_stated", [True, False])
def test_the_length_of_a_segment_does_not_move_the_audio(segment_s, is_stated):
    def listed_s(at_s):
        number = np.ceil(round(at_s / segment_s, 6))
        return max(30.7, number * segment_s + random.Random(number).uniform(0, 0.1))

    timeline = played(aired(20, 150, listed_s), 150, connections=[(30.5, segment_s * is_stated)])
    assert lateness_s(timeline, 80, 135) == pytest.approx(0.02, abs=0.041)
    assert 0.03 < timeline.uncertainty_ns / 1e9 < 0.14


def test_jitter_is_stated_as_uncertainty_and_is_not_lag():
    def timeline_with(jitter_s):
        return played(aired(0, 60, lambda at_s: at_s + jitter_s * abs(np.sin(at_s)) ** 2), 60)

    steady, jittery = timeline_with(0), timeline_with(0.25)
    assert lateness_s(jittery, 8, 55) == pytest.approx(0, abs=0.021)
    assert jittery.uncertainty_ns > steady.uncertainty_ns + 25e6


@pytest.mark.parametrize("speed", [0.999, 1.001])
def test_a_clock_that_drifts_is_followed(speed):
    assert lateness_s(played(aired(0, 200, speed=speed), 200), 5, 195) == pytest.approx(0, abs=0.031)


def test_a_stall_that_is_made_up_for_leaves_no_trace():
    timeline = played(aired(0, 30, lambda at_s: 11 if 10 < at_s < 11 else at_s), 30)
    assert lateness_s(timeline, 2, 28) == pytest.approx(0, abs=0.021)


def test_a_stream_that_stays_behind_after_a_stall_is_late_at_once():
    timeline = played(aired(0, 30, lambda at_s: at_s + (at_s > 10.01)), 30)
    assert lateness_s(timeline, 2, 10) == pytest.approx(0, abs=0.021)
    assert lateness_s(timeline, 11.1, 28) == pytest.approx(1, abs=0.021)


@pytest.mark.parametrize("clock_s", [0, 7000, 90_000])
def test_a_stream_that_drops_is_off_the_air_and_comes_back_in_its_place(clock_s):
    again = aired(19, 40, lambda at_s: max(at_s, 20), clock_s=clock_s)
    timeline = played(aired(0, 10) + again, 40, connections=[(0, 0), (20, 0)])
    assert off_air_s(timeline) == pytest.approx(np.arange(10, 19, 0.1))
    assert lateness_s(timeline, 19, 38) == pytest.approx(0, abs=0.021)


@pytest.mark.parametrize("clock_s", [0, 90_000])
def test_timestamps_that_jump_move_nothing(clock_s):
    pieces = [each for part in (0, 1) for each in aired(0, 10, part=part) + aired(10, 30, clock_s=clock_s, part=part)]
    timeline = played(pieces, 30, parts=(0, 1))
    for part in (0, 1):
        assert lateness_s(timeline, 10.2, 28, part) == pytest.approx(0, abs=0.021)
        assert not off_air_s(timeline, part)


def test_parts_keep_their_streams_clock_and_a_dead_one_disturbs_no_other():
    timeline = played(aired(0, 30) + aired(0, 12, lambda at_s: at_s + 0.7, part=1), 30, parts=(0, 1))
    assert lateness_s(timeline, 3, 12, part=1) == pytest.approx(0, abs=0.021)
    assert not off_air_s(timeline) and off_air_s(timeline, 1)[0] == 12


@pytest.mark.parametrize("turns", [0, 3])
def test_a_subtitle_is_shown_when_the_programme_gets_to_it(turns):
    start_ns = round((7012.34 + turns * 2**33 / 90_000) * 1e9)
    alive = [Piece(1, at * 10**9, 0, text="") for at in range(20)]
    timeline = played([*aired(0, 30), *alive, Piece(1, 14 * 10**9, start_ns, text=" Hello")], 30, parts=(0, 1))
    track = timeline.tracks[1]
    [(at_ns, text)] = [cue for at in range(track.end) for cue in track.frame(at).cues]
    assert (at_ns / 1e9, text) == (pytest.approx(12.34, abs=0.001), " Hello")
    assert off_air_s(timeline, 1)[0] == pytest.approx(19, abs=0.2)


@seeded
@given(st.lists(st.tuples(st.integers(0, 10**9), st.integers(-(2**62), 2**62) | st.integers(0, 10**10)), max_size=60))
def test_whatever_the_timestamps_no_frame_is_made_before_its_time(arrivals):
    timeline, now_ns = Timeline([0], 0), 0
    for wait_ns, start_ns in arrivals:
        now_ns += wait_ns
        timeline.add(Piece(0, now_ns, start_ns, bytes(640)))
        timeline.advance(now_ns)
        assert timeline.tracks[0].end * 10**8 <= now_ns + 10**9
