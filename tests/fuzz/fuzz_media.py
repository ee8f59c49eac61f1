"""Whatever a media file holds, it is decoded to the length that the check found, or refused."""

import numpy as np
import pytest

from live_monitor.errors import InputError
from live_monitor.inputs import media
from testkit.media import encoded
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
