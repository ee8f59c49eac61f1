"""Look over the whole of a finished recording's audio: for the source in it, cancelled speech and a wrong rate."""

from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from live_monitor.analysis.observations import Observations, Sound
from live_monitor.audio import Samples, silence, to_pcm
from live_monitor.evidence import Leak
from live_monitor.inputs.item import AS_HEARD, IMPORTED
from live_monitor.metrics.diagnosis.timeline import SHORTEST_PAUSE_S
from live_monitor.speech.leak import BLOCK_S, Copy
from live_monitor.speech.sample_rate import likely_rate
from live_monitor.speech.stream import find_speech
from live_monitor.speech.tracks import Playback
from live_monitor_adapters import AdapterError
from live_monitor_adapters.audio.samples import is_wav, wav_header
from live_monitor_replay import Audio, Reader

# A copy of less of the source, at much its own level, is a passage that needed no translation.
_LEAST_SHARE = 0.5
FAINT_DB = -10
# In what others recorded, a copy with less delay went through no system.
_CROSSTALK_S = 0.01
_SAMPLED_BLOCKS = 30
_AUDIBLE, _DEAD = 0.003, 0.0001
# English voices give 13 to 16. Between 16 and 24 kHz, a wrong rate moves that by half.
_LETTERS_PER_S = (10.5, 20.5)


class Inspection:
    """It reads the reader's events to their end, and keeps using it."""

    def __init__(self, reader: Reader, buffer_ns: int = 0) -> None:
        self._reader = reader
        self.playback = Playback(reader, buffer_ns)

    @property
    def is_crosstalk(self) -> bool:
        copy, adapter = self.playback.copy, self._reader.header.system.adapter
        return adapter in map(IMPORTED.get, AS_HEARD) and bool(copy and copy.delay_s < _CROSSTALK_S)

    @cached_property
    def leak(self) -> Copy | None:
        """A copy of the source that has other speech beside it. With none, the copy is the system's answer."""
        if not (copy := self.playback.copy) or (copy.share < _LEAST_SHARE and copy.level_db > FAINT_DB):
            return None
        # An echo whose delay jumps is the same copy before and after, and not other speech.
        jumps = {block + step for block in copy.moved for step in (-1, 0, 1)} if copy.level_db > FAINT_DB else set()
        blocks = [each for each in self._sampled_blocks() if each[0] // (BLOCK_S * self.playback.rate) not in jumps]
        rest = (to_pcm(copy.removed(*block)) for block in blocks)
        # Of an echo that jumps often, a piece too short to be found may be left.
        stray_blocks = len(copy.moved) // 2 if jumps else 0
        spoken = (pcm for pcm in rest if find_speech(pcm, self.playback.rate))
        return copy if self.is_crosstalk or any(islice(spoken, stray_blocks, None)) else None

    def added_to(self, observed: Observations, removed: Copy | None = None) -> Observations:
        playback, copy = self.playback, self.playback.copy
        sound = Sound(
            echo=bool(copy and not removed and copy.share >= _LEAST_SHARE),
            leak=as_leak(removed),
            cancelled_s=playback.cancelled_s,
            cancelled_speech=[
                (at_s, sum(end - start for start, end in find_speech(pcm, playback.rate)))
                for at_s, pcm in playback.cancelled()
            ],
            holes_s=self._holes_s() if observed.source_kind in (*AS_HEARD, "stream") else 0,
            sounds_like_rate=None if observed.rate_origin == "stated" or copy else self._likely_rate(observed),
            wav_rate=self._wav_rate(),
            unlisted_s=self._reader.unlisted_samples / playback.rate,
        )
        return replace(observed, sound=sound) if observed.expect != "text" else observed

    def _sampled_blocks(self) -> list[tuple[int, int]]:
        """The first sample and the length of each, evenly spread."""
        size, total = BLOCK_S * self.playback.rate, self.playback.queue.end_samples
        firsts = range(0, total, size)
        return [(first, min(size, total - first)) for first in firsts[:: 1 + len(firsts) // _SAMPLED_BLOCKS]]

    def _holes_s(self) -> float:
        playback, blocks = self.playback, self._sampled_blocks()
        holes = sum(_hole_samples(playback.output(*block), playback.rate) for block in blocks)
        return holes and holes / sum(size for _, size in blocks) * playback.queue.end_samples / playback.rate

    def _likely_rate(self, observed: Observations) -> int | None:
        playback = self.playback
        blocks = (playback.output(*block) for block in self._sampled_blocks())
        audio: Samples = np.concatenate([silence(0), *(each for each in blocks if np.abs(each).max() > _AUDIBLE)])
        sizes = [chunk.samples for chunk in playback.queue.played]
        rate = likely_rate(audio, playback.rate, sizes, _odd_pace(observed))
        return rate if rate and find_speech(to_pcm(audio), rate) else None

    def _wav_rate(self) -> int | None:
        start = self._reader.output_pcm(Audio(0, 0, 1024))
        try:
            return header[0].rate if is_wav(start) and (header := wav_header(start)) else None
        except AdapterError:
            return None


def as_leak(copy: Copy | None) -> Leak | None:
    return Leak(delay_s=round(copy.delay_s, 3), level_db=round(copy.level_db, 1)) if copy else None


def _hole_samples(audio: Samples, rate: int) -> int:
    """A player that runs dry cuts a sound off dead, and takes it up again as abruptly."""
    edge, levels = rate // 500, np.abs(audio)
    runs = np.flatnonzero(np.diff(levels < _DEAD, prepend=False, append=False)).reshape(-1, 2)
    return sum(
        int(end - start)
        for start, end in runs[np.diff(runs)[:, 0] >= edge]
        if start >= edge and end < min(len(audio), start + SHORTEST_PAUSE_S * rate)
        if min(levels[start - edge : start].max(), levels[end : end + edge].max()) > _AUDIBLE
    )


def _odd_pace(observed: Observations) -> int:
    words = [word for word in observed.heard.words if any(map(str.isalpha, word.text))]
    letters = sum(character.isalpha() for word in words for character in word.text)
    if observed.settings.language != "en" or letters < 40 or observed.packets.has_long_stall:
        return 0
    pace = letters / sum(word.end_s - word.start_s for word in words)
    return (pace > _LETTERS_PER_S[1]) - (pace < _LETTERS_PER_S[0])
