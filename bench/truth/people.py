"""Human speech under LIVE_MONITOR_TEST_DATA: TIMIT, with word times marked by people, and FLEURS."""

import json
import os
from pathlib import Path

from live_monitor.audio import from_pcm
from live_monitor.inputs.media import decode
from testkit.speech import RATE, Clip


def read(*parts):
    return Clip(from_pcm(decode(Path(os.environ["LIVE_MONITOR_TEST_DATA"], *parts), RATE)))


def rows(*parts):
    return list(map(json.loads, Path(os.environ["LIVE_MONITOR_TEST_DATA"], *parts).read_text().splitlines()))


def timit(part=None):
    """Each sentence's row and clip. Every other speaker is in the part "fit", and the rest are "held out"."""
    found = rows("timit/words.jsonl")
    fitted = sorted({row["speaker"] for row in found})[::2]
    return [
        (row, Clip(read("timit", row["audio"]).audio, tuple((w["word"], w["start"], w["end"]) for w in row["words"])))
        for row in found
        if part in (None, "fit" if row["speaker"] in fitted else "held out")
    ]


def fleurs(*folders):
    """Each sentence's row and clip, from `fleurs` (fr, es, de, with references) and `languages` (eight more)."""
    return [(row, read(folder, row["audio"])) for folder in folders for row in rows(folder, "manifest.jsonl")]


def conversation():
    """English clips of PragSim (Ward and Marco 2024)."""
    return list(map(read, sorted(Path(os.environ["LIVE_MONITOR_TEST_DATA"], "pragsim/audio").glob("*EN_*"))))
