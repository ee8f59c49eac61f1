"""Word times against known truth, beside stock faster-whisper.

    python -m bench.words [MODEL...]

Constants are fitted on ljspeech alone: add its start bias to the model's ATTENTION_LAG_S.
The other rows are held out. Resampling john moves pitch, formants and rate together, as another speaker would.
"""

import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from faster_whisper import WhisperModel

import live_monitor
from live_monitor.audio import resample
from live_monitor.speech.models import model_folder
from tests.support.recordings import write_recording
from tests.support.speech import RATE, Clip, hiss, streamed, talk
from tests.support.truth import end_errors, start_errors, true_laal


def faster(clip, factor):
    words = tuple((word, start / factor, end / factor) for word, start, end in clip.words)
    return Clip(resample(clip.audio, round(RATE * factor), RATE), words)


def voices():
    john = talk("john")[0]
    yield "ljspeech (fitted)", talk("ljspeech")[0]
    yield "john", john
    yield "john, 15% slower and lower", faster(john, 0.85)
    yield "john, 20% faster and higher", faster(john, 1.2)
    yield "john in hiss at -40 dBFS", Clip(john.audio + hiss(john.duration_s, -40).audio, john.words)


def ours(clip, model):
    with tempfile.TemporaryDirectory() as scratch:
        recording = write_recording(Path(scratch) / "item", clip, streamed(clip), reference=clip.text)
        return live_monitor.score(recording, asr=model).items[0].words


def stock(clip, whisper):
    segments, _ = whisper.transcribe(clip.audio, language="en", word_timestamps=True)
    words = [word for segment in segments for word in segment.words]
    return [SimpleNamespace(text=word.word, start_s=word.start, end_s=word.end) for word in words]


def row(label, clip, transcribe, model):
    began = time.process_time()
    words = transcribe(clip, model)
    cpu_s = time.process_time() - began
    starts, ends = 1000 * np.array(start_errors(words, clip.words)), 1000 * np.array(end_errors(words, clip.words))
    lengths = clip.duration_s, len(clip.words)
    laal = true_laal([(word.text, word.start_s, word.end_s) for word in words], *lengths)
    print(
        f"| {label} | {len(words)} of {len(clip.words)} | {starts.mean():+.0f} | {abs(starts).mean():.0f} "
        f"| {np.percentile(abs(starts), 95):.0f} | {abs(ends).mean():.0f} "
        f"| {1000 * (laal - true_laal(clip.words, *lengths)):+.0f} | {cpu_s:.1f} |",
        flush=True,
    )


def main():
    print("| Model and voice | Words | Start bias | Start MAE | Start p95 | End MAE | LAAL error | CPU s |")
    print("|---|---|---|---|---|---|---|---|")
    for model in sys.argv[1:] or ["tiny", "base", "small", "medium"]:
        ours(talk("ljspeech")[0].cut(3, 7), model)  # loading is not counted, on either side
        for label, clip in voices():
            row(f"{model}, {label}", clip, ours, model)
        whisper = WhisperModel(str(model_folder(model)), compute_type="int8", cpu_threads=1)
        row(f"{model}, john, stock faster-whisper", talk("john")[0], stock, whisper)


if __name__ == "__main__":
    main()
