"""Hand-made chunks in, exact times out. One sample is a millisecond, unless it is going to the playout buffer."""

import numpy as np

from live_monitor.speech.playout import DrainingPlayout, Playout, PlayoutBuffer
from testkit.speech import silence, tone

MS = 1_000_000


def queue_of(*chunks):
    queue = Playout(rate=1000)
    for arrived_ms, samples in chunks:
        queue.add(arrived_ms * MS, samples)
    return queue


def drained(queue, *speech):
    drain = DrainingPlayout(queue.rate)
    for span in speech:
        drain.add_speech(queue, span)
    return drain


def test_a_chunk_plays_at_the_later_of_its_arrival_and_the_end_of_the_last():
    queue = queue_of((1000, 1500), (2000, 500), (4000, 1200))
    assert [(part.start_ns // MS, part.end_ns // MS) for part in queue.played] == [
        (1000, 2500),
        (2500, 3000),
        (4000, 5200),
    ]
    assert queue.backlog_max_ns == 1500 * MS
    assert queue.backlog_ns(5000 * MS) == 200 * MS
    assert queue.backlog_ns(6000 * MS) == 0


def test_at_a_gap_starts_fall_after_it_and_ends_before_it():
    queue = queue_of((0, 100), (900, 100))
    assert queue.end_ns(100) == 100 * MS
    assert queue.start_ns(100) == 900 * MS
    assert queue.start_ns(130) == 930 * MS


def test_draining_recovers_from_a_stall_in_a_stream_of_silence():
    on_time = [(100 * index, 100) for index in range(50)]
    queue = queue_of(*((2000 if 1000 <= at < 2000 else at, samples) for at, samples in on_time))
    assert queue.start_ns(3050) == 4050 * MS
    assert drained(queue, (3050, 3500)).start_ns(3050) == 3050 * MS


def test_draining_changes_nothing_in_a_steady_stream():
    queue = queue_of(*((200 * index, 200) for index in range(20)))
    drain = drained(queue, (350, 900), (1510, 2000))
    assert [drain.start_ns(at) for at in (350, 899, 1510)] == [queue.start_ns(at) for at in (350, 899, 1510)]


def test_draining_never_skips_speech():
    queue = queue_of((0, 1000), (10, 1000), (20, 1000))
    drain = drained(queue, (0, 1000), (2000, 3000))
    assert (drain.end_ns(1000), drain.start_ns(2000), drain.end_ns(3000)) == (1000 * MS, 1000 * MS, 2000 * MS)


def test_the_buffer_fills_a_gap_and_maps_it_back():
    buffer, phrase = PlayoutBuffer(16_000), (tone(0.4) + silence(0.1)).pcm
    lengths = [len(buffer.add(phrase)), len(buffer.wait(300 * MS)), len(buffer.add(phrase, 500 * MS))]
    assert lengths == [8000, 4800, 3200 + 8000]
    assert [buffer.position(at) for at in (7000, 8000, 12_000, 16_000, 17_000)] == [7000, 8000, 8000, 8000, 9000]


def test_an_edge_just_across_a_gap_stays_with_the_rest_of_its_word():
    buffer, phrase = PlayoutBuffer(16_000), (tone(0.4) + silence(0.1)).pcm
    buffer.add(phrase)
    buffer.add(phrase, 500 * MS)
    assert buffer.span((7950, 20_000)) == (8000, 12_000)
    assert buffer.span((4000, 16_050)) == (4000, 8000)


def test_jitter_is_not_filled_and_a_stall_in_mid_sound_is_spliced():
    buffer, sound = PlayoutBuffer(16_000), tone(0.5).pcm
    heard = np.concatenate(
        [buffer.add(sound), buffer.add(sound, 20 * MS), buffer.wait(900 * MS), buffer.add(sound, 1000 * MS)]
    )
    assert len(heard) == 24_000
    assert buffer.splices((0, 24_000)) == (16_000,)
