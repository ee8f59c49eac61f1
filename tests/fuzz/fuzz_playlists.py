"""HLS playlists and their subtitles come from any server."""

import pytest

from live_monitor.running.streams.addresses import StreamError
from tests.fuzz.damage import fuzz
from tests.streams.test_playlists import SEEDS, read


@pytest.mark.parametrize("name", SEEDS)
def test_playlists(name):
    fuzz(SEEDS[name], read, StreamError)
