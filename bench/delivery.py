"""From the recording to the verdict: systems that say less, and real ones with part of their output silenced.

    LIVE_MONITOR_TEST_DATA=FOLDER python -m bench.delivery [captions] [speech] [real] [clips]

The sources are people (FLEURS, Conneau et al. 2022), and the output is their English references, as captions or said by
Piper's john. No threshold was chosen on them. `clips` are interpreters' text (MockConf), and thresholds were chosen on
the first half of each talk, and on the real systems' talk-3120 and both interpreters.
"""

import itertools
import os
import sys
import tempfile
from collections import Counter
from functools import cache, partial
from pathlib import Path

import live_monitor
from bench.account import LAG_S, clips, interpreted, timed
from bench.truth.errors import heading, row
from bench.truth.people import fleurs, read
from bench.truth.voices import speak
from live_monitor.speech.stream import find_speech
from testkit.channels import levelled
from testkit.recordings import write_recording
from testkit.speech import RATE, Clip, Script, burst, silence, streamed

SENTENCES = 6
ANSWERS = (
    "That is an interesting point, and I would be glad to help you with it.",
    "I see what you mean. Could you tell me a little more about when this happened?",
    "Thanks for sharing that. Is there anything else that you would like to know?",
)
FIXED = "The committee will meet again on Tuesday to go over the plans for the new library."
NUMBERS = itertools.count()


def score(scratch, source, script, **header):
    folder = write_recording(scratch / f"call-{next(NUMBERS)}", source, script, **header)
    return live_monitor.score(folder, segmenter="none")  # no figure here is by sentence


def shown(value, form=".2f"):
    return "none" if value is None else format(value, form)


def verdict(item):
    return f"{item.verdict.state} {item.verdict.cause or ''}".strip()


@cache
def john(text):
    return levelled(speak("john", "en", text.replace(". ", ", ").replace('"', "").rstrip(".,;") + ".", 1))


def trimmed(clip):
    speech = find_speech(clip.pcm, RATE)
    return levelled(clip.cut(max(0, speech[0][0] - 0.2), speech[-1][1] + 0.2))


def halved(text):
    return " ".join(text.split()[: len(text.split()) // 2])


def systems(own, others):
    """By name: what is said for each sentence, as a text and perhaps a clip; and how much later than usual."""
    whole = [(each["reference"], None) for each, _ in own]

    def every_other(rows):
        return [(each["transcript"], clip) if at % 2 else whole[at] for at, (each, clip) in enumerate(rows)]

    on_time = [0] * SENTENCES
    return {
        "Complete": (whole, on_time),
        "Skips every third sentence": ([None if at % 3 == 2 else each for at, each in enumerate(whole)], on_time),
        "Skips second halves": ([(halved(text), None) for text, _ in whole], on_time),
        "Stops, and says thank you": ([*whole[:3], None, None, ("Thank you.", None)], on_time),
        "Loops": ([*whole[:3], *[whole[2]] * 3], on_time),
        "Answers the speaker": ([(text, None) for text in ANSWERS * 2], on_time),
        "Half untranslated": (every_other(own), on_time),
        "Half in a third language": (every_other(others), on_time),
        "One fixed sentence": ([(FIXED, None)] * SENTENCES, on_time),
        "15 s late for the last two": (whole, [0, 0, 0, 0, 15, 15]),
        "130 s late for the last two": (whole, [0, 0, 0, 0, 130, 130]),
    }


def script_of(said, starts_s, lengths_s, *, spoken):
    script, free_s = Script(), 0
    for each, start_s, length_s in zip(said, starts_s, lengths_s, strict=True):
        if each and spoken:
            clip, at_s = each[1] or john(each[0]), max(start_s, free_s)
            script, free_s = script + burst(clip, at_s), at_s + clip.duration_s + 0.3
        elif each:
            words = each[0].split()
            step_s = min(0.45, length_s / len(words))
            script += Script(tuple((start_s + at * step_s, f"{word} ") for at, word in enumerate(words)))
    return script


def faults(scratch, *, spoken):
    everyone = [(each, trimmed(clip)) for each, clip in fleurs("fleurs") if 12 <= len(each["reference"].split()) <= 25]
    by_language = {code: [each for each in everyone if each[0]["source_lang"] == code] for code in ("fr", "es", "de")}
    heading("The system", "From", "Output", "Verdict", "Delivered", "Added", "Lag", "p90")
    for (language, own), third in zip(by_language.items(), ("es", "de", "fr"), strict=True):
        own = own[:SENTENCES]
        source = sum((clip + silence(0.8) for _, clip in own), silence(0))
        lengths_s = [clip.duration_s for _, clip in own]
        starts_s = [LAG_S + sum(lengths_s[:at]) + 0.8 * at for at in range(SENTENCES)]
        for name, (said, later_s) in systems(own, by_language[third][:SENTENCES]).items():
            times_s = [sum(each) for each in zip(starts_s, later_s, strict=True)]
            script = script_of(said, times_s, lengths_s, spoken=spoken)
            [item] = score(scratch, source, script).items
            names = "delivered_share", "added_share", "word_lag_s", "word_lag_p90_s"
            figures = (shown(item.metrics[each]) for each in names)
            row(name, language, "speech" if spoken else "captions", verdict(item), *figures)


def real(scratch):
    """The output is silenced where it says a stretch of the source, so the share that is lost is known by its words."""
    heading("Output", "Verdict", "Lag", "Delivered", "Silenced", "Delivered then", "Of the loss, in the right place")
    talks = [(f"talk-{talk}", system, 0) for talk in (3120, 5196) for system in ("hibiki", "seamless")]
    for name, system, offset_s in [
        *talks,
        ("parliament-1", "interpreter", 0.849),
        ("parliament-3", "interpreter", 4.388),
    ]:
        source, output = (read(f"real-systems/{name}-{side}.flac") for side in ("source", system))
        [whole] = score(scratch, source, streamed(output, offset_s, 0.1)).items
        figures = verdict(whole), shown(whole.metrics.word_lag_s), shown(whole.metrics.delivered_share)
        if offset_s:
            row(f"{name}, {system}", *figures, "", "", "")
        for parts in () if offset_s else ([(0.4, 0.6)], [(0.1, 0.3), (0.6, 0.8)]):
            audio, count, spans_s = output.audio.copy(), len(whole.words), []
            for first, last in parts:
                from_s, until_s = (whole.words[round(share * count)].start_s for share in (first, last))
                audio[round(from_s * RATE) : round(until_s * RATE)] = 0
                spans_s.append((from_s, until_s))
            [item] = score(scratch, source, streamed(Clip(audio), 0, 0.1)).items
            silenced = [
                each.source for each in whole.links if any(a <= whole.words[each.word].start_s < b for a, b in spans_s)
            ]
            missed = {at for each in item.missed for at in range(*each.words)}
            placed = sum(at in missed for at in silenced) / len(silenced)
            share = sum(last - first for first, last in parts)
            row(f"{name}, {system}", *figures, shown(share), shown(item.metrics.delivered_share), f"{placed:.0%}")


def interpreters_clips(scratch):
    heading("Clips of 12 to 40 words", "Count", "With no word lag", "Verdicts")
    for fit in (True, False):
        verdicts, lacking = Counter(), 0
        for languages, spans in interpreted(Path(os.environ["LIVE_MONITOR_TEST_DATA"]), fit):
            for span in clips(spans, languages):
                said, answer = timed([span], languages)
                source = silence(said[-1].end_s)
                [item] = score(
                    scratch,
                    source,
                    Script(tuple((word.start_s, word.text) for word in answer)),
                    source_words=[(word.text.strip(), word.start_s, word.end_s) for word in said],
                    settings={"source_lang": languages[0], "lang": languages[1]},
                    is_text=True,
                ).items
                verdicts[verdict(item)] += 1
                lacking += item.metrics.word_lag_s is None
        row("First halves" if fit else "Second halves", verdicts.total(), lacking, dict(verdicts))


if __name__ == "__main__":
    parts = {"captions": partial(faults, spoken=False), "speech": partial(faults, spoken=True)}
    parts |= {"real": real, "clips": interpreters_clips}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
