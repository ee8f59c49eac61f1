"""The default recogniser beside Whisper small, through `score`, on people's speech.

    python -m bench.recognisers errors [MODEL...]    word errors in each language, and in spoilt speech
    python -m bench.recognisers sounds [MODEL...]    words made up out of sounds that are no speech
    python -m bench.recognisers systems [MODEL...]   the word lag of real systems and interpreters

English is TIMIT's held-out speakers, and the other languages are FLEURS. It needs LIVE_MONITOR_TEST_DATA.
"""

import os
import sys
import tempfile
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

import live_monitor
from bench.truth.errors import heading, row
from bench.truth.people import fleurs, timit
from live_monitor.metrics.text_quality import normalised_pair
from testkit.channels import levelled, mixed, through_opus
from testkit.recordings import write_recording
from testkit.speech import NO_SPEECH, RATE, hiss, sentences, silence, streamed, without_pauses

OFFSETS_S = {"parliament-1": 0.849, "parliament-3": 4.388}


def heard(clip, model, language="en", rate=RATE):
    with tempfile.TemporaryDirectory() as scratch:
        script = streamed(silence(1) + clip + silence(1), rate=rate)
        folder = write_recording(Path(scratch) / "item", sentences("john")[0], script, rate=rate)
        return live_monitor.score(folder, asr=model, lang=language, word_lag=False).items[0]


def talks(most=None):
    """For each language, its clips joined at one level, and their text."""
    english = [levelled(clip) for _, clip in timit("held out")]
    yield "en", sum(english, silence(0)), " ".join(clip.text for clip in english)
    for language, found in groupby(fleurs("fleurs", "languages"), lambda each: each[0]["source_lang"]):
        if language in ("de", "es", "fr") or (language in ("fi", "pt") and not most):
            about, clips = zip(*list(found)[:most], strict=True)
            yield language, sum(map(levelled, clips), silence(0)), " ".join(each["transcript"] for each in about)


def noisy(clip):
    return through_opus(mixed(clip, hiss(clip.duration_s, 20 * np.log10(clip.audio.std()) - 10)))


def choppy(clip):
    """Silent for 0.8 s after every third word, or where words have no times, for 0.3 s in every 1.5 s."""
    cuts_s, gap_s = ([each[1] for each in clip.words[3::3]], 0.8) if clip.words else (np.arange(1.2, 999, 1.2), 0.3)
    edges_s = [0, *(at_s for at_s in cuts_s if at_s < clip.duration_s), clip.duration_s]
    return sum((clip.cut(*span_s) + silence(gap_s) for span_s in pairwise(edges_s)), silence(0))


def errors(models):
    def counted(model, spoken, rate=RATE):
        pairs = (
            normalised_pair(heard(clip, model, code, rate).transcript, text, code, None) for code, clip, text in spoken
        )
        return np.sum([(Levenshtein.distance(a.split(), b.split()), len(b.split())) for a, b in pairs], axis=0)

    some, tight = list(talks(3)), without_pauses(clip for _, clip in timit("held out"))
    parts = [(talk[0], [talk], RATE) for talk in talks()] + [
        ("en, with every pause cut out", [("en", tight, some[0][2])], RATE),
        ("Noise 10 dB down, and Opus", [(code, noisy(clip), text) for code, clip, text in some], RATE),
        ("Choppy", [(code, choppy(clip), text) for code, clip, text in some], RATE),
        ("8 kHz", some, 8000),
    ]
    heading("Speech", "Words", *(f"Errors %, {model}" for model in models))
    totals = np.zeros((len(models), 2), int)
    for label, spoken, rate in parts:
        totals += (counts := np.array([counted(model, spoken, rate) for model in models]))
        row(label, counts[0, 1], *(f"{100 * edits / words:.1f}" for edits, words in counts))
    row("All", totals[0, 1], *(f"{100 * edits / words:.1f}" for edits, words in totals))


def sounds(models):
    """Between two sentences, since a recogniser that has just heard speech expects more."""
    heading("Sound, 20 s", *(f"Words, {model}" for model in models))
    before, after = sentences("ljspeech")[:2]
    for label, make in NO_SPEECH.items():
        clip, from_s = before + silence(1) + make(20) + silence(1) + after, 1.5 + before.duration_s
        row(label, *(sum(0 < word.start_s - from_s < 21 for word in heard(clip, model).words) for model in models))


def systems(models):
    heading("Output", *(f"Word lag s / delivered, {model}" for model in models))
    folder = Path(os.environ["LIVE_MONITOR_TEST_DATA"], "real-systems")
    for output in sorted(folder.glob("*-[0-9]*-*.flac")):
        talk, _, system = output.stem.rpartition("-")
        if system != "source":
            given = {"heard": f"en={output}", "offset_s": OFFSETS_S.get(talk)}
            found = [live_monitor.score(folder / f"{talk}-source.flac", asr=model, **given).summary for model in models]
            row(output.stem, *(f"{each.word_lag_s or np.nan:.2f} / {each.delivered_share or 0:.2f}" for each in found))


if __name__ == "__main__":
    parts = {"errors": errors, "sounds": sounds, "systems": systems}
    for name in sys.argv[1:2] or parts:
        parts[name](sys.argv[2:] or ["parakeet", "small"])
