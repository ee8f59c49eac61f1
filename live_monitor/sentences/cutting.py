"""Cut a stream of words into sentences, by their punctuation and the pauses between them."""

import re
from collections.abc import Sequence
from itertools import pairwise

from live_monitor.languages import UNSPACED
from live_monitor.sentences.match import Said

# A pause this long ends a sentence that has no full stop, unless a lower-case word follows.
LONG_PAUSE_S = 2.0
MOST_WORDS = 60

_CLOSERS = r"""["'”’“»«)\]」』）\s]*$"""
_FULL_STOP = re.compile(r"(?:(?<!\.)\.|[!?。！？؟।۔።။])" + _CLOSERS)
_COMMA = re.compile(r"[,;:.…，、；：،–—]" + _CLOSERS)
_ABBREVIATION = re.compile(r"\W*(?:(?:[^\W\d]\.)+|(?:Mr|Mrs|Ms|Dr|Prof|St|Sr|Sra|Mme|Jr|vs|Nr)\.)\s*")


def ends_sentence(word: Said, following: Said) -> bool:
    if word.foreign != following.foreign:
        return True
    if following.text[:1].islower() and not _FULL_STOP.search(word.text):
        return False
    stopped = _FULL_STOP.search(word.text) is not None and not _ABBREVIATION.fullmatch(word.text)
    return stopped or (following.start_s - word.end_s >= LONG_PAUSE_S and not ends_clause(word))


def ends_clause(word: Said) -> bool:
    return _COMMA.search(word.text) is not None


def cut(said: Sequence[Said], language: str, *, fluent: bool = False) -> list[range]:
    """The words of each sentence. One that runs on is cut at its best pause.

    A `fluent` speaker, unlike a translator, does not stop for long in the middle of one.
    """
    most = MOST_WORDS * (2 if language in UNSPACED else 1)
    starts = [0]
    for index in range(1, len(said)):
        stopped = fluent and said[index].start_s - said[index - 1].end_s >= LONG_PAUSE_S
        if stopped or ends_sentence(said[index - 1], said[index]):
            starts.append(index)
        elif index - starts[-1] >= most:
            starts.append(max(range(starts[-1] + most // 4, index), key=lambda at: pause_after(said[at - 1], said[at])))
    return [range(start, end) for start, end in pairwise([*starts, len(said)]) if start < end]


def pause_after(word: Said, following: Said) -> float:
    """In seconds, with a comma worth a short one."""
    return following.start_s - word.end_s + 0.3 * ends_clause(word)
