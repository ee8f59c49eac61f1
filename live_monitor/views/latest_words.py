"""The latest words of each side of a call, safe to show, and each with what is known of it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.analysis.snapshot import Snapshot
from live_monitor.evidence import Added, Stretch, Word
from live_monitor.languages import join_units, written_units
from live_monitor.views.text import printable

# Old words leave together, so that the lines do not rewrap with every new word.
_BLOCK_S, _BLOCK_CHARACTERS = 60, 1000
_MOST_CHARACTERS = 200

_Timed = TypeVar("_Timed", Word, TimedWord)


class Piece(NamedTuple):
    text: str
    """With the space that follows it."""
    kind: str = ""
    """`missed` or `ahead` in the source, and `provisional` or a kind of added output in what was heard."""


def spoken(call: Snapshot, count: int, *, marked: bool = True) -> list[Piece]:
    """At least the last `count` words of the source. Those that the listener is still waiting for are `ahead`.

    What one output missed says nothing of the others, so words that stand above several are not `marked`.
    """
    lag_s, missed = (call.word_lag_s, call.course.missed) if marked and call.course else (None, ())
    ahead_s = call.now_s - (0 if call.phase == "finishing" else lag_s or 0)
    return [
        _piece(word.text, "missed" if _around(missed, word) else "ahead" if word.start_s > ahead_s else "")
        for word in _latest(call.source_words, count)
    ]


def heard(call: Snapshot, count: int) -> list[Piece]:
    """At least the last `count` words of the output: of its speech, or of its text if it has none."""
    if not speaks(call):
        return written(call, count)
    space, added = join_units(["", ""], call.language), call.course.added if call.course else ()

    def piece(word: Word, usual: str) -> Piece:
        return _piece(word.text + space, each.kind if isinstance(each := _around(added, word), Added) else usual)

    return [
        *(piece(word, "") for word in _latest(call.final_words, count)),
        *(piece(word, "provisional") for word in _latest(call.provisional_words, count)),
    ]


def written(call: Snapshot, count: int) -> list[Piece]:
    first = max(0, len(call.system_text) - 6 * count) // _BLOCK_CHARACTERS * _BLOCK_CHARACTERS
    return [_piece(each) for each in written_units(call.system_text[first:], call.language)[bool(first) :]]


def speaks(call: Snapshot) -> bool:
    return bool(call.final_words or call.provisional_words)


def _piece(text: str, kind: str = "") -> Piece:
    return Piece(printable(text if len(text) <= _MOST_CHARACTERS else f"…{text[-_MOST_CHARACTERS:]}"), kind)


def _latest(words: Sequence[_Timed], count: int) -> Sequence[_Timed]:
    if (last := len(words) - max(1, count)) <= 0:
        return words
    block_s = words[last].start_s // _BLOCK_S * _BLOCK_S
    return words[bisect_left(words, block_s, max(0, last - 400), last, key=lambda word: word.start_s) :]


def _around(stretches: Sequence[Stretch], word: Word | TimedWord) -> Stretch | None:
    middle_s = (word.start_s + word.end_s) / 2
    begun = bisect_right(stretches, middle_s, key=lambda each: each.start_s)
    return stretches[begun - 1] if begun and middle_s <= stretches[begun - 1].end_s else None
