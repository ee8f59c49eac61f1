"""CPU time beside stock faster-whisper, with the same weights on the same audio, and the time to print --help.

    python -m bench.speed [updates] [score] [help]

Ours and stock take turns, so that a busy machine slows both. Neither side's loading is counted.
"""

import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import live_monitor
from bench.truth import stock
from bench.truth.corpus import cases
from bench.truth.errors import heading, row, word_error_rate
from live_monitor.analysis.asr_passes import load_recogniser
from live_monitor.settings import Settings
from live_monitor.speech.asr import ProvisionalWords
from live_monitor.speech.stream import SpeechStream
from testkit.command import LIVE_MONITOR
from testkit.recordings import write_recording
from testkit.speech import RATE, sentences, silence, streamed, talk

DEFAULTS = Settings()
RUNTIMES = ("ctranslate2", "faster_whisper", "onnxruntime", "torch", "transformers", "numpy")


def timed(work, *arguments):
    began_s = time.process_time()
    return work(*arguments), time.process_time() - began_s


def held_out():
    return [case.clip for case in cases() if (case.voice, case.kind) == ("john", "plain")]


def buffers(clip):
    """What the live pass is given each second, with the words that are mostly in it."""
    listener, last = SpeechStream(RATE, phrases=True), None
    for second in range(int(clip.duration_s)):
        listener.receive(second * 10**9, clip.cut(second, second + 1).pcm)
        if (window := listener.preview()) and window.span != last:
            last = window.span
            yield window, clip.cut(last[0] / RATE, last[1] / RATE).text


def updates():
    def ours(window):
        provisional.update(window)
        return [word for word in provisional.words if word.start >= window.span[0]]

    model = DEFAULTS.live_asr
    stock.load(model)
    heading(f"Live update, {model}", "Updates", "Buffer s", "CPU s", "Stock", "Ratio", "WER %", "Stock WER %")
    for label, clip in (
        ("with pauses", talk("john")[0]),
        ("unbroken", sum(held_out(), silence(0))),
        ("unbroken, a voice that never pauses", sum(sentences("ljspeech"), silence(0))),
    ):
        provisional = ProvisionalWords(load_recogniser(model, DEFAULTS))
        windows, truths = zip(*list(buffers(clip))[:40], strict=True)
        pairs = [(timed(ours, each), timed(stock.transcribe, model, each.audio)) for each in windows]
        sides = list(zip(*pairs, strict=True))
        texts = [[" ".join(word.text for word in words) for words, _ in side] for side in sides]
        ours_s, stock_s = (sum(cpu_s for _, cpu_s in side) / len(side) for side in sides)
        buffer_s = sum(len(window.audio) for window in windows) / RATE / len(windows)
        figures = (f"{each:.2f}" for each in (ours_s, stock_s, ours_s / stock_s))
        row(label, len(windows), f"{buffer_s:.1f}", *figures, *(word_error_rate(each, truths) for each in texts))


def score():
    def ours(clip):
        with tempfile.TemporaryDirectory() as scratch:
            recording = write_recording(Path(scratch) / "item", source, streamed(clip), reference=clip.text)
            result, cpu_s = timed(lambda: live_monitor.score(recording, word_lag=False))
        return result.items[0].words, cpu_s

    model, source = DEFAULTS.asr, sentences("ljspeech")[0]  # an output that holds the source would be a leak
    ours(held_out()[0])
    stock.load(model)
    heading(f"Offline score, {model}", "Audio s", "CPU s", "Stock", "Ratio", "WER %", "Stock WER %")
    for label, clips in (
        ("single sentences", [silence(1) + clip + silence(1) for clip in held_out()[:5]]),
        ("a talk with pauses", [talk("john")[0]]),
        ("an unbroken talk", [sum(held_out()[:20], silence(0))]),
    ):
        sides = list(zip(*((ours(clip), timed(stock.transcribe, model, clip.audio)) for clip in clips), strict=True))
        ours_s, stock_s = (sum(cpu_s for _, cpu_s in side) for side in sides)
        texts = ([" ".join(word.text for word in words) for words, _ in side] for side in sides)
        rates = (word_error_rate(each, [clip.text for clip in clips]) for each in texts)
        audio_s = sum(clip.duration_s for clip in clips)
        row(label, f"{audio_s:.0f}", f"{ours_s:.1f}", f"{stock_s:.1f}", f"{ours_s / stock_s:.2f}", *rates)


def start_up():
    def once(*command):
        began_s, used = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, capture_output=True, check=True)
        return time.perf_counter() - began_s, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(used[:2])

    heading("Command", "Wall s", "CPU s", "Runtimes imported")
    for label, arguments in (
        ("Python alone", ["-c", "pass"]),
        ("importing Typer", ["-c", "import typer"]),
        ("--help", [LIVE_MONITOR, "--help"]),
        ("run --help", [LIVE_MONITOR, "run", "--help"]),
    ):
        times = zip(*(once(sys.executable, *arguments) for _ in range(9)), strict=True)
        imports = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True)
        found = [name for name in RUNTIMES if re.search(rf"\| +{name}$", imports.stderr, re.MULTILINE)]
        row(label, *(f"{median(each):.2f}" for each in times), ", ".join(found) or "none")


if __name__ == "__main__":
    parts = {"updates": updates, "score": score, "help": start_up}
    for name in sys.argv[1:] or parts:
        parts[name]()
