"""The lexical segmenter beside OmniSTEval, on the three ACL 60/60 talks of OmniSTEval's example.

    LIVE_MONITOR_TEST_DATA=FOLDER python -m bench.talks

The segmenter's constants were chosen on those talks. So they are also scored as a worse system might have said them.
A longer talk is the first one again and again. Cost is that of the whole command, less its cost for one sentence.
"""

import json
import os
import random
import re
import tempfile
from pathlib import Path

import yaml

import live_monitor
from bench.cost import cost
from testkit.command import LIVE_MONITOR, program


def read(folder):
    rows = yaml.safe_load((folder / "segments.yaml").read_text())
    sentences = list(zip(rows, (folder / "references.de").read_text().splitlines(), strict=True))
    return [
        {
            "words": list(zip(line["prediction"].split(), line["delays"], strict=True)),
            "length_ms": line["source_length"],
            "sentences": [
                (row["offset"], row["duration"], text) for row, text in sentences if row["wav"] in line["source"][0]
            ],
        }
        for line in map(json.loads, (folder / "instances.log").read_text().splitlines())
    ]


def write(talks, folder):
    with (folder / "instances.log").open("w") as log, (folder / "segments.yaml").open("w") as rows:
        for index, talk in enumerate(talks):
            words, delays = zip(*talk["words"], strict=True)
            line = {"index": index, "prediction": " ".join(words), "delays": delays, "elapsed": delays}
            print(json.dumps(line | {"source": [f"{index}.wav"], "source_length": talk["length_ms"]}), file=log)
            for offset, duration, _ in talk["sentences"]:
                print(f"- {{duration: {duration}, offset: {offset}, speaker_id: a, wav: {index}.wav}}", file=rows)
    (folder / "references").write_text("".join(text + "\n" for talk in talks for _, _, text in talk["sentences"]))


def repeated(talk, times):
    shifts_ms = [turn * talk["length_ms"] for turn in range(times)]
    return {
        "words": [(word, at + shift) for shift in shifts_ms for word, at in talk["words"]],
        "length_ms": times * talk["length_ms"],
        "sentences": [(at + shift / 1000, *rest) for shift in shifts_ms for at, *rest in talk["sentences"]],
    }


def worse(words, generator):
    others = [word for word, _ in words]
    kept = [(word, at) for word, at in words if generator.random() > 0.1]
    return [(generator.choice(others) if generator.random() < 0.2 else word, at) for word, at in kept]


SYSTEMS = {
    "As logged": lambda words, _: words,
    "No punctuation or capitals": lambda words, _: [
        (bare, at) for word, at in words if (bare := re.sub(r"\W", "", word.lower()))
    ],
    "10% of words dropped, 20% replaced": worse,
    "5 s later": lambda words, _: [(word, at + 5000) for word, at in words],
}


def theirs(folder):
    files = ["--speech_segmentation", folder / "segments.yaml", "--ref_sentences_file", folder / "references"]
    rest = ["--hypothesis_file", folder / "instances.log", "--lang", "de", "--word_level", "--output_folder", folder]
    return cost(program("omnisteval", "omnisteval"), "longform", *files, *rest)


def ours(folder):
    files = ["--segments", folder / "segments.yaml", "--ref-file", folder / "references"]
    return cost(LIVE_MONITOR, "score", folder / "instances.log", *files, "--lang", "de", "--json")


def agreement(talks, folder):
    print("| Output | LongYAAL | OmniSTEval | Difference | BLEU | OmniSTEval |\n|---|--:|--:|--:|--:|--:|")
    for label, change in SYSTEMS.items():
        generator = random.Random(0)
        write([talk | {"words": change(talk["words"], generator)} for talk in talks], folder)
        theirs(folder)
        scores = dict(line.split("\t") for line in (folder / "scores.tsv").read_text().splitlines())
        files = {"segments": folder / "segments.yaml", "ref_file": folder / "references"}
        summary = live_monitor.score(folder / "instances.log", lang="de", **files).summary
        yaal_s = float(scores["LongYAAL (CU)"]) / 1000
        print(
            f"| {label} | {summary.long_yaal_s:.3f} s | {yaal_s:.3f} s | {summary.long_yaal_s / yaal_s - 1:+.1%} "
            f"| {summary.text_bleu:.2f} | {float(scores['BLEU']):.2f} |",
            flush=True,
        )


def costs(talk, folder):
    print("\n| Talk | CPU | Peak | OmniSTEval's CPU | Peak | Times ours |\n|---|--:|--:|--:|--:|--:|")
    write([talk | {"words": talk["words"][:15], "sentences": talk["sentences"][:1]}], folder)
    starting_s = {tool: min(tool(folder)[0] for _ in range(3)) for tool in (ours, theirs)}
    for times in (1, 3, 10, 30):
        write([repeated(talk, times)], folder)
        our_s, our_mb = min(ours(folder) for _ in range(3))
        our_s, beside = our_s - starting_s[ours], "| |"
        if times <= 3:
            their_s, their_mb = theirs(folder)
            their_s -= starting_s[theirs]
            beside = f"{their_s:.1f} s | {their_mb:.0f} MB | {their_s / our_s:.0f}"
        print(
            f"| {times * talk['length_ms'] / 60_000:.0f} min | {our_s:.2f} s | {our_mb:.0f} MB | {beside} |", flush=True
        )
    print(f"\nStarting costs {starting_s[ours]:.1f} s, and {starting_s[theirs]:.1f} s for OmniSTEval.")


if __name__ == "__main__":
    logged = read(Path(os.environ["LIVE_MONITOR_TEST_DATA"]) / "longform")
    with tempfile.TemporaryDirectory() as scratch:
        agreement(logged, Path(scratch))
        costs(logged[0], Path(scratch))
