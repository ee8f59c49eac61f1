"""Time the words of a transcript that was given, by aligning its letters with those of the recognised words."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from live_monitor.languages import UNSPACED, simplified, written_units

# Two unrelated texts in one language share about a third of their letters, in the best alignment.
_LEAST_SHARED = 0.55
# A text that is much shorter or longer is of only a part of the speech. Numbers may be in digits on one side.
_LEAST_LENGTH, _SPARE_LETTERS = 0.85, 20

Timed = tuple[str, float, float]
"""A word as written, with its start and end in seconds."""


def timed_text(text: str, language: str, recognised: Sequence[Timed]) -> list[Timed] | None:
    """Each word of `text` takes the times of the letters that it is aligned with. None if it is not of this speech."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    written = written_units(text if language in UNSPACED else f"{text} ", language)
    given, heard = [_letters(word) for word in written], [_letters(word) for word, _, _ in recognised]
    if not (given and heard):
        return None
    places, shared = _aligned("".join(given), "".join(heard))
    fewer, more = sorted(sum(map(len, side)) for side in (given, heard))
    if shared < _LEAST_SHARED * more or fewer < _LEAST_LENGTH * more - _SPARE_LETTERS:
        return None
    edges_s = [np.linspace(start, end, len(each) + 1) for each, (_, start, end) in zip(heard, recognised, strict=True)]
    starts_s = np.concatenate([*(each[:-1] for each in edges_s), edges_s[-1][-1:]])
    ends_s = np.concatenate([edges_s[0][:1], *(each[1:] for each in edges_s)])
    bounds = places[np.cumsum([0, *map(len, given)])]
    return [
        (word, float(starts_s[first]), float(max(starts_s[first], ends_s[stop])))
        for word, first, stop in zip(written, bounds[:-1], bounds[1:], strict=True)
    ]


def _letters(word: str) -> str:
    """Without case, accents or punctuation. A word always has one, so that it has a place."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", simplified(word).casefold()))) or " "


def _aligned(given: str, heard: str) -> tuple[NDArray[np.intp], int]:
    """How many heard letters come before each given one and before the end, and how many letters are the same."""
    places, shared = np.zeros(len(given) + 1, np.intp), 0
    for step in Levenshtein.opcodes(given, heard):
        count = step.src_end - step.src_start
        places[step.src_start : step.src_end] = step.dest_start + np.arange(count) * (step.tag != "delete")
        shared += count * (step.tag == "equal")
    places[-1] = min(len(heard), places[-2] + 1)
    return places, shared
