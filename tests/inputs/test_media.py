"""Media that is not one clean stream: gaps, joins, odd scales, inverted channels and damage."""

import io
import os
import random
import threading

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from live_monitor import InputError
from live_monitor.audio import from_pcm, to_pcm, wav_bytes
from live_monitor.inputs import decoding
from live_monitor.inputs.entries import Clip
from live_monitor.inputs.media import decode, decode_clip, duration_s
from testkit.media import encoded, float_wav, restamped

RATE = 16_000
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def beep(rate=48_000, length_s=1.92, channels=1):
    """Silence, but for a tone from 0.5 to 0.7 s."""
    times = np.arange(round(length_s * rate)) / rate
    tone = 0.5 * np.sin(2 * np.pi * 440 * times) * ((times >= 0.5) & (times < 0.7))
    return np.repeat(tone[:, np.newaxis], channels, axis=1)


def noise(samples=RATE, seed=0):
    return from_pcm(to_pcm(np.random.default_rng(seed).normal(0, 0.1, samples)))


def beeps_s(pcm):
    loud = np.flatnonzero(np.abs(from_pcm(pcm)) > 0.15)
    return list(loud[np.diff(loud, prepend=-RATE) > RATE // 10] / RATE)


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.media").write_bytes(data)
        return path

    return save


def played(path):
    """What a run plans with must be what it plays."""
    pcm = decode(path, RATE)
    assert duration_s(path) == pytest.approx(len(pcm) / 2 / RATE, abs=0.001)
    return pcm


@pytest.mark.parametrize(
    ("container", "codec"), [("webm", "libopus"), ("matroska", "aac"), ("mp4", "aac"), ("mpegts", "mp2")]
)
def test_a_gap_in_the_timestamps_is_silence(saved, container, codec):
    path = saved(encoded(container, codec, (0, beep()), (4.42, beep())))
    first, second = beeps_s(pcm := played(path))
    assert (first, second - first) == (pytest.approx(0.5, abs=0.012), pytest.approx(4.42, abs=0.002))
    for start_s, end_s in [(1, 3), (2.5, 3.5), (3, 5.5), (4.75, 6)]:
        cut, whole = from_pcm(decode_clip(Clip(path, start_s, end_s), RATE)), from_pcm(pcm)
        assert cut == pytest.approx(whole[round(start_s * RATE) : round(end_s * RATE)], abs=1e-3)


def test_each_side_of_a_stereo_file_keeps_the_gap(saved):
    path = saved(encoded("webm", "libopus", (0, beep(channels=2) * [1, 0]), (4.42, beep(channels=2) * [0, 1])))
    sides = [beeps_s(decode(path, RATE, channel)) for channel in (0, 1)]
    assert sides == [pytest.approx([0.5], abs=0.002), pytest.approx([4.92], abs=0.002)]


@pytest.mark.parametrize(("container", "codec"), [("mp4", "aac"), ("matroska", "libopus"), ("mpegts", "aac")])
@pytest.mark.parametrize("video_s", [0, 600])
def test_audio_that_starts_after_its_video_is_played_late(saved, container, codec, video_s):
    path = saved(encoded(container, codec, (video_s + 1.5, beep()), video_s=video_s))
    assert beeps_s(played(path)) == pytest.approx([2], abs=0.003)


@pytest.mark.parametrize(("container", "codec"), [("mpegts", "mp2"), ("ogg", "libopus"), ("webm", "libopus")])
def test_the_clock_of_a_broadcast_adds_no_silence(saved, container, codec):
    late, plain = (played(saved(encoded(container, codec, (at_s, beep())))) for at_s in (50_000, 0))
    assert late == plain


SHIFTS = {
    "jitter": lambda number: random.Random(number).uniform(0, 0.019) * bool(number),
    "drift": lambda number: number * 0.0005,
    "a stall, then a burst": lambda number: max(0, 0.3 - 0.019 * (number - 60)) * (number >= 60),
    "overlap": lambda number: -0.019 * min(max(0, number - 60), 20),
}


@pytest.mark.parametrize("kind", SHIFTS)
def test_timestamps_that_only_wander_move_no_sample(saved, kind):
    plain = encoded("webm", "libopus", (0, noise(4 * 48_000)))
    assert played(saved(restamped(plain, SHIFTS[kind]))) == played(saved(restamped(plain, lambda _: 0)))


def test_each_lost_packet_keeps_its_place(saved):
    data = restamped(encoded("webm", "libopus", (0, beep())), lambda number: 0.02 * min(number // 5, 4))
    assert beeps_s(played(saved(data))) == pytest.approx([0.58], abs=0.003)


def test_an_absurd_gap_is_refused(saved):
    path = saved(encoded("webm", "libopus", (0, beep()), (10**7, beep())))
    for attempt in (duration_s, lambda path: decode(path, RATE)):
        with pytest.raises(InputError, match=r"jump by 2,777\.8 hours at 1\.9 s"):
            attempt(path)


def test_gaps_count_towards_the_longest_source(saved):
    path = saved(encoded("webm", "libopus", *[(3000 * number, beep()) for number in range(16)]))
    with pytest.raises(InputError, match="longer than 12 hours"):
        decode(path, RATE)


@pytest.mark.parametrize("stated", [None, 0, 2**31 - 1, 2**32 - 1])
def test_joined_wavs_are_whole_whatever_length_they_state(saved, stated):
    pcm = to_pcm(noise())
    files = [
        bytearray(wav_bytes(pcm[start:end], RATE)) for start, end in [(0, 9000), (0, 0), (9000, 9002), (9002, None)]
    ]
    for file in files if stated is not None else []:
        file[4:8] = file[40:44] = stated.to_bytes(4, "little")
    assert played(path := saved(b"".join(files))) == pcm
    assert decode_clip(Clip(path, 0.25, 0.75), RATE) == pcm[8000:24_000]


def test_a_join_leaves_no_click_when_resampled(saved):
    pcm = to_pcm(noise())
    joined = wav_bytes(pcm[:9000], 24_000) + wav_bytes(pcm[9000:], 24_000)
    assert played(saved(joined)) == played(saved(wav_bytes(pcm, 24_000)))


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("wav", "pcm_s24le"),
        ("mp3", "mp3"),
        ("flac", "flac"),
        ("ogg", "libopus"),
        ("ogg", "flac"),
        ("webm", "libopus"),
        ("mp4", "aac"),
    ],
)
def test_joined_files_of_any_rate_and_layout_play_as_they_would_apart(saved, container, codec):
    kinds = [(48_000, 1), (48_000, 1), (24_000, 2), (48_000, 2)]
    files = [encoded(container, codec, (0, beep(rate, channels=count)), rate=rate) for rate, count in kinds]
    apart = b"".join(played(saved(file)) for file in files)
    assert from_pcm(played(saved(b"".join(files)))) == pytest.approx(from_pcm(apart), abs=1e-3)


@pytest.mark.parametrize(("container", "codec"), [("mpegts", "aac"), ("adts", "aac")])
def test_joined_streams_follow_on_though_their_times_begin_again(saved, container, codec):
    files = [encoded(container, codec, (0, beep(rate)), rate=rate) for rate in (16_000, 48_000, 48_000)]
    apart = b"".join(played(saved(file)) for file in files)
    assert beeps_s(played(saved(b"".join(files)))) == pytest.approx(beeps_s(apart), abs=0.003)


def test_tags_between_and_after_mp3s_are_no_sound(saved, caplog):
    plain = encoded("mp3", "mp3", (0, beep()))
    cover = b"ID3\3\0\0\0\0\x20\0" + random.Random(0).randbytes(4096)
    joined = cover + plain + b"TAG" + bytes(125) + cover + plain + cover
    assert beeps_s(played(saved(joined))) == pytest.approx([0.5, 2.42], abs=0.03)


def test_joined_files_come_whole_through_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[2 * wav_bytes(pcm := to_pcm(noise()), RATE)])
    writer.start()
    assert decode(pipe, RATE) == 2 * pcm
    writer.join()


def test_a_mono_file_joined_to_a_stereo_one_has_no_sides(saved):
    with pytest.raises(InputError, match=r"not stereo \(channels: 1\)"):
        decode(saved(wav_bytes(bytes(400), RATE, 2) + wav_bytes(bytes(400), RATE)), RATE, 1)


def damaged(data, numbers):
    """These packets are overwritten, but for the header by which the next is found."""
    with av.open(io.BytesIO(data)) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux() if packet.size]
    data = bytearray(data)
    for at, size in (packets[number] for number in numbers):
        data[at + 7 : at + size] = b"\xfe" * (size - 7)
    return bytes(data)


@pytest.mark.parametrize(("container", "codec"), [("mp3", "mp3"), ("adts", "aac")])
def test_a_bad_frame_is_silence_of_its_length(saved, container, codec, caplog):
    plain = encoded(container, codec, (0, beep() + noise(92_160)[:, np.newaxis] / 20))
    assert beeps_s(played(saved(damaged(plain, [8])))) == pytest.approx(beeps_s(played(saved(plain))), abs=0.001)
    assert [("cannot be decoded, and is taken as silence" in each) for each in caplog.messages] == [True]


def test_a_file_that_is_largely_damaged_fails_the_check(saved):
    path = saved(damaged(encoded("adts", "aac", (0, noise(4 * 48_000))), range(80, 180)))
    with pytest.raises(InputError, match=r"is damaged: 2\.13 s of it cannot be decoded"):
        duration_s(path)


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("scale", [1, 2**15, 2**23, 2**31])
def test_floats_at_the_scale_of_integers_are_read_as_those(saved, scale, bits):
    samples = np.concatenate([noise(), np.full(RATE, 2**-15)])
    assert played(path := saved(float_wav(samples * scale, bits=bits))) == to_pcm(samples)
    assert decode_clip(Clip(path, 1.5), RATE) == to_pcm(samples[-RATE // 2 :])


def test_floats_far_over_full_scale_are_turned_down_and_a_few_wild_ones_are_not(saved):
    assert played(saved(float_wav(noise() * 32))) == to_pcm(noise())
    (samples := noise())[[5, 500]] = 1e30, -3
    assert played(saved(float_wav(samples))) == to_pcm(samples)


def test_a_sample_that_is_no_number_silences_only_itself(saved):
    broken, mended = (np.stack([noise(), noise(seed=1)], axis=1) for _ in range(2))
    broken[[10, 900], [0, 1]], mended[[10, 900], [0, 1]] = (np.nan, np.inf), 0
    assert played(saved(float_wav(broken, 48_000))) == played(saved(float_wav(mended, 48_000)))


@pytest.mark.parametrize(("value", "cause"), [(1e20, r"floats beyond ±2\^32"), (np.nan, "is damaged")])
def test_floats_that_are_no_sound_are_refused(saved, value, cause):
    with pytest.raises(InputError, match=cause):
        duration_s(saved(float_wav(np.full(RATE, value))))


@pytest.mark.parametrize("gains", [(1, -1), (0.5, -1), (1, -1, 0, 0, 0, 0), (1, 1, 1, -1, -1, -1)])
def test_channels_in_opposite_phase_do_not_cancel(saved, gains):
    inverted, plain = (wav_bytes(to_pcm(np.outer(noise(), each)), RATE, len(gains)) for each in (gains, np.abs(gains)))
    assert played(saved(inverted)) == played(saved(plain))
    assert played(saved(plain + inverted)) == 2 * played(saved(plain))


@pytest.mark.parametrize("right", [noise(seed=1), -0.05 * noise(), noise(seed=1) - 0.3 * noise(), noise() - 0.4])
def test_channels_that_hardly_cancel_are_averaged_as_they_are(saved, right):
    pcm = to_pcm(np.stack([noise() + 0.4, right], axis=1))
    assert played(saved(wav_bytes(pcm, RATE, 2))) == to_pcm(from_pcm(pcm).reshape(-1, 2).mean(axis=1))


@seeded
@given(st.lists(st.binary(max_size=400), min_size=1, max_size=6), st.integers(20, 500))
def test_joins_are_found_wherever_the_blocks_end(bodies, block_bytes):
    files = [wav_bytes(body.replace(b"RIFF", b""), RATE) for body in bodies]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "_BLOCK_BYTES", block_bytes)
        file = io.BytesIO(b"".join(files))
        assert [decoding.Part(file, *part).read() for part in decoding.joined_parts(file, "wav")] == files


MARKS = [
    b"RIFF0000WAVE",
    b"OggS\0\2" + bytes(8),
    b"ID3\4\0\0\0\0\0\1",
    b"fLaC\0\0\0\x22",
    b"\0\0\0\x08ftyp",
    b"\0\0\0\1",
]


@seeded
@given(st.lists(st.binary(max_size=30) | st.sampled_from(MARKS), min_size=1).map(b"".join))
def test_the_parts_of_any_bytes_are_those_bytes(data):
    for name in ("wav", "ogg", "mp3", "flac", "matroska", "mov", "other"):
        assert b"".join(data[start:end] for start, end in decoding.joined_parts(io.BytesIO(data), name)) == data
