"""The built-in samples: one short speech in several languages, so that each is the reference of the others."""

import csv
from dataclasses import replace
from itertools import cycle, permutations
from math import inf
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import annotations, media
from live_monitor.inputs.entries import Annotations, Clip, Entry
from live_monitor.inputs.item import Input
from live_monitor.inputs.testsets import layered
from live_monitor.settings import References, Settings

FOLDER = Path(__file__).parent
LANGUAGES = {"en": "English", "de": "German", "es": "Spanish", "fr": "French", "it": "Italian"}
NAME = "built-in sample (synthetic voice)"
_TURNS, _MARGIN_S, _REPLY_S = 6, 0.1, 3


def audio(language: str) -> Path:
    return FOLDER / f"{language}.opus"


def text(language: str) -> str:
    return " ".join((FOLDER / f"{language}.txt").read_text(encoding="utf-8").split())


def words_of(language: str) -> tuple[tuple[str, float, float], ...]:
    with (FOLDER / f"{language}.tsv").open(encoding="utf-8", newline="") as file:
        return tuple((word, float(start), float(end)) for start, end, word in csv.reader(file, "excel-tab"))


def lines(language: str) -> list[str]:
    return (FOLDER / f"{language}.txt").read_text(encoding="utf-8").splitlines()


def conversation(given: References, settings: Settings, rate: int) -> Input:
    """Two samples' sentences in turn. After each there is time to translate it, even for a system that waits."""
    languages = settings.source_languages
    if not set(languages) <= LANGUAGES.keys():
        raise InputError(f"the built-in samples are in {', '.join(LANGUAGES)}. Give a two-way recording as SOURCE.")
    pcms = {language: media.decode_clip(Clip(audio(language)), rate) for language in languages}
    pcm, pause, words, references = b"", b"", list[tuple[str, float, float]](), []
    for number, (language, other) in zip(range(_TURNS), cycle(permutations(languages))):
        first, stop = (len(" ".join(lines(language)[:count]).split()) for count in (number, number + 1))
        own = words_of(language)[first:stop]
        from_s, until_s = max(0, own[0][1] - _MARGIN_S), own[-1][2] + _MARGIN_S
        pcm += pause
        moved_s = len(pcm) / 2 / rate - from_s
        words += [(word, round(start + moved_s, 3), round(end + moved_s, 3)) for word, start, end in own]
        pcm += pcms[language][2 * round(from_s * rate) : 2 * round(until_s * rate)]
        pause = bytes(2 * round((until_s - from_s + _REPLY_S) * rate))
        references.append(lines(other)[number])
    [extra] = annotations.read(given, [(NAME, inf)])
    known = layered(Annotations(" ".join(references), source_words=tuple(words)), extra)
    name = f"sample-{'-'.join(languages)}"
    return Input(name, name, NAME, len(pcm) / 2 / rate, known, audio=pcm)


def entry(given: References, settings: Settings) -> Entry:
    """In the source language, or else in English. What is `given` takes the place of its own texts."""
    if (language := settings.source_language or "en") not in LANGUAGES:
        raise InputError(
            f"there is no built-in sample in {language}. Give a recording as SOURCE, or give --source-lang one of "
            f"{', '.join(LANGUAGES)}."
        )
    own = Annotations(source_text=text(language), source_lang=language, source_words=words_of(language))
    if settings.language in LANGUAGES:
        own = replace(own, reference=text(settings.language))
    [extra] = annotations.read(given, [(NAME, inf)])
    return Entry(f"sample-{language}", NAME, Clip(audio(language)), layered(own, extra))


def notice(settings: Settings, *, both_given: bool = False) -> str:
    """One language on both sides may be an oversight, unless the user named both."""
    if settings.between:
        first, second = (LANGUAGES[each] for each in settings.source_languages)
        return f"Playing the built-in sample: {first} and {second} in turn, in synthetic voices."
    language = settings.source_language or "en"
    played = f"Playing the built-in sample: half a minute of {LANGUAGES[language]}, in a synthetic voice."
    if both_given or language != settings.language:
        return played
    return f"{played} The output should be {LANGUAGES[language]} too: for a translator, give --lang or --source-lang."
