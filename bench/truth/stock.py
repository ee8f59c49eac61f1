"""The baseline: faster-whisper's own `transcribe`, with the same weights, on one thread."""

from functools import cache
from types import SimpleNamespace

from faster_whisper import WhisperModel

from live_monitor.models.whisper_files import model_folder


@cache
def load(model):
    return WhisperModel(str(model_folder(model)), compute_type="int8", cpu_threads=1)


def transcribe(model, audio, language="en"):
    """Words as they are written. faster-whisper gives "well" and "-known" apart."""
    words = []
    for segment in load(model).transcribe(audio, language=language, word_timestamps=True)[0]:
        for part in segment.words:
            if words and not part.word.startswith(" "):
                words[-1].text, words[-1].end_s = words[-1].text + part.word, part.end
            else:
                words.append(SimpleNamespace(text=part.word.strip(), start_s=part.start, end_s=part.end))
    return words
