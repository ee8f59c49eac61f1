"""One side of a talk as terms, each with a vector. A term is a word, or the characters that share a subword."""

from bisect import bisect_right
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from live_monitor.analysis.links.subwords import Encode
from live_monitor.analysis.sentences.matching import MOST_WORDS, TimedWord, cut
from live_monitor.languages import UNSPACED, simplified, unit_spans, units_per_word

# So many words at the end of a side may still change.
PROVISIONAL_WORDS = 40
# A shorter sentence is encoded with the next: a recogniser puts a full stop wherever a system pauses.
_LEAST_PASSAGE_WORDS = 8
# A term repeats another if they are spelt alike, and so are 6 of the 12 terms around each, or 3 in a row with it.
_REPEAT_NEIGHBOURS, _REPEAT_MATCHES, _REPEAT_RUN = 6, 6, 4

# Each term's units within a passage, its spelling and its vector.
_Encoded = list[tuple[range, str, NDArray[np.float32]]]


@dataclass(frozen=True)
class Terms:
    units: list[range]
    """The indices, in the side, of each term's words or characters."""
    spellings: list[str]
    """Without case or punctuation."""
    starts_s: NDArray[np.float64]
    passages: NDArray[np.intp]
    """The number of each term's passage, from 0. A passage is a sentence, or a few short ones."""
    vectors: NDArray[np.float32]
    """A row of length 1 for each. Repeats share one, so that none matches better by the luck of its context."""
    repeats: NDArray[np.bool_]
    """For each two terms, whether they are the same term in a stretch that is said more than once."""

    def at(self, unit: int) -> int:
        """The last term that begins at or before this unit, or else the first."""
        return max(0, bisect_right(self.units, unit, key=lambda term: term.start) - 1)


class Side:
    """Gives the terms of a window that moves on through a side. It remembers only the passages of the last window."""

    def __init__(self, language: str, encode: Encode) -> None:
        self._language = language
        self._encode = encode
        self._starts = [0]
        self._encoded: dict[tuple[str, ...], _Encoded] = {}

    def terms(self, said: Sequence[TimedWord], windows: Sequence[range], left_out: Container[int] = ()) -> Terms | None:
        """The terms that begin at the units in these `windows`, but for those `left_out`. None if there are none."""
        known, self._encoded = self._encoded, {}
        found = []
        in_windows = [(wanted, passage) for wanted in windows for passage in self._passages(said, wanted)]
        for passage, (wanted, (start, stop)) in enumerate(in_windows):
            written = tuple(word.text for word in said[start:stop])
            self._encoded[written] = known[written] = known.get(written) or self._encode_passage(written)
            for within, spelling, vector in known[written]:
                first = start + within.start
                if first in wanted and first not in left_out:
                    found.append((range(first, start + within.stop), spelling, passage, vector))
        if not found:
            return None
        units, spellings, passages, vectors = (list(each) for each in zip(*found, strict=True))
        starts_s = np.array([said[term.start].start_s for term in units])
        repeats, shared = _repeats(spellings), np.array(vectors)
        again = repeats.sum(axis=1) > 1
        sums = repeats[again] @ shared
        shared[again] = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
        return Terms(units, spellings, starts_s, np.array(passages), shared, repeats)

    def _passages(self, said: Sequence[TimedWord], wanted: range) -> list[tuple[int, int]]:
        """The start and stop of each passage that holds a wanted unit. Cuts that cannot change are made only once."""
        scale = units_per_word(self._language)
        least, most = _LEAST_PASSAGE_WORDS * scale, MOST_WORDS * scale
        starts = self._starts[max(0, bisect_right(self._starts, wanted.start) - 1) :]
        if not starts[0] <= wanted.start <= starts[-1] + 3 * most or starts[-1] > len(said):
            starts = [max(0, wanted.start - most)]
        first, stop = starts[-1], min(len(said), wanted.stop + most + least)
        for sentence in cut(said[first:stop], self._language):
            if first + sentence.start - starts[-1] >= least and stop - first - sentence.start >= least // 2:
                starts.append(first + sentence.start)
        self._starts = starts[: max(1, bisect_right(starts, stop - PROVISIONAL_WORDS * scale))]
        return [(start, end) for start, end in pairwise([*starts, stop]) if start < wanted.stop and end > wanted.start]

    def _encode_passage(self, written: tuple[str, ...]) -> _Encoded:
        """A term's vector is the direction of the sum of its subwords'. Punctuation is only context."""
        if self._language in UNSPACED:  # some transcripts put a space after every character
            texts = [text if text.isascii() else text.strip() for text in written]
        else:
            texts = [f"{text.strip()} " for text in written]
        if "".join(texts).isupper():  # as some captions are; the encoder has seen little such text
            texts = [text.lower() for text in texts]
        text, ends = "".join(texts), list(accumulate(map(len, texts)))
        subwords = self._encode(text)
        terms: list[tuple[range, NDArray[np.float32]]] = []
        for (start, end), vector in zip(subwords.spans, subwords.vectors, strict=True):
            if not (spoken := unit_spans(text[start:end], self._language)):
                continue
            first, last = bisect_right(ends, start + spoken[0][0]), bisect_right(ends, start + spoken[-1][1] - 1)
            if terms and first in terms[-1][0]:
                begun, so_far = terms.pop()
                first, vector = begun.start, so_far + vector
            terms.append((range(first, last + 1), vector))
        return [
            (units, spelling_of(written[units.start : units.stop]), vector / max(float(np.linalg.norm(vector)), 1e-9))
            for units, vector in terms
        ]


def copied(spellings: Sequence[str], original: Sequence[str], run: int) -> NDArray[np.bool_]:
    """Which lie in a `run` that the original has too, or alone between two such runs, as a misheard word does."""
    runs = {tuple(original[at : at + run]) for at in range(len(original) - run + 1)}
    flags = np.zeros(len(spellings), np.bool_)
    for at in range(len(spellings) - run + 1):
        flags[at : at + run] |= tuple(spellings[at : at + run]) in runs
    flags[1:-1] |= flags[:-2] & flags[2:]
    return flags


def _repeats(spellings: Sequence[str]) -> NDArray[np.bool_]:
    ids = np.unique(spellings, return_inverse=True)[1]
    alike = ids[:, None] == ids
    neighbours = np.zeros(alike.shape, np.int8)
    for apart in range(1, _REPEAT_NEIGHBOURS + 1):
        neighbours[apart:, apart:] += alike[:-apart, :-apart]
        neighbours[:-apart, :-apart] += alike[apart:, apart:]
    found: NDArray[np.bool_] = alike & (neighbours >= _REPEAT_MATCHES)
    if (count := len(ids) - _REPEAT_RUN + 1) > 0:
        shifts = [(slice(by, by + count),) * 2 for by in range(_REPEAT_RUN)]
        runs = np.logical_and.reduce([alike[shift] for shift in shifts])
        for shift in shifts:
            found[shift] |= runs
    np.fill_diagonal(found, True)
    return found


def spelling_of(written: Sequence[str]) -> str:
    return "".join(filter(str.isalnum, simplified("".join(written)).casefold()))
