"""Numbers kept, in people's translations with made-up word times: as they are, and with each value changed.

    LIVE_MONITOR_TEST_DATA=FOLDER python -m bench.numbers [--fit]

The rules were chosen on the even lines, which --fit shows with the numbers that were lost. The figures are for the odd.
"""

import json
import os
import sys
from functools import cache
from pathlib import Path

from bench.account import accounted, interpreted
from bench.links import read_pairs
from bench.truth.errors import heading, row
from live_monitor.analysis.account import stretch_of
from live_monitor.analysis.links.subwords import encoder_for
from live_monitor.analysis.numbers_kept import numbers_kept
from live_monitor.languages import written_units
from live_monitor.metrics.numbers import folded, numbers_in
from live_monitor.settings import Settings


def texts(data, fit):
    """A name, two languages, and each sentence's words with those of its translation."""
    for languages, pairs in read_pairs(data / "word-links", fit).items():
        yield "Word links", languages, [[pair.source.units, pair.output.units] for pair in pairs]
    lines = (data / "fleurs/manifest.jsonl").read_text(encoding="utf-8").splitlines()[not fit :: 2]
    for language in ("de", "es", "fr"):
        clips = [clip for clip in map(json.loads, lines) if clip["source_lang"] == language]
        pairs = [(f"{clip['transcript']} ", f"{clip['reference']} ") for clip in clips]
        yield "FLEURS", (language, "en"), [[written_units(a, language), written_units(b, "en")] for a, b in pairs]
    for languages, spans in interpreted(data, fit):
        yield "Interpreted", languages, spans


def changed(words, language):
    """With another value in place of each number: one digit differs."""
    text = folded("".join(words), language)
    for number in reversed(numbers_in(text, language)):
        if number.sure or number.whole != 1:
            digits = str(abs(number.whole))
            at = len(digits) // 2
            other = f"{digits[:at]}{(int(digits[at]) + 3) % 10}{digits[at + 1 :]}"
            text = text[: number.start] + other + text[number.end :]
    return written_units(text, language)


def numbers(spans, languages, encode):
    source, output, account = accounted(spans, languages, encode)
    links, missed = [(link.source, link.word) for link in account.links], account.missed
    return numbers_kept(source, output, links, [stretch_of(source, part) for part in missed], *languages)


def main(fit):
    data, encode = Path(os.environ["LIVE_MONITOR_TEST_DATA"]), cache(encoder_for(Settings()))
    heading("Text", "Numbers", "Kept", "Kept with values changed")
    for name, languages, spans in texts(data, fit):
        true = numbers(spans, languages, encode)
        false = numbers([[said, changed(answer, languages[1])] for said, answer in spans], languages, encode)
        kept = (sum(each.kept for each in found) for found in (true, false))
        row(f"{name}, {' to '.join(languages)}", len(true), *kept)
        if fit:
            print("   lost:", *(each.text for each in true if not each.kept), sep=" · ")


if __name__ == "__main__":
    main("--fit" in sys.argv)
