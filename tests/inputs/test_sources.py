"""Sources as people really save them."""

import asyncio
import struct
import wave

import av
import numpy as np
import pytest

import live_monitor
from live_monitor.audio import from_pcm, resample
from live_monitor.inputs.entries import Clip
from live_monitor.inputs.media import decode, decode_clip, duration_s
from live_monitor.speech.stream import find_speech
from testkit.servers import Scripted, serving
from testkit.speech import Script, sentences, silence


def save(path, clip, codec, rate, layout):
    """The clip in the last channel, and silence in the others."""
    mono = resample(clip.audio, 16_000, rate)
    channels = np.zeros((len(mono), av.AudioLayout(layout).nb_channels), np.float32)
    channels[:, -1] = mono
    frame = av.AudioFrame.from_ndarray(channels.reshape(1, -1), format="flt", layout=layout)
    frame.sample_rate, frame.pts = rate, 0
    with path.open("wb") as file, av.open(file, "w") as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("phone.wav", "pcm_mulaw", 8000, "mono"),
        ("eight bits.wav", "pcm_u8", 22_050, "mono"),
        ("réunion: 10.30.wav", "pcm_s24le", 44_100, "stereo"),
        ("surround.flac", "flac", 96_000, "7.1"),
        ("sixteen.wav", "pcm_f32le", 48_000, "hexadecagonal"),
        ("memo.m4a", "aac", 48_000, "stereo"),
        ("talk.mp3", "mp3", 44_100, "mono"),
        ("talk.ogg", "libopus", 48_000, "mono"),
    ],
)
def test_any_rate_layout_and_codec_keeps_its_times(tmp_path, name, codec, rate, layout):
    clip = silence(0.5) + sentences("john")[5] + silence(0.5)
    pcm = decode(save(tmp_path / name, clip, codec, rate, layout), 16_000)
    assert len(pcm) / 32_000 == pytest.approx(clip.duration_s, abs=0.025)
    assert duration_s(tmp_path / name) == pytest.approx(clip.duration_s, abs=0.025)
    part = from_pcm(decode_clip(Clip(tmp_path / name, 0.7, 1.7), 16_000))
    assert len(part) == pytest.approx(16_000, abs=1)
    assert part[100:15_900] == pytest.approx(from_pcm(pcm)[11_300:27_100], abs=1e-3)
    match = np.fft.irfft(np.fft.rfft(from_pcm(pcm), 2**18) * np.fft.rfft(clip.audio, 2**18).conj())
    assert match.argmax() == 0


def test_pcm16_at_the_right_rate_is_sent_unchanged(source, source_file):
    assert decode(source_file, 16_000) == source.pcm


@pytest.mark.slow
def test_every_awkward_file_plays(third_party_data, tmp_path):
    async def play(path):
        server = Scripted(Script())
        with serving(server) as url:
            result = await live_monitor.measure(url, path, output=tmp_path / path.name, quiet_s=0, live_asr="none")
        return path.name, result.items[0], b"".join(server.received)

    async def play_all():
        return await asyncio.gather(*map(play, sorted((third_party_data / "awkward").iterdir())))

    played = asyncio.run(play_all())
    assert len(played) >= 10
    clean = find_speech(decode(third_party_data / "awkward/float32.wav", 16_000), 16_000)
    for name, item, received in played:
        assert item.ended_by == "quiet" and any(received), name
        if name != "tiny.wav":
            speech = find_speech(received, 16_000)
            assert (speech[0][0], speech[-1][1]) == pytest.approx((clean[0][0], clean[-1][1]), abs=0.1), name


def test_a_part_is_cut_to_the_sample(source, source_file):
    assert decode_clip(Clip(source_file), 16_000) == source.pcm
    assert decode_clip(Clip(source_file, 0.25, 0.75), 16_000) == source.pcm[8000:24_000]
    assert decode_clip(Clip(source_file, 1, 60), 16_000) == source.pcm[32_000:]
    with pytest.raises(live_monitor.InputError, match="holds no audio from 60 s on"):
        decode_clip(Clip(source_file, 60), 16_000)


def test_a_source_over_twelve_hours_is_refused(tmp_path):
    with wave.open(str(path := tmp_path / "long.wav"), "wb") as file:
        file.setparams((1, 1, 10, 0, "NONE", ""))
        file.writeframes(bytes(10 * (12 * 3600 + 1)))
    for attempt in (duration_s, lambda path: decode(path, 16_000)):
        with pytest.raises(live_monitor.InputError, match="longer than 12 hours"):
            attempt(path)


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.mp3", "mp3"), ("a.mka", "libopus")])
def test_a_file_that_was_cut_short_has_the_length_that_is_left(tmp_path, name, codec):
    path = save(tmp_path / name, sentences("john")[5] + sentences("john")[1], codec, 48_000, "mono")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 4 * 2])
    assert duration_s(path) == pytest.approx(len(decode(path, 16_000)) / 32_000, abs=0.06)


def test_a_title_that_is_not_utf_8_changes_nothing(tmp_path, source):
    """Windows programs write tags in the local code page."""
    plain = source.save(tmp_path / "plain.wav").read_bytes()
    tags = b"INFOINAM" + struct.pack("<I", 6) + "café".encode("cp1252") + bytes(2)
    body = plain[8:36] + b"LIST" + struct.pack("<I", len(tags)) + tags + plain[36:]
    (tmp_path / "titled.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    assert decode(tmp_path / "titled.wav", 16_000) == source.pcm
