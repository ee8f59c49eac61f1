"""Sources and references as people really save them."""

import asyncio

import av
import numpy as np
import pytest

import live_monitor
from live_monitor.audio import from_pcm, resample
from live_monitor.corpora.media import decode
from live_monitor.corpora.references import read_references
from live_monitor.speech.listener import find_speech
from tests.support.servers import Scripted, serving
from tests.support.speech import Script, sentences, silence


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
    match = np.fft.irfft(np.fft.rfft(from_pcm(pcm), 2**18) * np.fft.rfft(clip.audio, 2**18).conj())
    assert match.argmax() == 0


def test_pcm16_at_the_right_rate_is_sent_unchanged(source, source_file):
    assert decode(source_file, 16_000) == source.pcm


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


@pytest.mark.parametrize(
    "saved",
    [
        "Un café. Deux thés.".encode(),
        "\ufeffUn café.\r\n\r\nDeux thés.\r\n".encode(),
        "  Un\u00a0cafe\u0301.\rDeux\tthés. ".encode(),
    ],
)
def test_a_reference_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "ref.txt").write_bytes(saved)
    assert read_references(None, tmp_path / "ref.txt", items=1) == ["Un café. Deux thés."]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_a_reference_in_another_encoding_is_refused(tmp_path, encoding):
    (tmp_path / "ref.txt").write_text("Un cafe" + "é" * (encoding != "utf-16-le"), encoding=encoding)
    with pytest.raises(live_monitor.InputError, match="Save it as UTF-8"):
        read_references(None, tmp_path / "ref.txt", items=1)


def test_references_must_match_the_items_in_number(tmp_path):
    (tmp_path / "ref.txt").write_text("one\ntwo\n")
    assert read_references(None, tmp_path / "ref.txt", items=2) == ["one", "two"]
    with pytest.raises(live_monitor.InputError, match="2 references for 3 items"):
        read_references(None, tmp_path / "ref.txt", items=3)
