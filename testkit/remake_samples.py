"""Speak the built-in samples again, and time their words. It needs SVOX Pico's `pico2wave`.

The times are the default recogniser's, since those were fitted to people's marks and a synthesiser's own were not.
"""

import subprocess
import tempfile
from pathlib import Path

import av
import numpy as np

import live_monitor
from live_monitor.audio import from_pcm
from live_monitor.cli.systems.interpreter import Voice
from live_monitor.inputs import samples
from live_monitor.inputs.media import decode
from live_monitor.speech.given_text import timed_text
from testkit.channels import levelled
from testkit.recordings import write_recording
from testkit.speech import RATE, Clip, silence, streamed


def spoken(language, sentence, scratch):
    if language == "en":
        return Clip(from_pcm(Voice().speak(sentence)))
    wav = scratch / "sentence.wav"
    subprocess.run(["pico2wave", "-l", f"{language}-{language.upper()}", "-w", wav, sentence], check=True)
    return Clip(from_pcm(decode(wav, RATE)))


def remake(language, scratch):
    speech = silence(0.3)
    for sentence in (samples.FOLDER / f"{language}.txt").read_text(encoding="utf-8").splitlines():
        speech += spoken(language, sentence, scratch) + silence(0.5 if language == "en" else 0.1)
    pcm = np.frombuffer(levelled(speech).pcm, "<i2")
    frame = av.AudioFrame.from_ndarray(pcm[np.newaxis], format="s16", layout="mono")
    frame.sample_rate, frame.pts = RATE, 0
    with av.open(str(samples.audio(language)), "w") as container:
        stream = container.add_stream("libopus", rate=RATE, layout="mono", bit_rate=40_000)
        container.mux(stream.encode(frame) + stream.encode(None))

    stored = Clip(from_pcm(decode(samples.audio(language), RATE)))
    recording = write_recording(scratch / language, silence(1), streamed(stored), reference=samples.text(language))
    [item] = live_monitor.score(recording, lang=language, word_lag=False).items
    words = timed_text(samples.text(language), language, [(w.text, w.start_s, w.end_s) for w in item.words])
    lines = (f"{start_s:.3f}\t{end_s:.3f}\t{word.strip()}\n" for word, start_s, end_s in words)
    (samples.FOLDER / f"{language}.tsv").write_text("".join(lines), encoding="utf-8")
    print(f"{language}: {stored.duration_s:.1f} s, heard with chrF {item.metrics.asr_chrf:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for each in samples.LANGUAGES:
            remake(each, Path(name))
