"""Word links against links marked by people, in talks with made-up word times.

    LIVE_MONITOR_TEST_DATA=FOLDER python -m bench.links [--fit] [MODEL]

Thresholds are chosen on every other sentence, which --fit shows. Without it, the figures are for the rest.
"""

import json
import os
import random
import sys
import time
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np

from bench.truth.errors import heading, row
from live_monitor.analysis.account import account_for
from live_monitor.analysis.links.linking import Linker, link_words
from live_monitor.analysis.links.subwords import Encode, Encoder
from live_monitor.analysis.live_links import INTERVAL_S
from live_monitor.analysis.respelling import respelt
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.evidence import WordLink
from live_monitor.languages import UNSPACED, unit_spans, written_units
from live_monitor.metrics import word_lag_drift
from live_monitor.models.bert_files import model_folder
from live_monitor.scoring.by_word import TOO_LITTLE
from live_monitor.settings import MINILM

LANGUAGES = ("es", "it", "ru", "hu", "zh", "ja")
WORD_S = 0.4
STOCK_REPLIES = (
    "Sorry, the service is not available.",
    "Hello! How can I help you today?",
    "Thank you.",
    "I am sorry, but I did not understand that. Could you say it again?",
)


@dataclass(frozen=True)
class Text:
    units: list[str]
    tokens: list[set[int]]
    """For each unit, the tokens of the marked sentence that it is made of."""


@dataclass(frozen=True)
class Pair:
    source: Text
    output: Text
    marked: set[tuple[int, int]]
    """The source's units and the output's that people linked."""
    first_marked: set[tuple[int, int]]
    """Of those, the first unit of each token. A lag is from the start of a word to the start of a word."""


@dataclass(frozen=True)
class Talk:
    source: list[TimedWord]
    output: list[TimedWord]
    marked: set[tuple[int, int]]
    first_marked: set[tuple[int, int]]

    def true_lags_s(self) -> list[float]:
        return [self.output[word].start_s - self.source[origin].start_s for origin, word in self.first_marked]


def natural(tokens: list[str], language: str) -> Text:
    """The tokens joined as they would be written, and cut into units."""
    pieces = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        joined = following[:1] in tuple(".,;:!?)%»”") or following in ("'s", "n't") or token in tuple("(¿¡«“")
        elided = len(token) > 1 and token.endswith("'") and language == "it"
        pieces.append(token + ("" if language in UNSPACED or joined or elided else " "))
    text, ends = "".join(pieces), list(accumulate(map(len, pieces)))
    spoken = [bool(unit_spans(token, language)) for token in tokens]
    owners = [{bisect_right(ends, at) for at in range(*span)} for span in unit_spans(text, language)]
    return Text(written_units(text, language), [{token for token in each if spoken[token]} for each in owners])


def pair_of(source: Text, output: Text, links: list[tuple[int, int]]) -> Pair:
    def units(text: Text, token: int) -> list[int]:
        return [unit for unit, tokens in enumerate(text.tokens) if token in tokens]

    linked = [(units(source, origin), units(output, word)) for origin, word in links]
    marked = {(origin, word) for origins, words in linked for origin in origins for word in words}
    return Pair(source, output, marked, {(origins[0], words[0]) for origins, words in linked if origins and words})


def read_pairs(folder: Path, fit: bool) -> dict[tuple[str, str], list[Pair]]:
    """One half of the sentences, by source language and output language."""
    pairs: dict[tuple[str, str], list[Pair]] = {}
    for language in LANGUAGES:
        for line in (folder / f"{language}.jsonl").read_text(encoding="utf-8").splitlines()[not fit :: 2]:
            record = json.loads(line)
            english, other, links = (
                natural(record["english"], "en"),
                natural(record["other"], language),
                record["links"],
            )
            pairs.setdefault(("en", language), []).append(pair_of(english, other, links))
            pairs.setdefault((language, "en"), []).append(pair_of(other, english, [(b, a) for a, b in links]))
    return pairs


def spoken(units: list[str], start_s: float, duration_s: float) -> list[TimedWord]:
    """Each unit takes a time that grows with its length."""
    edges_s = np.cumsum([0, *(len(unit) + 3 for unit in units)], dtype=float)
    edges_s = start_s + edges_s * duration_s / edges_s[-1]
    return [TimedWord(unit, float(edges_s[at]), float(edges_s[at + 1])) for at, unit in enumerate(units)]


def talk_of(pairs: list[Pair], lag_s: float = 3.0, slope_s_per_min: float = 0.0, *, rough: bool = False) -> Talk:
    """The sentences one after another. Each is translated `lag_s` after it begins, give or take a little.

    In a `rough` talk the output has no punctuation or capitals, and an eighth of its sentences are left out.
    """
    talk, chance, now_s = Talk([], [], set(), set()), random.Random(0), 0.0
    for pair in pairs:
        duration_s = WORD_S * min(len(pair.source.units), len(pair.output.units))
        origin, word = len(talk.source), len(talk.output)
        talk.source.extend(spoken(pair.source.units, now_s, duration_s))
        if not (rough and chance.random() < 1 / 8):
            units = pair.output.units
            if rough:
                units = [unit.lower().translate(dict.fromkeys(map(ord, ".,;:!?。、，"))) for unit in units]
            stretch = 1 + slope_s_per_min / 60
            talk.output.extend(spoken(units, now_s * stretch + lag_s + chance.uniform(0, 0.6), duration_s * stretch))
            talk.marked.update((origin + a, word + b) for a, b in pair.marked)
            talk.first_marked.update((origin + a, word + b) for a, b in pair.first_marked)
        now_s += duration_s + 0.6
    return talk


def respelt_sides(
    source: list[TimedWord], output: list[TimedWord], *languages: str
) -> tuple[list[TimedWord], list[TimedWord]]:
    """Numbers are linked by their value. The words keep their places, which the people's links are between."""
    return respelt(source, languages[0], recount=False), respelt(output, languages[1], recount=False)


def precision(links: list[WordLink], talk: Talk) -> float:
    return sum((link.source, link.word) in talk.marked for link in links) / max(1, len(links))


def accuracy(pairs: dict[tuple[str, str], list[Pair]], encode: Encode) -> None:
    """Lag errors are against the people's links. The ramp takes the lag from 3 s to 60 s."""
    heading(
        *("Pair", "Precision", "Recall", "Median, ms", "p90, ms", "Precision, rough", "Ramp's slope"),
    )
    for languages, sentences in pairs.items():
        talk, rough = talk_of(sentences), talk_of(sentences, rough=True)
        links = link_words(*respelt_sides(talk.source, talk.output, *languages), *languages, encode).links
        found = {(link.source, link.word) for link in links}
        lags_s = [link.lag_s for link in links] or [np.nan]
        errors_s = np.percentile(lags_s, [50, 90]) - np.percentile(talk.true_lags_s(), [50, 90])
        rough_links = link_words(*respelt_sides(rough.source, rough.output, *languages), *languages, encode).links
        slope = 57 / (talk.source[-1].end_s / 60)
        ramp = talk_of(sentences, slope_s_per_min=slope)
        ramped = link_words(*respelt_sides(ramp.source, ramp.output, *languages), *languages, encode).links
        drift = word_lag_drift([ramp.source[link.source].start_s for link in ramped], [link.lag_s for link in ramped])
        row(
            " to ".join(languages),
            f"{precision(links, talk):.3f}",
            f"{len(found & talk.first_marked) / len(talk.first_marked):.2f}",
            *(f"{1000 * error_s:+.0f}" for error_s in errors_s),
            f"{precision(rough_links, rough):.3f}",
            "none" if drift is None else f"{drift / slope - 1:+.1%}",
        )


def grounds(pairs: dict[tuple[str, str], list[Pair]], encode: Encode) -> None:
    """How many trials get a word lag. Only those of the first column should."""

    def figures(trials: list[tuple[list[list[str]], list[list[str]], str, str]]) -> str:
        count = 0
        for source_sentences, output_sentences, *languages in trials:
            source, output = ([unit for each in side for unit in each] for side in (source_sentences, output_sentences))
            duration_s = WORD_S * len(source) / (2 if languages[0] in UNSPACED else 1)
            sides = respelt_sides(spoken(source, 0, duration_s), spoken(output, 3, duration_s), *languages)
            found = link_words(*sides, languages[0], languages[1], encode)
            account = account_for(*sides, found.links, found.strays, encode)
            count += bool(account.links) and 1 - sum(map(len, account.missed)) / len(source) >= TOO_LITTLE
        return f"{count}/{len(trials)}"

    heading(
        *("Pair", "True sentence", "Another sentence", "Another, untranslated", "Unrelated talk", "Stock reply"),
    )
    replies = [written_units(reply, "en") for reply in STOCK_REPLIES]
    for (origin, language), sentences in pairs.items():
        sources, outputs = [each.source.units for each in sentences], [each.output.units for each in sentences]
        indices, half = range(len(sentences)), len(sentences) // 2
        halves = [(slice(half), slice(half, None)), (slice(half, None), slice(half))]
        talks = [
            (sources[one], side[other], origin, code)
            for one, other in halves
            for side, code in ((outputs, language), (sources, origin))
        ]
        row(
            f"{origin} to {language}",
            figures([([sources[at]], [outputs[at]], origin, language) for at in indices]),
            figures([([sources[at]], [outputs[at - half]], origin, language) for at in indices]),
            figures([([sources[at]], [sources[at - half]], origin, origin) for at in indices]),
            figures(talks),
            figures(
                [(each, [reply], origin, "en") for each in (sources, *([one] for one in sources)) for reply in replies]
            ),
        )


def stepped(talk: Talk, encode: Encode, revised: int) -> list[WordLink]:
    """Step as a live call does. The word that is `revised` from the end of each side is wrong for one step."""
    linker, settled = Linker("en", "es", encode), []
    provisional: list[WordLink] = []
    for now_s in range(0, int(talk.output[-1].end_s) + 2 * INTERVAL_S, INTERVAL_S):
        sides = [side[: bisect_right(side, now_s, key=lambda word: word.end_s)] for side in (talk.source, talk.output)]
        for side in sides:
            if 0 < revised <= len(side):
                side[-revised] = TimedWord("um ", side[-revised].start_s, side[-revised].end_s)
        newly, provisional = linker.step(*sides)
        settled += newly
    return settled + provisional


def cost(sentences: list[Pair], encode: Encode) -> None:
    def numbered(text: Text, number: int) -> Text:
        """No sentence comes twice, so none is encoded for free."""
        return Text([*text.units[:-1], f"{number} {text.units[-1]}"], text.tokens)

    heading("English to Spanish", "Talk, s", "Words a second", "Share of one core", "Precision")
    spent_s = {}
    for form, times in (("offline", 1), ("offline", 10), ("stepped", 1), ("stepped, revising 30 words back", 1)):
        repeated = [
            Pair(numbered(each.source, number), numbered(each.output, number), each.marked, each.first_marked)
            for number, each in enumerate(sentences * times)
        ]
        talk, began_s = talk_of(repeated), time.process_time()
        if form == "offline":
            links = link_words(talk.source, talk.output, "en", "es", encode).links
        else:
            links = stepped(talk, encode, 0 if form == "stepped" else 30)
        spent_s[form, times], length_s = time.process_time() - began_s, talk.source[-1].end_s
        rate, share = len(talk.output) / length_s, spent_s[form, times] / length_s
        row(form, f"{length_s:.0f}", f"{rate:.1f}", f"{share:.2%}", f"{precision(links, talk):.3f}")
    print(f"\nTen times the talk takes {spent_s['offline', 10] / spent_s['offline', 1]:.1f} times the CPU.")


def main(arguments: list[str]) -> None:
    if not (data := os.environ.get("LIVE_MONITOR_TEST_DATA")):
        sys.exit("Set LIVE_MONITOR_TEST_DATA to the folder that holds word-links.")
    pairs = read_pairs(Path(data) / "word-links", "--fit" in arguments)
    encoder = Encoder(model_folder(next((each for each in arguments if each != "--fit"), MINILM)))
    remembering = cache(encoder)
    accuracy(pairs, remembering)
    grounds(pairs, remembering)
    cost(pairs["en", "es"], encoder)


if __name__ == "__main__":
    main(sys.argv[1:])
