"""Pragmatic similarity and prosody distance against people's ratings of pairs of utterances.

    python -m bench.pragsim [MODEL]

It reads pragsim/pairs.csv under LIVE_MONITOR_TEST_DATA: pairs from PragSim (Ward and Marco 2024), with the columns
session, seed, reenactment and mean_rating. Each seed is the human rendition, and its re-enactment the system's output.
"""

import csv
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from live_monitor.audio import from_pcm
from live_monitor.inputs.media import decode
from testkit.quality import measured, rendered, spoken_item
from testkit.speech import RATE, Clip, silence

NAMES = ("pragmatic_similarity", "prosody_distance")


def correlation(items, pairs, name):
    """Pearson's r, with a 95% interval from resampling the seeds, since pairs that share one are not independent."""
    by_seed = {}
    for item, pair in zip(items, pairs, strict=True):
        if item.metrics[name] is not None:
            by_seed.setdefault(pair["seed"], []).append((item.metrics[name], float(pair["mean_rating"])))
    groups = list(by_seed.values())
    draws = [range(len(groups)), *np.random.default_rng(0).integers(len(groups), size=(2000, len(groups)))]
    whole, *drawn = [np.corrcoef(np.concatenate([groups[index] for index in draw]).T)[0, 1] for draw in draws]
    low, high = np.percentile(drawn, [2.5, 97.5])
    return f"{whole:.2f} ({low:.2f} to {high:.2f}), {sum(map(len, groups))} pairs"


def main():
    if not (data := os.environ.get("LIVE_MONITOR_TEST_DATA")):
        sys.exit("Set LIVE_MONITOR_TEST_DATA to a folder that holds pragsim/pairs.csv.")
    folder = Path(data) / "pragsim"
    model = sys.argv[1] if sys.argv[1:] else "facebook/wav2vec2-base-960h"
    rows = list(csv.DictReader((folder / "pairs.csv").read_text().splitlines()))
    print(f"| Language | {' | '.join(NAMES)} |\n|---|---|---|")
    for language in ("en", "es"):
        pairs = [row for row in rows if row["session"].lower().startswith(language)]
        with tempfile.TemporaryDirectory() as scratch:
            outputs = (Clip(from_pcm(decode(folder / pair["reenactment"], RATE))) for pair in pairs)
            scored = [spoken_item(Path(scratch) / str(n), silence(1), each, language) for n, each in enumerate(outputs)]
            annotations = [rendered(folder / pair["seed"]) for pair in pairs]
            scored = measured(scored, annotations, metrics=("pragmatic", "prosody"), pragmatic_model=model)
        items = [each.item for each in scored]
        print(f"| {language} | {' | '.join(correlation(items, pairs, name) for name in NAMES)} |", flush=True)


if __name__ == "__main__":
    main()
