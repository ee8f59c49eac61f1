"""Whatever a media file holds, it is decoded to the length that the check found, or refused."""

import numpy as np
import pytest

from live_monitor.errors import InputError
from live_monitor.inputs import media, pairs, subtitles
from live_monitor.inputs.places import Place, place_of
from testkit.media import encoded, with_tracks
from testkit.subtitles import ass, srt, vtt
from tests.fuzz.damage import fuzz

FORMATS = [
    *(("wav", "pcm_s16le"), ("wav", "pcm_f32le"), ("mp3", "mp3"), ("flac", "flac")),
    *(("ogg", "libopus"), ("webm", "libopus"), ("mp4", "aac"), ("mpegts", "aac")),
]


@pytest.mark.parametrize(("container", "codec"), FORMATS)
def test_joined_media(tmp_path, container, codec):
    def attempt(data):
        path.write_bytes(data)
        media._survey_of_file.cache_clear()
        if (length_s := media.duration_s(path)) < 60:
            assert len(media.decode(path, 8000)) / 16_000 == pytest.approx(length_s, abs=0.05)

    path, samples = tmp_path / "a", np.zeros((400, 2))
    fuzz(2 * encoded(container, codec, (0, samples), rate=8000), attempt, InputError)


CUES = [(1, 2, ">> ANN: one<00:00:01.500> tw"), (2, 3, "one two\n[music] 三"), (3, 4, "三四 &amp; <i>five</i>")]


@pytest.mark.parametrize("write", [srt, vtt, ass])
@pytest.mark.parametrize("track", [None, 2])
def test_subtitles_that_were_heard(tmp_path, write, track):
    def attempt(data):
        path.write_bytes(data)
        pairs.content_of(Place(str(path), track))

    path, text = tmp_path / "a", write(CUES)
    seed = with_tracks("matroska", ("flac", "en", 0, np.zeros(400)), subtitles=text) if track else text.encode()
    fuzz(seed, attempt, InputError)


def test_joined_segments():
    segment = "WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:{},LOCAL:00:00:00.000\n\n00:01.000 --> 00:07.000\na <00:02.000>b\n"
    seed = "".join(segment.format(ticks) for ticks in (2**33 - 90_000, 450_000, 990_000)).encode()
    fuzz(seed, lambda data: subtitles.as_written(data.decode(errors="replace"), "a.vtt"), InputError)


def test_parts_of_an_input():
    fuzz(b"a#b.mkv#track=12&channel=3", lambda data: place_of(data.decode(errors="replace")), InputError)
