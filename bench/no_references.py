"""Lag by sentence with no references, beside the figure with them.

    LIVE_MONITOR_TEST_DATA=FOLDER python -m bench.no_references [SCRATCH]

The human clips of FLEURS in each language are joined into a talk, and Piper speaks their references at known lags.
A source sentence is matched rightly if nine in ten of the words given to it were spoken for its own clip.
"""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

import live_monitor
from live_monitor.audio import from_pcm
from live_monitor.cli.systems.interpreter import Voice
from live_monitor.inputs.media import decode
from live_monitor.speech.stream import find_speech
from testkit.recordings import write_recording
from testkit.speech import RATE, Clip, Script, burst, silence

DROPPED, INVENTED_AFTER, MERGED = 2, 4, 7
INVENTION = "Please remember to water the tomatoes before you leave for the station."


@cache
def voice():
    onnxruntime.set_seed(0)
    return Voice()


def spoken(text, scratch):
    """Kept on disk, since Piper draws new noise each time that it speaks."""
    path = scratch / hashlib.sha256(text.encode()).hexdigest()
    if not path.exists():
        path.write_bytes(voice().speak(text))
    return Clip(from_pcm(path.read_bytes()))


def joined(rows, folder):
    talk, segments = silence(0), []
    for row in rows:
        pcm = decode(folder / row["audio"], RATE)
        speech = find_speech(pcm, RATE)
        start_s, end_s = (talk.duration_s + at_s for at_s in (speech[0][0], speech[-1][1]))
        segments.append({"start_s": start_s, "end_s": end_s, "reference": row["reference"]})
        talk += Clip(from_pcm(pcm))
    return talk, segments


def replies(segments, faulty, scratch):
    """The script, and for each thing said: the clips that it translates, and when it plays."""
    things = [({index}, each["reference"]) for index, each in enumerate(segments)]
    if faulty:
        first, second = (segments[index]["reference"] for index in (MERGED, MERGED + 1))
        things[MERGED : MERGED + 2] = [({MERGED, MERGED + 1}, f"{first[:-1]}, and {second[0].lower()}{second[1:]}")]
        things.insert(INVENTED_AFTER + 1, (set(), INVENTION))
        del things[DROPPED]
    script, truth, free_s, lags_s = Script(), [], 0, np.random.default_rng(0).uniform(2, 5, len(things))
    for (clips, text), lag_s in zip(things, lags_s, strict=True):
        speech, at_s = spoken(text, scratch), free_s + 0.5
        if clips:  # it neither begins nor ends before its source does
            first, last = segments[min(clips)], segments[max(clips)]
            at_s = max(at_s, lag_s + max(first["start_s"], last["end_s"] - speech.duration_s))
        script, free_s = script + burst(speech, at_s), at_s + speech.duration_s
        truth.append((clips, at_s, free_s))
    return script, truth


def is_right(segment, item, segments, truth):
    middle_s = (segment.start_s + segment.end_s) / 2
    clip = min(
        range(len(segments)), key=lambda i: max(segments[i]["start_s"] - middle_s, middle_s - segments[i]["end_s"])
    )
    own = [(start_s, end_s) for clips, start_s, end_s in truth if clip in clips]
    words = item.words[slice(*segment.words)]
    if not own or not words:
        return not own and not words
    return np.mean([own[0][0] - 0.1 <= word.start_s <= own[0][1] for word in words]) >= 0.9


def main(scratch):
    folder = Path(os.environ["LIVE_MONITOR_TEST_DATA"]) / "fleurs"
    rows = [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]
    print(
        "| Talk | Sentences matched rightly | Median lag | With references | Invention found |\n|---|--:|--:|--:|---|"
    )
    for language in ("fr", "es", "de"):
        talk, segments = joined([row for row in rows if row["source_lang"] == language], folder)
        reference = " ".join(each["reference"] for each in segments)
        for faulty in (False, True):
            script, truth = replies(segments, faulty, scratch)
            items = []
            for given in ({}, {"segments": segments, "reference": reference}):
                shutil.rmtree(scratch / "item", ignore_errors=True)
                recording = write_recording(scratch / "item", talk, script, **given)
                if (scratch / "words").exists():
                    shutil.copytree(scratch / "words", recording / "analysis")
                items.append(live_monitor.score(recording).items[0])
                shutil.copytree(recording / "analysis", scratch / "words", dirs_exist_ok=True)
            blind, sighted = items
            right = sum(is_right(each, blind, segments, truth) for each in blind.segments)
            found = "yes" if any("tomatoes" in each.text for each in blind.invented) else "no" if faulty else ""
            print(
                f"| {language}{', with faults' * faulty} | {right} of {len(blind.segments)} "
                f"| {blind.metrics.lag_p50_s:.2f} s | {sighted.metrics.lag_p50_s:.2f} s | {found} |",
                flush=True,
            )
            (scratch / f"{language}-{faulty}.json").write_text(
                f"[{blind.model_dump_json()},{sighted.model_dump_json()}]"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as default:
        main(Path(sys.argv[1] if sys.argv[1:] else default))
