"""The peak memory of `run`, over all of its processes, for a short talk and a long one against the echo.

    python -m bench.memory [MINUTES...] [OPTION...]

Each talk has references and the live view, and plays in real time. Options, such as --asr=tiny, go to `run`.
Shared libraries count once for each process, so the figure is an upper bound.
"""

import contextlib
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import psutil

from bench.truth.errors import heading, row
from testkit.command import served, with_live_view
from testkit.speech import RATE, Clip, sentences, talk


def write_talk(folder, minutes):
    """Gives the arguments that name it."""
    whole, spans = talk("john")
    times = range(int(np.ceil(60 * minutes / whole.duration_s)))
    said = [
        (time * whole.duration_s + start, end - start, clip.text)
        for time in times
        for clip, (start, end) in zip(sentences("john"), spans, strict=True)
        if time * whole.duration_s + end < 60 * minutes
    ]
    segments = [{"wav": "talk.wav", "offset": start, "duration": duration} for start, duration, _ in said]
    (folder / "segments.yaml").write_text(json.dumps(segments))
    (folder / "references.txt").write_text("".join(f"{text}\n" for _, _, text in said))
    source = Clip(np.tile(whole.audio, len(times))[: round(60 * minutes * RATE)]).save(folder / "talk.wav")
    return source, "--segments", folder / "segments.yaml", "--ref-file", folder / "references.txt"


def peak_mb(url, folder, minutes, options):
    """With whether PyTorch was loaded, which the base install could not do."""
    arguments = write_talk(folder, minutes)
    others, peak, torch = set(psutil.Process().children()), 0, False
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(with_live_view, "run", url, *arguments, "-o", folder / "run", *options)
        while not wait([running], 0.25).done:
            with contextlib.suppress(psutil.NoSuchProcess):
                tree = set(psutil.Process().children(recursive=True)) - others
                if (now := sum(process.memory_info().rss for process in tree)) > peak:
                    peak = now
                    torch |= any("libtorch" in each.path for process in tree for each in process.memory_maps())
    return peak / 1e6, torch, running.result()[0]["items"][0]


def main():
    options = [argument for argument in sys.argv[1:] if argument.startswith("--")]
    lengths = [float(argument) for argument in sys.argv[1:] if argument not in options] or [2, 20]
    heading("Minutes", "Peak MB", "Against the first", "PyTorch loaded", "Words heard")
    with served("echo") as url:
        first = None
        for minutes in lengths:
            with tempfile.TemporaryDirectory() as scratch:
                peak, torch, item = peak_mb(url, Path(scratch), minutes, options)
            first = first or peak
            row(f"{minutes:g}", f"{peak:.0f}", f"{peak / first:.2f}", "yes" if torch else "no", len(item["words"]))


if __name__ == "__main__":
    main()
