"""Word lag from end to end: recordings whose true lag is known, scored with the default models.

    LIVE_MONITOR_TEST_DATA=FOLDER python -m bench.word_lag [echoes] [talks] [slopes] [translations] [people] [unrelated]

It reads fleurs/, languages/, timit/, pragsim/ and word-links/.
"""

import os
import random
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np

import live_monitor
from bench.links import read_pairs
from bench.truth import people as humans
from bench.truth.corpus import through_opus
from bench.truth.errors import heading, row
from bench.truth.voices import speak
from testkit.recordings import write_recording
from testkit.speech import Clip, Script, burst, sentences, silence, streamed

DELAYS_S = (0.5, 1, 2.5)
PAUSE_S = 0.7


def scored(source, script, rate=16_000, **settings):
    with tempfile.TemporaryDirectory() as scratch:
        recording = write_recording(Path(scratch) / "item", source, script, rate=rate)
        return live_monitor.score(recording, segmenter="none", **settings).items[0]  # no figure is by sentence


def joined(clips):
    return sum((clip + silence(PAUSE_S) for clip in clips), silence(1.3))


DATA = os.environ.get("LIVE_MONITOR_TEST_DATA")


def timit():
    return [clip for _, clip in humans.timit()]


def other_languages():
    return [(clip, about["source_lang"]) for about, clip in humans.fleurs("languages")]


def worst(errors, scale=1000, digits=0):
    known = [error for error in errors if error is not None]
    return f"{scale * max(known, key=abs):+.{digits}f}" if known else "none"


def echoes():
    human = [(clip, about["source_lang"]) for about, clip in humans.fleurs("fleurs")]
    echoed(
        ("Human clips: en, fr, es, de", [(clip, "en") for clip in list(timit())[::11]] + human[::5]),
        ("Human clips: 8 more languages", list(other_languages())),
    )


def talks():
    spanish = joined(clip for about, clip in humans.fleurs("fleurs")[:17] if about["source_lang"] == "es")
    echoed(
        ("Synthetic talk", [(joined(sentences("john")), "en")] * 3),
        ("Human talks: en, es", [(joined(list(timit())[:18]), "en"), (spanish, "es")] * 3),
    )


def echoed(*groups):
    """Through Opus and at another rate, so that the recogniser never hears the same samples twice."""
    heading("Echoes", "Items", "With a figure", "Worst error, ms", "Worst p90 error, ms", "Worst drift, s/min")
    for label, sources in groups:
        found = []
        for (clip, language), delay_s in zip(sources, cycle(DELAYS_S)):
            source = silence(1.7) + clip
            echo = streamed(Clip(through_opus((source + silence(1)).audio)), delay_s, rate=24_000)
            metrics = scored(source, echo, 24_000, lang=language).metrics
            if metrics.word_lag_s is not None:
                lags_s = metrics.word_lag_s, metrics.word_lag_p90_s
                found.append([*(lag_s - delay_s for lag_s in lags_s), metrics.word_lag_drift_s_per_min])
        medians, p90s, drifts = zip(*found, strict=True)
        row(label, len(sources), len(found), worst(medians), worst(p90s), worst(drifts, 1, 3))


def slopes():
    """Each sentence is later than the one before."""
    heading("A growing lag, human speech", "True, s/min", "Measured", "Error")
    clips = list(timit())[18:44]
    starts_s = np.cumsum([1.3, *(clip.duration_s + PAUSE_S for clip in clips)])
    for slope in (0.3, 2):
        lags = (burst(clip, at_s * (1 + slope / 60) + 1) for clip, at_s in zip(clips, starts_s, strict=False))
        drift = scored(joined(clips), sum(lags, Script())).metrics.word_lag_drift_s_per_min
        row("TIMIT", slope, f"{drift:.3f}", f"{drift / slope - 1:+.1%}")


def voiced(units, language):
    return speak("john" if language == "en" else "espeak", language, " ".join(map(str.strip, units)), 1)


def captions(words):
    return Script(tuple((start_s, f"{text} ") for text, start_s, _ in words), words)


def errors_ms(item, true_lags_s):
    if item.metrics.word_lag_s is None:
        return "none", "none", "none"
    errors_s = np.array([item.metrics.word_lag_s, item.metrics.word_lag_p90_s]) - np.percentile(true_lags_s, [50, 90])
    return *(f"{1000 * error_s:+.0f}" for error_s in errors_s), f"{item.metrics.linked_share:.0%}"


def translations():
    """Sentences that people aligned, spoken by synthesisers that say where each word is."""
    pairs = read_pairs(Path(DATA, "word-links"), fit=False)
    heading("Translations", "Output", "Median error, ms", "p90 error, ms", "Linked")
    for origin, language in (("es", "en"), ("en", "es"), ("it", "en"), ("ru", "en")):
        source, output, true_lags_s, chance = silence(1), silence(0), [], random.Random(0)
        plain = (each for each in pairs[origin, language] if _is_plain(each.source) and _is_plain(each.output))
        for pair in list(plain)[:12]:
            said, heard = voiced(pair.source.units, origin), voiced(pair.output.units, language)
            output += silence(max(0.3, source.duration_s + chance.uniform(1.5, 3) - output.duration_s))
            spoken_s, heard_s = said.words_at(source.duration_s), heard.words_at(output.duration_s)
            true_lags_s += [heard_s[word][1] - spoken_s[at][1] for at, word in pair.first_marked]
            source, output = source + said + silence(1.5), output + heard
        for kind, script in (("speech", streamed(output)), ("text", captions(output.words))):
            item = scored(source, script, lang=language, source_lang=origin)  # espeak's Russian is taken for Polish
            row(f"{origin} to {language}", kind, *errors_ms(item, true_lags_s))


def _is_plain(text):
    """One sentence, with nothing that a synthesiser says as several words or none."""
    *words, last = map(str.strip, text.units)
    return all(word.removesuffix(",").isalpha() for word in [*words, last.removesuffix(".")])


def people():
    """Word times marked by people. As captions and as speech, each sentence comes back after its own delay."""
    clips, chance = list(timit())[44:], random.Random(0)
    source, script, true_lags_s = silence(1), Script(), []
    for clip in clips:
        script += burst(clip, source.duration_s + (lag_s := chance.uniform(1.5, 3)))
        source, true_lags_s = source + clip + silence(1.6), true_lags_s + [lag_s] * len(clip.words)
    heading("Human speech", "Output", "Median error, ms", "p90 error, ms", "Linked")
    for kind, sent in (("speech", script), ("text", captions(script.words))):
        row("TIMIT", kind, *errors_ms(scored(source, sent), true_lags_s))


def unrelated():
    read_aloud, talking = timit(), humans.conversation()
    trials = [
        (clip, read_aloud[2 * at] + read_aloud[2 * at + 1]) for at, (_, clip) in enumerate(humans.fleurs("fleurs"))
    ]
    trials += [(read_aloud[3 * at], talking[2 * at] + talking[2 * at + 1]) for at in range(19)]
    trials.append((joined(clip for clip, _ in trials[:8]), joined(read_aloud[:18])))
    figures = sum(scored(source, burst(reply, 2)).metrics.word_lag_s is not None for source, reply in trials)
    heading("Unrelated output", "Trials", "With a word lag")
    row("Human speech", len(trials), figures)


if __name__ == "__main__":
    if not DATA:
        sys.exit("Set LIVE_MONITOR_TEST_DATA to the folder that holds the data.")
    parts = {part.__name__: part for part in (echoes, talks, slopes, translations, people, unrelated)}
    for name in sys.argv[1:] or parts:
        parts[name]()
