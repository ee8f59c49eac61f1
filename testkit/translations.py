"""The same eight sentences in fourteen languages, as timed words."""

from pathlib import Path

import yaml

from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.languages import UNSPACED, written_units

SENTENCES = yaml.safe_load((Path(__file__).parent / "translations.yaml").read_text(encoding="utf-8"))
SENTENCE_S, PAUSE_S = 6, 1


def spoken(language, numbers=range(8), lag=lambda start_s: 0):
    """A sentence every 7 s, with its words evenly spread. Each word comes `lag` of its own time late."""
    words = []
    for place, number in enumerate(numbers):
        if number is not None:
            units = written_units(SENTENCES[language][number] + ("" if language in UNSPACED else " "), language)
            for at, unit in enumerate(units):
                start_s = place * (SENTENCE_S + PAUSE_S) + SENTENCE_S * at / len(units)
                start_s += lag(start_s)
                words.append(TimedWord(unit, start_s, start_s + SENTENCE_S / len(units)))
    return words
