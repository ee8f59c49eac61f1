"""Word times, LAAL and the offsets against known truth, beside stock faster-whisper.

    python -m bench.words [MODEL[+ctc]...]

Each cell is bias / mean absolute error / p95, in milliseconds. The speech is synthetic, and nothing is fitted on it:
it adds numbers, speeds and channels to bench/humans.py. The first run synthesises the corpus.
"""

import sys
import tempfile
from pathlib import Path

import live_monitor
from bench.truth import stock
from bench.truth.corpus import cases
from bench.truth.errors import FIGURES, HEADINGS, cells, heading, outcome, row
from live_monitor.settings import Settings
from live_monitor.speech.tracks import tracks
from testkit.speech import RATE


def ours(case, recording, **settings):
    [item] = live_monitor.score(recording, lang=case.language, word_lag=False, **settings).items
    return outcome(case, item.words, {name: item.metrics[name] for name in FIGURES})


def baseline(case, recording, model):
    """On the audio as a listener heard it, and given the true end of the source."""
    words = stock.transcribe(model, tracks(recording, RATE, Settings())[1], case.language)
    timed = [(word.text, word.start_s, word.end_s) for word in words]
    return outcome(case, words, case.figures(timed) if words else dict.fromkeys(FIGURES))


def main(scratch, names):
    heading("Run", *HEADINGS)
    for kind in ("numbers", "compounds"):
        chosen = [case for case in cases() if case.kind == kind and case.voice == "john"]
        recorded = [(case, case.record(scratch / f"{kind}-{index}")) for index, case in enumerate(chosen)]
        for name in names:
            model, _, align = name.partition("+")
            row(f"{name}, {kind}", *cells([ours(*each, asr=model, align=align or "whisper") for each in recorded]))
        if kind == "numbers":
            row(f"stock small, {kind}", *cells([baseline(*each, "small") for each in recorded]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:] or ["parakeet"])
