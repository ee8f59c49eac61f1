"""CPU time beside stock faster-whisper with Whisper small on the same audio, and the time to print --help.

    python -m bench.speed [score] [help]

Ours and stock take turns, so that a busy machine slows both. Neither side's loading is counted. The talks are people's,
and need LIVE_MONITOR_TEST_DATA.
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
from bench.recognisers import talks
from bench.truth import stock
from bench.truth.errors import heading, row
from testkit.command import LIVE_MONITOR
from testkit.recordings import write_recording
from testkit.speech import sentences, streamed

RUNTIMES = ("ctranslate2", "faster_whisper", "onnxruntime", "torch", "transformers", "numpy")


def timed(work, *arguments):
    began_s = time.process_time()
    return work(*arguments), time.process_time() - began_s


def score():
    """With no word lag, since stock does not transcribe the source."""

    def ours(clip, language):
        with tempfile.TemporaryDirectory() as scratch:
            recording = write_recording(Path(scratch) / "item", sentences("ljspeech")[0], streamed(clip))
            return timed(lambda: live_monitor.score(recording, lang=language, word_lag=False))[1]

    ours(sentences("john")[0], "de")
    stock.load("small")
    heading("Talk", "Audio s", "CPU s", "Stock", "Ratio")
    for language, clip, _ in talks(most=10):
        ours_s, stock_s = ours(clip, language), timed(stock.transcribe, "small", clip.audio, language)[1]
        row(language, f"{clip.duration_s:.0f}", f"{ours_s:.1f}", f"{stock_s:.1f}", f"{ours_s / stock_s:.2f}")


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
    parts = {"score": score, "help": start_up}
    for name in sys.argv[1:] or parts:
        parts[name]()
