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
from live_monitor.analysis.sentences.matching import TimedWord, cut, ends_sentence, text_to_match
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
# During a call, a phrase is judged anew until there are words so much later, and against the source so far ahead.
_OPEN_S, _AHEAD_S = 20, 30


@dataclass(frozen=True)
class Notices:
    """Without the source's words there is no `encode`, and only the reference and the clock are evidence."""

    source: Sequence[TimedWord]
    source_language: str
    language: str
    reference: str | None
    encode: Encode | None

    def among(
        self,
        said: Sequence[TimedWord],
        linked: Collection[int],
        began_s: float | None,
        *,
        spoken: bool,
        goes_on: bool = False,
    ) -> Iterator[range]:
        """`began_s` is when the speaker began. Give it only if some of the output is known to be translation.

        Or if the call `goes_on`, so that some may yet follow.
        """
        longest = _LONGEST_ANNOUNCEMENT_WORDS * units_per_word(self.language)
        early_s = -np.inf if began_s is None else began_s + _TOO_SOON_S
        phrases = _phrases(said, spoken)
        for part in phrases:
            words = said[part.start : part.stop]
            if len(part) > longest or 2 * sum(at in linked for at in part) > len(part) or self._is_known(words):
                early_s = -np.inf
            elif self._sounds_like_one(words) or (
                words[0].start_s < early_s
                and (goes_on or part is not phrases[-1])
                and self._to_source(words) < _RELATED
            ):
                early_s = words[-1].end_s + _PAUSE_S if words[0].start_s < early_s and spoken else early_s
                yield part

    @cached_property
    def _spellings(self) -> set[str]:
        return {spelling_of(each.text) for each in self.source}

    @cached_property
    def _sentences(self) -> list[Sequence[TimedWord]]:
        return [self.source[part.start : part.stop] for part in cut(self.source, self.source_language)]

    def _is_known(self, words: Sequence[TimedWord]) -> bool:
        """Whether most of its letters are in words of the reference or the source."""
        spellings = [spelling_of(word.text) for word in words]
        reference = _spellings_in(self.reference or "", self.language)
        known = (each for each in spellings if each in self._spellings or each in reference)
        return 2 * sum(map(len, known)) > sum(map(len, spellings))

    def _sounds_like_one(self, words: Sequence[TimedWord]) -> bool:
        like = self._similarity(text := text_to_match(words), _ANNOUNCEMENTS)
        if like < _LIKE_AN_ANNOUNCEMENT:
            return False
        wanted = max(self._to_source(words), self._similarity(text, filter(None, [self.reference])))
        return wanted < min(_RELATED, like - _MORE_THAN_LIKE_THE_SOURCE)

    def _to_source(self, words: Sequence[TimedWord]) -> float:
        first, stop = (
            bisect_left(self._sentences, words[0].start_s + by_s, key=lambda sentence: sentence[0].start_s)
            for by_s in (-LATEST_S, LATEST_S)
        )
        return self._similarity(text_to_match(words), map(text_to_match, self._sentences[first:stop]))

    def _similarity(self, text: str, others: Iterable[str]) -> float:
        if not (encode := self.encode):
            return 0
        return max((float(_vector(encode, text) @ _vector(encode, other)) for other in others), default=0)


class LiveNotices:
    """Those of a call that goes on. Only the latest phrases are gone over, so each step costs the same."""

    def __init__(self, language: str, reference: str | None, *, spoken: bool) -> None:
        self._language, self._reference, self._spoken = language, reference, spoken
        self._settled: list[tuple[int, TimedWord]] = []
        """Where each settled phrase stops, and its last word. If that is revised, the phrase is open again."""
        self._found: list[range] = []
        self._seen: object = None

    def among(
        self,
        said: Sequence[TimedWord],
        source: Sequence[TimedWord],
        source_language: str,
        encode: Encode | None,
        began_s: float,
        known_s: float,
    ) -> list[range]:
        """The speaker began at `began_s`, and the source's words are known up to `known_s`."""
        settled = self._settled
        while settled and (settled[-1][0] > len(said) or said[settled[-1][0] - 1] != settled[-1][1]):
            settled.pop()
        first = settled[-1][0] if settled else 0
        latest = said[first:]
        if (seen := (first, latest, len(source), began_s)) == self._seen:
            return self._found
        self._seen, self._found = seen, self._found[: bisect_left(self._found, first, key=lambda part: part.start)]
        if not latest:
            return self._found
        start, stop = (
            bisect_left(source, at_s, key=lambda word: word.start_s)
            for at_s in (latest[0].start_s - LATEST_S, latest[-1].start_s + _AHEAD_S)
        )
        notices = Notices(source[start:stop], source_language, self._language, self._reference, encode)
        # Without the source's words, only what has ended too soon is surely no translation.
        sure_until_s = max(began_s + _TOO_SOON_S, known_s if encode else -np.inf)
        parts = list(notices.among(latest, (), began_s, spoken=self._spoken, goes_on=True))
        if any(latest[part[-1]].end_s > sure_until_s for part in parts):
            others = list(notices.among(latest, (), None, spoken=self._spoken))
            parts = [part for part in parts if latest[part[-1]].end_s <= sure_until_s or part in others]
        self._found += [range(first + part.start, first + part.stop) for part in parts]

        longest = _LONGEST_ANNOUNCEMENT_WORDS * units_per_word(self._language)
        *closed, last = _phrases(latest, self._spoken)
        # The end of a phrase that is too long for a notice is still too long.
        for stop in [*(part.stop for part in closed), *[last.stop - longest - 1] * (len(last) > 2 * longest)]:
            if latest[stop - 1].end_s < min(latest[-1].start_s - _OPEN_S, known_s):
                settled.append((first + stop, latest[stop - 1]))
        return self._found


@lru_cache(maxsize=16)
def _spellings_in(text: str, language: str) -> set[str]:
    return set(map(spelling_of, units(text, language)))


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
