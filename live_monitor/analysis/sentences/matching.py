"""What a segmenter takes and gives, and how a stream of words is cut into sentences by punctuation and pauses."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from live_monitor.inputs.entries import Sentence
from live_monitor.languages import units_per_word

# How many sentences a system can fall behind and still be matched. It keeps the cost linear in the talk's length.
FURTHEST_BEHIND = 100


@dataclass(frozen=True, slots=True)
class TimedWord:
    """One word of output, written with the punctuation and space that follow it."""

    text: str
    start_s: float
    end_s: float
    foreign: bool = False
    """It was not spoken in the target language, so it translates nothing, however it was transcribed."""
    language: str | None = field(default=None, compare=False)
    """The one that the recogniser wrote it in."""
    written: str | None = None
    """What it was before its number was respelt for matching, if it was."""
    continues: bool = False
    """It only takes up time and a place in the count. An earlier word has its letters."""

    @property
    def as_written(self) -> str:
        return self.text if self.written is None else self.written


@dataclass(frozen=True)
class Match:
    """These words translate these sentences. Matches come in order; what is in none is untranslated or invented."""

    sentences: range
    words: range


Matcher = Callable[[Sequence[TimedWord], Sequence[Sentence]], list[Match]]


def text_of(said: Sequence[TimedWord]) -> str:
    return " ".join("".join(word.as_written for word in said).split())


def text_to_match(said: Sequence[TimedWord]) -> str:
    return " ".join("".join(word.text for word in said).split())


# A pause this long ends a sentence that has no full stop, unless a lower-case word follows.
LONG_PAUSE_S = 2.0
MOST_WORDS = 60

_CLOSERS = r"""["'”’“»«)\]」』）\s]*$"""
_FULL_STOP = re.compile(r"(?:(?<!\.)\.|[!?。！？؟।۔።။])" + _CLOSERS)
_COMMA = re.compile(r"[,;:.…，、；：،–—]" + _CLOSERS)
_ABBREVIATION = re.compile(r"\W*(?:(?:[^\W\d]\.)+|(?:Mr|Mrs|Ms|Dr|Prof|St|Sr|Sra|Mme|Jr|vs|Nr)\.)\s*")


def ends_sentence(word: TimedWord, following: TimedWord) -> bool:
    if word.foreign != following.foreign:
        return True
    if following.text[:1].islower() and not _FULL_STOP.search(word.text):
        return False
    stopped = _FULL_STOP.search(word.text) is not None and not _ABBREVIATION.fullmatch(word.text)
    return stopped or (following.start_s - word.end_s >= LONG_PAUSE_S and not ends_clause(word))


def ends_clause(word: TimedWord) -> bool:
    return _COMMA.search(word.text) is not None


def cut(said: Sequence[TimedWord], language: str, *, fluent: bool = False) -> list[range]:
    """The words of each sentence. One that runs on is cut at its best pause.

    A `fluent` speaker, unlike a translator, does not stop for long in the middle of one.
    """
    most = MOST_WORDS * units_per_word(language)
    starts = [0]
    for index in range(1, len(said)):
        stopped = fluent and said[index].start_s - said[index - 1].end_s >= LONG_PAUSE_S
        if stopped or ends_sentence(said[index - 1], said[index]):
            starts.append(index)
        elif index - starts[-1] >= most:
            starts.append(max(range(starts[-1] + most // 4, index), key=lambda at: pause_after(said[at - 1], said[at])))
    return [range(start, end) for start, end in pairwise([*starts, len(said)]) if start < end]


def pause_after(word: TimedWord, following: TimedWord) -> float:
    """In seconds, with a comma worth a short one."""
    return following.start_s - word.end_s + 0.3 * ends_clause(word)
