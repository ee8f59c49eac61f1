"""The built-in samples: one short speech in several languages, so that each is the reference of the others."""

import csv
from dataclasses import replace
from math import inf
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import annotations
from live_monitor.inputs.entries import Annotations, Clip, Entry
from live_monitor.inputs.testsets import layered
from live_monitor.settings import References, Settings

FOLDER = Path(__file__).parent
LANGUAGES = {"en": "English", "de": "German", "es": "Spanish", "fr": "French", "it": "Italian"}
NAME = "built-in sample (synthetic voice)"


def audio(language: str) -> Path:
    return FOLDER / f"{language}.opus"


def text(language: str) -> str:
    return " ".join((FOLDER / f"{language}.txt").read_text(encoding="utf-8").split())


def entry(given: References, settings: Settings) -> Entry:
    """In the source language, or else in English. What is `given` takes the place of its own texts."""
    if (language := settings.source_language or "en") not in LANGUAGES:
        raise InputError(
            f"there is no built-in sample in {language}. Give a recording as SOURCE, or give --source-lang one of "
            f"{', '.join(LANGUAGES)}."
        )
    with (FOLDER / f"{language}.tsv").open(encoding="utf-8", newline="") as file:
        words = tuple((word, float(start), float(end)) for start, end, word in csv.reader(file, "excel-tab"))
    own = Annotations(source_text=text(language), source_lang=language, source_words=words)
    if settings.language in LANGUAGES:
        own = replace(own, reference=text(settings.language))
    [extra] = annotations.read(given, [(NAME, inf)])
    return Entry(f"sample-{language}", NAME, Clip(audio(language)), layered(own, extra))


def notice(settings: Settings, *, both_given: bool = False) -> str:
    """One language on both sides may be an oversight, unless the user named both."""
    language = settings.source_language or "en"
    played = f"Playing the built-in sample: half a minute of {LANGUAGES[language]}, in a synthetic voice."
    if both_given or language != settings.language:
        return played
    return f"{played} The output should be {LANGUAGES[language]} too: for a translator, give --lang or --source-lang."
