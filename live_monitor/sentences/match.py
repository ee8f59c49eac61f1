"""What a segmenter is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from live_monitor.corpora.entries import Sentence

# How many sentences a system can fall behind and still be matched. It keeps the cost linear in the talk's length.
FURTHEST_BEHIND = 100


@dataclass(frozen=True, slots=True)
class Said:
    """One word of output, written with the punctuation and space that follow it."""

    text: str
    start_s: float
    end_s: float
    foreign: bool = False
    """It was not spoken in the target language, so it translates nothing, however it was transcribed."""


@dataclass(frozen=True)
class Match:
    """These words translate these sentences. Matches come in order; what is in none is untranslated or invented."""

    sentences: range
    words: range


Matcher = Callable[[Sequence[Said], Sequence[Sentence]], list[Match]]


def text_of(said: Sequence[Said]) -> str:
    return " ".join("".join(word.text for word in said).split())
