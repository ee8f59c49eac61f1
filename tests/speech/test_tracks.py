"""Both sides of a recording as audio."""

import numpy as np
import pytest

from live_monitor.audio import from_pcm, to_pcm
from live_monitor.settings import Settings
from live_monitor.speech.tracks import Playback, track_blocks, tracks
from live_monitor_replay import Reader
from testkit.recordings import ns, write_recording
from testkit.speech import RATE, Script, silence


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("buffer_ms", [0, 60])
def test_joining_chunks_moves_no_sample(tmp_path, seed, buffer_ms):
    """Chunks come early, late and before time zero, and some are cancelled."""
    random = np.random.default_rng(seed)
    times_s = np.cumsum(random.integers(1, 200, 40)) / 1000
    chunks = [(at_s, to_pcm(random.uniform(-1, 1, 16 * random.integers(1, 200)))) for at_s in times_s - 0.2]
    cancels = [{"type": "cancel", "at_ns": ns(at_s + 0.0005)} for at_s in random.choice(times_s, 3)]
    folder = write_recording(tmp_path / "talk", silence(1), Script(tuple(chunks)), events=cancels)
    lines = (folder / "events.jsonl").read_text().splitlines(keepends=True)
    (folder / "events.jsonl").write_text("".join(sorted(lines, key=lambda line: '"start"' not in line)))
    with Reader(folder) as reader:
        playback, wanted = Playback(reader, buffer_ms * 10**6), np.zeros(20 * RATE, np.float32)
        for part, (_, pcm) in zip(playback.queue.played, playback.chunks(), strict=True):
            start = RATE + round(part.start_ns * RATE / 1e9)
            wanted[start : (end := start + part.samples)] = from_pcm(pcm)
    assert np.array_equal(tracks(folder, RATE, Settings(jitter_buffer_ms=buffer_ms))[1], wanted[RATE:end])


def test_a_long_chunk_and_a_long_pause_are_read_in_blocks(tmp_path):
    folder = write_recording(tmp_path / "talk", silence(30), Script(((20, silence(10).pcm),)))
    with Reader(folder) as reader:
        for side in track_blocks(reader, RATE, Settings()):
            assert sum(lengths := [len(block) for block in side]) == 30 * RATE and max(lengths) <= RATE
