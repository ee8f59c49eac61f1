"""Audio that a system wraps as WAV files, or sends as G.711."""

import io
import struct

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from live_monitor.audio import wav_bytes
from live_monitor_adapters import AdapterError
from live_monitor_adapters.audio.samples import SampleReader, encoded
from testkit.json_services import MULAW
from testkit.speech import tone
from tests.test_properties import CUTS, chunked, seeded

PCM = tone(0.05).pcm


def read(messages, encoding="s16le"):
    reader = SampleReader(encoding)
    events = [event for message in messages for event in reader.read(message)]
    return b"".join(event.pcm for event in events), {event.rate for event in events}


@pytest.mark.parametrize("layout", ["mono", "stereo"])
@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_u8"])
def test_files_as_ffmpeg_writes_them(codec, layout):
    samples = np.repeat(np.frombuffer(PCM, "<i2"), 1 + (layout == "stereo"))
    frame = av.AudioFrame.from_ndarray(samples[np.newaxis], format="s16", layout=layout)
    frame.sample_rate = 24_000
    with av.open(file := io.BytesIO(), "w", "wav") as container:
        stream = container.add_stream(codec, rate=24_000, layout=layout)
        container.mux(stream.encode(frame) + stream.encode(None))
    pcm, rates = read([file.getvalue()] * 2)
    assert rates == {24_000}
    assert np.frombuffer(pcm, "<i2") == pytest.approx(np.frombuffer(PCM * 2, "<i2"), abs=256 * (codec == "pcm_u8"))


@seeded
@given(st.binary(max_size=40), CUTS, st.sampled_from([None, 0, 2**32 - 1]))
def test_one_header_and_any_chunking_give_the_samples(data, cuts, stated_length):
    file = wav_bytes(pcm := data * 2, 22_050)
    if stated_length is not None:
        file = file[:40] + struct.pack("<I", stated_length) + file[44:]
    assert read([file[:12], *chunked(file[12:], cuts)]) == (pcm, {22_050})


def test_tags_after_the_samples_are_no_sound_and_files_may_share_a_message():
    file = wav_bytes(PCM, 8000) + b"LIST\4\0\0\0INFO"
    assert read([file * 2, file]) == (PCM * 3, {8000})


@pytest.mark.parametrize(
    ("message", "words"),
    [(wav_bytes(PCM, 8000).replace(b"\1\0\1\0", b"\x55\0\1\0", 1), "format 85"), (b"OggS\0\2", "Ogg audio")],
)
def test_what_cannot_be_read_is_named(message, words):
    with pytest.raises(AdapterError, match=words):
        read([message])


def alaw_level(code):
    """ITU-T G.711: every other bit is inverted, and the first segment is as fine as the second."""
    code ^= 0x55
    exponent, level = code >> 4 & 7, (code & 15) * 16 + 8
    return (1 if code & 128 else -1) * (level + 256 << exponent - 1 if exponent else level)


LEVELS = {"mulaw": MULAW, "alaw": np.array([alaw_level(code) for code in range(256)])}
EVERY_SAMPLE = np.arange(-(2**15), 2**15).astype("<i2")


@pytest.mark.parametrize(("law", "loudest", "silence"), [("mulaw", 32124, 0xFF), ("alaw", 32256, 0xD5)])
def test_g711_is_as_the_standard_has_it(law, loudest, silence):
    levels = np.frombuffer(read([bytes(range(256))], law)[0], "<i2")
    assert (levels.tolist(), levels.max(), encoded(bytes(2), law)[0]) == (LEVELS[law].tolist(), loudest, silence)
    sent = LEVELS[law][np.frombuffer(encoded(EVERY_SAMPLE.tobytes(), law), np.uint8)]
    nearest = np.min([np.abs(EVERY_SAMPLE - level) for level in LEVELS[law]], axis=0)
    assert (np.abs(sent - EVERY_SAMPLE) - nearest).max() <= 8  # the law drops a sample's last bits first


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("law", "decoder"), [("mulaw", "ulaw2lin"), ("alaw", "alaw2lin")])
def test_python_s_own_g711_reads_the_same(law, decoder):
    audioop = pytest.importorskip("audioop", reason="Python has had no audioop since 3.13")
    codes = encoded(EVERY_SAMPLE.tobytes(), law)
    assert read([codes], law)[0] == getattr(audioop, decoder)(codes, 2)


@pytest.mark.parametrize("law", LEVELS)
def test_g711_in_a_wav_file_needs_no_option(law):
    frame = av.AudioFrame.from_ndarray(np.frombuffer(PCM, "<i2")[np.newaxis], format="s16", layout="mono")
    frame.sample_rate = 8000
    with av.open(file := io.BytesIO(), "w", "wav") as container:
        stream = container.add_stream(f"pcm_{law}", rate=8000, layout="mono")
        container.mux(stream.encode(frame) + stream.encode(None))
    pcm, rates = read([file.getvalue()])
    assert (np.frombuffer(pcm, "<i2"), rates) == (pytest.approx(np.frombuffer(PCM, "<i2"), abs=140), {8000})
