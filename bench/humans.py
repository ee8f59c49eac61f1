"""Checks on human speech, whose true word times nobody knows.

    python -m bench.humans [agreement] [shifts] [text]

It reads fleurs/manifest.jsonl and pragsim/audio under LIVE_MONITOR_TEST_DATA: read speech in French, Spanish and
German from FLEURS (Conneau et al. 2022), and English conversation from PragSim (Ward and Marco 2024).
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import live_monitor
from bench.truth import stock
from bench.truth.errors import FIGURES, heading, row, spread, word_error_rate
from live_monitor.audio import from_pcm
from live_monitor.corpora.media import decode
from live_monitor.settings import Settings
from testkit.recordings import write_recording
from testkit.speech import RATE, Clip, burst, sentences, silence, streamed

# Neither is a whole number of any frame: the VAD's, the recogniser's or the packets'.
SHIFTS_S = (0.137, 2.513)
DATA = os.environ.get("LIVE_MONITOR_TEST_DATA")


def read(path):
    return Clip(from_pcm(decode(path, RATE)))


def fleurs():
    for line in map(json.loads, Path(DATA, "fleurs/manifest.jsonl").read_text().splitlines()):
        yield read(Path(DATA, "fleurs", line["audio"])), line["source_lang"], line["transcript"]


def conversation():
    return [read(path) for path in sorted(Path(DATA, "pragsim/audio").glob("*EN_*"))]


def scored(script, *settings):
    """Under each of the settings. The source outlasts the speech, so that LAAL counts every word."""
    with tempfile.TemporaryDirectory() as scratch:
        recording = write_recording(Path(scratch) / "item", sentences("ljspeech")[8] + silence(30), script)
        return [live_monitor.score(recording, word_lag=False, **each).items[0] for each in settings]


def agreement():
    items = [scored(burst(clip, 1), {}, {"align": "ctc"}) for clip in conversation()[::3]]
    items = [(whisper, ctc) for whisper, ctc in items if whisper.words]
    words = [pair for whisper, ctc in items for pair in zip(whisper.words, ctc.words, strict=True)]
    heading("Whisper less CTC", "Clips", "Words", "Word start", "Word end", "LAAL")
    row(
        "English conversation",
        len(items),
        len(words),
        spread([whisper.start_s - ctc.start_s for whisper, ctc in words]),
        spread([whisper.end_s - ctc.end_s for whisper, ctc in words]),
        spread([whisper.metrics.laal_s - ctc.metrics.laal_s for whisper, ctc in items]),
    )


def shifts():
    heading("Shift read less shift made", "Shifts", "Recounted", "LAAL", "LAAL median", "Start Offset", "End Offset")
    for label, clips in (
        ("English conversation", [(clip, "en") for clip in conversation()[::15]]),
        ("FLEURS", [(clip, language) for clip, language, _ in fleurs()][::5]),
    ):
        errors, recounted = [], 0
        for clip, language in clips:
            first, *later = (scored(streamed(silence(1 + s) + clip), {"lang": language})[0] for s in (0, *SHIFTS_S))
            for shift_s, item in zip(SHIFTS_S, later, strict=True):
                errors.append([item.metrics[name] - first.metrics[name] - shift_s for name in FIGURES])
                recounted += len(item.words) != len(first.words)
        laal, start, end = np.transpose(errors)
        row(
            label,
            len(errors),
            recounted,
            spread(laal),
            f"{1000 * np.median(abs(laal)):.0f}",
            *map(spread, (start, end)),
        )


def text():
    clips, languages, truths = zip(*list(fleurs())[::2], strict=True)
    heard = [
        [
            scored(streamed(silence(1) + clip), {"lang": language})[0].words,
            stock.transcribe(Settings().asr, clip.audio, language),
        ]
        for clip, language in zip(clips, languages, strict=True)
    ]
    texts = ([" ".join(word.text for word in words) for words in side] for side in zip(*heard, strict=True))
    heading("Transcripts", "Clips", "WER %", "Stock WER %")
    row("FLEURS", len(clips), *(word_error_rate(each, truths) for each in texts))


if __name__ == "__main__":
    if not DATA:
        sys.exit("Set LIVE_MONITOR_TEST_DATA to a folder that holds fleurs/ and pragsim/.")
    parts = {"agreement": agreement, "shifts": shifts, "text": text}
    for name in sys.argv[1:] or parts:
        parts[name]()
