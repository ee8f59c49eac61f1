"""The demo's source.

`python -m live_monitor.testbed.demo` speaks the Spanish text again with espeak-ng, and rewrites the audio.
"""

import subprocess
import tempfile
from pathlib import Path

import av
import numpy as np

from live_monitor.audio import ASR_RATE
from live_monitor.corpora.media import decode

_DATA = Path(__file__).parent / "data"
SOURCE = _DATA / "demo.flac"
SOURCE_TEXT = _DATA / "demo.es.txt"
SOURCE_LANG = "es"
REFERENCE = _DATA / "demo.en.txt"
_PAUSE_S = 0.5


def remake_source(target: Path = SOURCE) -> None:
    sentences = []
    with tempfile.TemporaryDirectory() as scratch:
        spoken = Path(scratch) / "sentence.wav"
        for sentence in SOURCE_TEXT.read_text(encoding="utf-8").splitlines():
            subprocess.run(["espeak-ng", "-v", "es-419", "-s", "150", "-w", spoken, sentence], check=True)
            sentences.append(decode(spoken, ASR_RATE))
    pcm = bytes(2 * round(_PAUSE_S * ASR_RATE)).join(sentences)
    frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[np.newaxis], format="s16", layout="mono")
    frame.sample_rate = ASR_RATE
    with av.open(str(target), "w") as container:
        stream = container.add_stream("flac", rate=ASR_RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        container.mux(stream.encode(frame) + stream.encode(None))


if __name__ == "__main__":
    remake_source()
