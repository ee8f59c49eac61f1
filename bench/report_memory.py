"""The peak memory of `report` for a short talk and a long one, beside the size of the page.

    python -m bench.report_memory [MINUTES...] [OPTION...]

Each talk is an echo, in chunks of 20 ms. Its score is made up and put in its cache, so no model runs.
Options, such as --audio-mb=50, go to `report`.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from bench.truth.errors import heading, row
from live_monitor.inputs.item import of_recording
from live_monitor.scoring.scorer import ScoreCache
from live_monitor.settings import Settings
from testkit import results, speech
from testkit.recordings import write_recording


def write_talk(folder, minutes):
    source = speech.Clip(np.resize(speech.talk("john")[0].audio, round(60 * minutes * speech.RATE)))
    write_recording(folder, source, speech.streamed(source, 2))
    scored = results.linked(folder.name, [2.0] * round(150 * minutes), signature={"source": "file"})
    ScoreCache(of_recording(folder), folder, Settings()).put(scored)


def peak_mb(*arguments):
    command = [sys.executable, "-m", "live_monitor.cli", "report", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main():
    options = [argument for argument in sys.argv[1:] if argument.startswith("--")]
    lengths = [float(argument) for argument in sys.argv[1:] if argument not in options] or [10, 100]
    heading("Minutes", "Peak MB", "Against the first", "Page MB")
    first = None
    for minutes in lengths:
        with tempfile.TemporaryDirectory() as scratch:
            talk, page = Path(scratch) / "talk", Path(scratch) / "page.html"
            # In a process of its own, since a child's peak starts from the memory of its parent.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_talk, talk, minutes).result()
            peak = peak_mb(talk, "-o", page, *options)
            first = first or peak
            row(f"{minutes:g}", f"{peak:.0f}", f"{peak / first:.2f}", f"{page.stat().st_size / 1e6:.1f}")


if __name__ == "__main__":
    main()
