"""Find what a system says of itself: greetings, notices and apologies. They are left out before anything is timed."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from live_monitor.analysis.links.linking import LATEST_S
from live_monitor.analysis.links.subwords import Encode
from live_monitor.analysis.links.terms import spelling_of
from live_monitor.analysis.sentences.matching import TimedWord, cut, ends_sentence, text_of
from live_monitor.languages import units, units_per_word

# Similarity is the cosine of two texts' summed subword vectors. Translations give 0.5 or more.
_RELATED = 0.45
# What services say of themselves. The encoder matches these in other languages too.
_ANNOUNCEMENTS = (
    "Translation started",
    "The translation has started.",
    "The translation has ended.",
    "Live interpretation is now on.",
    "Welcome to the translation service.",
    "You are now connected.",
    "This call is being recorded.",
    "Sorry, the service is not available.",
    "Service temporarily unavailable",
    "We are having technical difficulties.",
    "An error occurred, please try again later.",
    "Your quota has been exceeded.",
    "Sorry, I cannot translate that.",
    "Sorry, I did not understand.",
)
_LIKE_AN_ANNOUNCEMENT, _MORE_THAN_LIKE_THE_SOURCE = 0.62, 0.15
_LONGEST_ANNOUNCEMENT_WORDS = 25
# No system translates a word before it has been said.
_TOO_SOON_S = 0.4
_PAUSE_S = 0.5


@dataclass(frozen=True)
class Notices:
    """Without the source's words there is no `encode`, and only the reference and the clock are evidence."""

    source: Sequence[TimedWord]
    source_language: str
    language: str
    reference: str | None
    encode: Encode | None

    def among(
        self, said: Sequence[TimedWord], linked: Collection[int], began_s: float | None, *, spoken: bool
    ) -> Iterator[range]:
        """`began_s` is when the speaker began. Give it only if some of the output is known to be translation."""
        longest = _LONGEST_ANNOUNCEMENT_WORDS * units_per_word(self.language)
        early_s = -np.inf if began_s is None else began_s + _TOO_SOON_S
        phrases = _phrases(said, spoken)
        for part in phrases:
            words = said[part.start : part.stop]
            if len(part) > longest or 2 * sum(at in linked for at in part) > len(part) or self._is_known(words):
                early_s = -np.inf
            elif self._sounds_like_one(words) or (
                words[0].start_s < early_s and part is not phrases[-1] and self._to_source(words) < _RELATED
            ):
                early_s = words[-1].end_s + _PAUSE_S if words[0].start_s < early_s and spoken else early_s
                yield part

    @cached_property
    def _spellings(self) -> set[str]:
        reference = units(self.reference or "", self.language)
        return {spelling_of(word) for word in (*reference, *(each.text for each in self.source))}

    @cached_property
    def _sentences(self) -> list[Sequence[TimedWord]]:
        return [self.source[part.start : part.stop] for part in cut(self.source, self.source_language)]

    def _is_known(self, words: Sequence[TimedWord]) -> bool:
        """Whether most of its letters are in words of the reference or the source."""
        spellings = [spelling_of(word.text) for word in words]
        return 2 * sum(len(each) for each in spellings if each in self._spellings) > sum(map(len, spellings))

    def _sounds_like_one(self, words: Sequence[TimedWord]) -> bool:
        like = self._similarity(text := text_of(words), _ANNOUNCEMENTS)
        if like < _LIKE_AN_ANNOUNCEMENT:
            return False
        wanted = max(self._to_source(words), self._similarity(text, filter(None, [self.reference])))
        return wanted < min(_RELATED, like - _MORE_THAN_LIKE_THE_SOURCE)

    def _to_source(self, words: Sequence[TimedWord]) -> float:
        first, stop = (
            bisect_left(self._sentences, words[0].start_s + by_s, key=lambda sentence: sentence[0].start_s)
            for by_s in (-LATEST_S, LATEST_S)
        )
        return self._similarity(text_of(words), map(text_of, self._sentences[first:stop]))

    def _similarity(self, text: str, others: Iterable[str]) -> float:
        if not (encode := self.encode):
            return 0
        return max((float(_vector(encode, text) @ _vector(encode, other)) for other in others), default=0)


@lru_cache(maxsize=1024)
def _vector(encode: Encode, text: str) -> NDArray[np.float32]:
    total = encode(text).vectors.sum(axis=0)
    return np.asarray(total / max(float(np.linalg.norm(total)), 1e-9))


def _phrases(said: Sequence[TimedWord], spoken: bool) -> list[range]:
    """Cut at the ends of sentences, and in speech at pauses too."""
    starts = [
        at
        for at, (word, following) in enumerate(pairwise(said), 1)
        if ends_sentence(word, following) or (spoken and following.start_s - word.end_s >= _PAUSE_S)
    ]
    return [range(*edges) for edges in pairwise([0, *starts, len(said)])] if said else []
