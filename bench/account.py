"""The account of a call, on people's text with made-up word times: what is said in full, in part, or not at all.

    LIVE_MONITOR_TEST_DATA=FOLDER python -m bench.account [--fit]

Thresholds are chosen on the first half of each text, which --fit shows. Without it, the figures are for the second.
"""

import json
import multiprocessing
import os
import re
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

from bench.links import natural, read_pairs, spoken
from bench.truth.errors import heading, row
from live_monitor.analysis.account import account_for
from live_monitor.analysis.links.linking import link_words
from live_monitor.analysis.links.subwords import encoder_for
from live_monitor.analysis.respelling import respelt
from live_monitor.languages import units_per_word
from live_monitor.settings import Settings

WORD_S, LAG_S = 0.4, 3


def interpreted(data, fit):
    """By their languages, the spans of a talk with what an interpreter said for each (MockConf)."""
    for line in (data / "real-systems/interpreted-text.jsonl").read_text(encoding="utf-8").splitlines():
        talk = json.loads(line)
        languages, half = (talk["source_lang"], talk["lang"]), len(talk["spans"]) // 2
        spans = talk["spans"][:half] if fit else talk["spans"][half:]
        yield (
            languages,
            [
                [natural(text.replace("@", "").split(), code).units for text, code in zip(span, languages, strict=True)]
                for span in spans
            ],
        )


def translated(data, fit):
    for languages, pairs in read_pairs(data / "word-links", fit).items():
        if languages in (("es", "en"), ("en", "ru"), ("hu", "en"), ("en", "zh"), ("zh", "en"), ("ja", "en")):
            yield languages, [[pair.source.units, pair.output.units] for pair in pairs][:30]


def timed(spans, languages):
    source, output, now_s = [], [], 0
    for said, answer in spans:
        duration_s = WORD_S * max(1, len(said)) / units_per_word(languages[0])
        source += spoken(said, now_s, duration_s) if said else []
        output += spoken(answer, now_s + LAG_S, duration_s) if answer else []
        now_s += duration_s + 0.6
    return source, output


def accounted(spans, languages, encode):
    """Both sides and their account, with the numbers respelt as those of a speaker and of captions are."""
    said, written = timed(spans, languages)
    source, output = respelt(said, languages[0]), respelt(written, languages[1], recount=False)
    found = link_words(source, output, *languages, encode, written=True)
    return source, output, account_for(source, output, found.links, found.strays, encode)


def shares(spans, languages, encode):
    """Whether any word is linked, the share delivered, and the share of the output that is no translation."""
    source, output, account = accounted(spans, languages, encode)
    surplus = sum(len(words) for words, _ in account.surplus) + len(account.strays)
    return bool(account.links), 1 - sum(map(len, account.missed)) / len(source), surplus / max(1, len(output))


def clips(spans, languages):
    scale = units_per_word(languages[0])
    return [span for span in spans if 12 <= len(span[0]) / scale <= 40 and span[1]]


def main(fit):
    data, encode = Path(os.environ["LIVE_MONITOR_TEST_DATA"]), cache(encoder_for(Settings()))
    heading(
        *("Text", "Clips", "No link", "Under half delivered", "Another clip's answer: linked", "half delivered"),
        *("Whole: delivered", "added", "Less every third", "Less second halves", "Every other unrelated"),
    )
    for kind, texts in (("Interpreted", interpreted), ("Translated", translated)):
        elsewhere = dict(texts(data, not fit))
        for languages, spans in texts(data, fit):
            own = clips(spans, languages)
            true = np.array([shares([span], languages, encode) for span in own])
            others = [[span[0], own[at - len(own) // 2][1]] for at, span in enumerate(own)]
            false = np.array([shares([span], languages, encode) for span in others])
            whole = shares(spans, languages, encode)
            thirds = [[said, answer * (at % 3 < 2)] for at, (said, answer) in enumerate(spans)]
            halves = [[said, answer[: len(answer) // 2]] for said, answer in spans]
            mixed = [
                [said, elsewhere[languages][at % 20][1] if at % 2 else answer]
                for at, (said, answer) in enumerate(spans)
            ]

            def error(changed, kept, languages=languages, whole=whole):
                return f"{shares(changed, languages, encode)[1]:.2f} for {whole[1] * kept:.2f}"

            def share(keeps, spans=spans):
                answered = [(at, len(said)) for at, (said, answer) in enumerate(spans) if answer]
                return sum(words for at, words in answered if keeps(at)) / sum(words for _, words in answered)

            row(
                f"{kind}, {' to '.join(languages)}",
                *(len(own), int((1 - true[:, 0]).sum()), int((true[:, 1] < 0.5).sum())),
                *(int(false[:, 0].sum()), int((false[:, 1] >= 0.5).sum())),
                *(f"{whole[1]:.2f}", f"{whole[2]:.2f}"),
                error(thirds, share(lambda at: at % 3 < 2)),
                error(halves, 0.5),
                error(mixed, share(lambda at: at % 2 == 0)),
            )


def peak_so_far_mb():
    """Of this process alone. The figure of getrusage starts from that of its parent."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def cost(minutes):
    """Linking and the account, in a process of their own. Each sentence has a number, so none is encoded for free."""
    pairs = read_pairs(Path(os.environ["LIVE_MONITOR_TEST_DATA"], "word-links"), False)["en", "es"]
    spans, words, encode = [], 0, encoder_for(Settings())
    while words * WORD_S + 0.6 * len(spans) < 60 * minutes:
        pair, number = pairs[len(spans) % len(pairs)], f"{len(spans)} "
        spans.append([[number, *pair.source.units], [number, *pair.output.units] * (len(spans) % 5 > 0)])
        words += len(spans[-1][0])
    source, output = timed(spans, ("en", "es"))
    began_s, before_mb = time.process_time(), peak_so_far_mb()
    found = link_words(source, output, "en", "es", encode)
    linked_s = time.process_time()
    missed = sum(map(len, account_for(source, output, found.links, found.strays, encode).missed))
    peak_mb = peak_so_far_mb()
    seconds = (f"{each:.1f}" for each in (linked_s - began_s, time.process_time() - linked_s))
    row(minutes, *seconds, f"{before_mb:.0f}", f"{peak_mb:.0f}", f"{1 - missed / len(source):.2f}")


if __name__ == "__main__":
    main("--fit" in sys.argv)
    heading("Minutes", "CPU for links, s", "For the account", "Memory before, MB", "At its peak", "Delivered, of 0.8")
    for minutes in (10, 100):
        (process := multiprocessing.get_context("spawn").Process(target=cost, args=[minutes])).start()
        process.join()
