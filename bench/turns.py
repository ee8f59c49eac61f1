"""Turn figures against the truth, and each direction of a two-way call against that direction alone.

    LIVE_MONITOR_TEST_DATA=FOLDER python -m bench.turns [truth|directions|faults]

`truth` has people on both sides (TIMIT, whose word times were marked by people), and the output repeats the source.
Its speakers are those that no constant was fitted on.
The others have people's French, German and Spanish (FLEURS, Conneau et al. 2022), as the source of one direction and
the output of the other. The English is their references, said by Piper's john and ljspeech.
"""

import itertools
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import live_monitor
from bench.truth import people
from bench.truth.voices import speak
from live_monitor.speech.stream import find_speech
from testkit.recordings import write_recording
from testkit.speech import RATE, Clip, Script, burst, silence

COMPARED = ("word_lag_s", "turn_gap_s", "turn_gap_p90_s", "turn_end_s", "turn_end_p90_s")
TURNS = 6
NUMBERS = itertools.count()


def score(scratch, source, script, **settings):
    folder = write_recording(scratch / f"call-{next(NUMBERS)}", source, script, settings=settings)
    return live_monitor.score(folder).items[0]


def levelled(clip):
    return Clip(clip.audio * np.float32(0.5 / np.abs(clip.audio).max()), clip.words)


def call(turns, pause_s):
    """A turn is what is said, its answer or None, and the gap between the two clips. Gives the source, the script, and
    for each turn when the clip and its answer began.

    The next speaker begins `pause_s` after the answer has ended. If that is negative, they talk over it.
    """
    source, script, starts_s, free_s = silence(0.5), Script(), [], 0
    for said, answer, gap_s in turns:
        said_s, source = source.duration_s, source + said
        heard_s = max(free_s, source.duration_s + gap_s)
        free_s = heard_s + answer.duration_s
        script += burst(answer, heard_s)
        starts_s.append((said_s, heard_s))
        source += silence(max(0.6, free_s + pause_s - source.duration_s))
    return source, script, starts_s


def truth(scratch):
    generator, errors_ms, figures_ms, found, total = np.random.default_rng(0), [], [], 0, 0
    clips = [levelled(clip) for _, clip in people.timit("held out")]
    for first in range(0, len(clips), 16):
        own = iter(clips[first : first + 16])
        # Every third turn is of two sentences.
        said = [clip + next(own, silence(0)) if at % 3 == 2 else clip for at, clip in enumerate(own)]
        turns = [(clip, clip, generator.uniform(-0.7 * clip.duration_s, 2.5)) for clip in said]
        source, script, starts_s = call(turns, pause_s=1.5)
        item = score(scratch, source, script, source_lang="en", lang="en")
        ends_s = [said_s + clip.words[-1][2] for clip, (said_s, _) in zip(said, starts_s, strict=True)]
        true_s = [
            (heard_s + clip.words[0][1] - end_s, heard_s + clip.words[-1][2] - end_s)
            for clip, (_, heard_s), end_s in zip(said, starts_s, ends_s, strict=True)
        ]
        total += len(said)
        for end_s, expected in zip(ends_s, true_s, strict=True):
            for turn in (each for each in item.turns if abs(each.end_s - end_s) < 1 and each.answer):
                found += 1
                errors_ms.append(1000 * (np.array([turn.turn_gap_s, turn.turn_end_s]) - expected))
        expected = np.percentile(true_s, [50, 90], axis=0).T.ravel()
        figures_ms.append(1000 * (np.array([item.metrics[name] for name in COMPARED[1:]], float) - expected))
        print(f"{len(item.turns)} turns of {len(said)}, {item.verdict.state}; errors in ms:", figures_ms[-1].round())
    print(f"{found} of {total} turns were found and answered")
    for name, errors in zip(("gap", "end"), np.transpose(errors_ms), strict=True):
        median, p90, most = np.percentile(np.abs(errors), [50, 90, 100])
        within = np.mean(np.abs(errors) <= 100)
        print(
            f"A turn's {name}: bias {errors.mean():+.0f} ms, median {median:.0f}, p90 {p90:.0f},",
            f"at most {most:.0f}; {within:.0%} within 100",
        )
    print(
        "A call's figures, at most:",
        dict(zip(COMPARED[1:], np.abs(figures_ms).max(axis=0).round().tolist(), strict=True)),
    )


@cache
def pairs(language):
    """A person's sentence and its English, each without the silence around it."""

    def trimmed(clip):
        speech = find_speech(clip.pcm, RATE)
        return levelled(clip.cut(max(0, speech[0][0] - 0.1), speech[-1][1] + 0.1))

    def english(voice, text):
        return speak(voice, "en", text.replace(". ", ", ").replace('"', "").rstrip(".,;") + ".", 1)

    rows = [(row, clip) for row, clip in people.fleurs("fleurs") if row["source_lang"] == language][:TURNS]
    voices = itertools.cycle(("ljspeech", "john"))
    return [(trimmed(clip), trimmed(english(next(voices), row["reference"]))) for row, clip in rows]


def two_way(language, *, at_once):
    """English is spoken first. The two directions lag differently, so that a word in the wrong one would show."""
    turns = []
    for at, (foreign, english) in enumerate(pairs(language)):
        said, answer = (foreign, english) if at % 2 else (english, foreign)
        delay_s = (3.5 if at % 2 else 2) + 0.1 * at
        turns.append((said, answer, delay_s - said.duration_s if at_once else delay_s - 1.5))
    return turns, -1.5 if at_once else 1


def only(side, turns, source, starts_s):
    """The source and the script of one direction, at the times that they have in the call."""
    audio, script = np.zeros_like(source.audio), Script()
    for (said, answer, _), (said_s, heard_s) in list(zip(turns, starts_s, strict=True))[side::2]:
        audio[round(said_s * RATE) :][: len(said.audio)] = said.audio
        script += burst(answer, heard_s)
    return Clip(audio), script


def directions(scratch):
    differences_s = []
    for language, at_once in ("fr", False), ("de", True), ("es", True):
        turns, pause_s = two_way(language, at_once=at_once)
        source, script, starts_s = call(turns, pause_s)
        item = score(scratch, source, script, between=f"en,{language}")
        for side, (name, own) in enumerate(item.directions.items()):
            source_lang, lang = name.split("-")
            alone = score(scratch, *only(side, turns, source, starts_s), source_lang=source_lang, lang=lang)
            both = np.array([[each.metrics[figure] for figure in COMPARED] for each in (own, alone)], float)
            differences_s.append(both[0] - both[1])
            print(
                f"{name} {'at once' if at_once else 'in turn'}: {own.verdict.state}, {len(own.turns)} turns "
                f"({len(alone.turns)} alone), delivered {own.metrics.delivered_share}",
                f"({alone.metrics.delivered_share}),",
                both[0].round(2), "less alone:", differences_s[-1].round(2), flush=True,
            )  # fmt: skip
    print("At most:", dict(zip(COMPARED, np.abs(differences_s).max(axis=0).round(3).tolist(), strict=True)))


def faults(scratch, language="fr"):
    turns, pause_s = two_way(language, at_once=False)
    for fault, side in itertools.product(("silent", "passed through"), (0, 1)):
        own = [
            (said, answer if at % 2 != side else said if fault == "passed through" else silence(0), gap_s)
            for at, (said, answer, gap_s) in enumerate(turns)
        ]
        item = score(scratch, *call(own, pause_s)[:2], between=f"en,{language}")
        verdicts = {
            name: f"{each.verdict.state} {each.verdict.cause or ''}".strip() for name, each in item.directions.items()
        }
        print(f"{list(verdicts)[side]} {fault}: the call {item.verdict.state},", verdicts, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in (truth, directions, faults):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(folder))
