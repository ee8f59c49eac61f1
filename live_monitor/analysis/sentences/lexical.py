"""The lexical segmenter: the likeliest path of the output through the words of the references.

Each word of output is either in a sentence or invented. In a sentence it takes the place of the next reference
word, or is an extra one. Scores are log odds against its being invented. Only sentences that have begun by the
time a word is heard are open to it, and those that the path has left behind are closed.
"""

import unicodedata
import zlib
from array import array
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, compress, pairwise
from statistics import median

import numpy as np
from numpy.typing import NDArray

from live_monitor.analysis.sentences.matching import FURTHEST_BEHIND, Match, TimedWord, ends_clause, ends_sentence
from live_monitor.inputs.entries import Sentence
from live_monitor.languages import UNSPACED, simplified, units

OTHER_WORD = -0.35
EXTRA_WORD = -0.6
MISSING_WORD = -0.15
# The share of its score that a word keeps when it is in the sentence, but out of order.
OUT_OF_ORDER = 0.4
TRANSLATED = 3.0
INVENTING = -3.5
CUT_IN_A_CLAUSE = -3.5
CUT_AT_A_COMMA = -1.5
CUT_AT_A_PAUSE = 1.0
BEAM = 60.0

# Unrelated text agrees with a reference to about 0.1, and a rough translation to about 0.4.
CHANCE_AGREEMENT = 0.2
CHANGE_OF_STATE = 0.25
FAR_BELOW_USUAL = 0.6
SCRAP = 0.5

_BITS = 256
_REMEMBERED_WORDS = 8192
# Words that share less than this of their letter pairs are different words. With more, they may share a stem.
_UNRELATED = 0.45
# A translation has a word at or near its place in the reference about this often, whatever the word.
_EXPECTED = 0.08
# In a short talk, a word's length says more about how common it is than its count does.
_PRIOR_WORDS = 300

_INVENTED = -1
_NEVER = -1e6
Scores = NDArray[np.float64]
Positions = NDArray[np.int64]


class Spellings:
    """The words of all references in a row. Each sentence begins with an empty place, which nothing matches."""

    def __init__(self, references: Sequence[Sequence[str]], by_character: bool) -> None:
        self.first_place = np.cumsum([0, *(len(words) + 1 for words in references)])
        bare = [_bare(word) for words in references for word in ["", *words]]
        counts = Counter(bare)
        lengths = np.array([len(word) for word in bare])
        usual = np.full(len(bare), 1e-3) if by_character else 10 ** -np.minimum(1.1 + 0.3 * lengths, 4.0)
        frequency = (np.array([counts[word] - 1 for word in bare]) + _PRIOR_WORDS * usual) / (len(bare) + _PRIOR_WORDS)
        self._evidence = np.log1p(_EXPECTED / frequency)
        self._pairs = np.array([_letter_pairs(word) for word in bare]).T.copy()
        self._sizes = np.bitwise_count(self._pairs).sum(0)

    def length(self, sentence: int) -> int:
        return int(self.first_place[sentence + 1] - self.first_place[sentence]) - 1

    def scores(self, word: str, places: slice) -> Scores:
        """For each place: the log of how much likelier `word` is there in a translation than by chance."""
        pairs = _letter_pairs(_bare(word))
        shared = np.bitwise_count(self._pairs[:, places] & pairs[:, np.newaxis]).sum(0)
        dice = 2 * shared / (self._sizes[places] + max(1, np.bitwise_count(pairs).sum()))
        scores: Scores = np.maximum(dice - _UNRELATED, 0) / (1 - _UNRELATED) * self._evidence[places]
        return scores

    def agreement(self, words: Sequence[str], sentence: int) -> float:
        """From 0 to 1: how much of what marks out a sentence is among `words`, with less credit for many more."""
        places = slice(self.first_place[sentence] + 1, self.first_place[sentence + 1])
        found = float(np.max([self.scores(word, places) for word in words], axis=0).sum())
        evidence = self._evidence[places]
        return found / float(evidence.sum() * max(1, np.sqrt(len(words) / len(evidence))))


@lru_cache(maxsize=_REMEMBERED_WORDS)
def _bare(word: str) -> str:
    folded = unicodedata.normalize("NFKC", simplified(word)).casefold()
    return "".join(character for character in folded if unicodedata.category(character)[0] in "LNMS")


@lru_cache(maxsize=_REMEMBERED_WORDS)
def _letter_pairs(word: str) -> NDArray[np.uint64]:
    """As a set of bits, so that a word is compared with hundreds at once."""
    bits = 0
    for first, second in pairwise(f" {word} " if word else ""):
        bits |= 1 << zlib.crc32(f"{first}{second}".encode()) % _BITS
    return np.frombuffer(bits.to_bytes(_BITS // 8, "little"), np.uint64)


def match(said: Sequence[TimedWord], sentences: Sequence[Sentence], language: str) -> list[Match]:
    if not said or not sentences:
        return []
    spellings = Spellings([units(sentence.reference or "", language) for sentence in sentences], language in UNSPACED)
    paths = _Paths(spellings)
    starts_s = list(accumulate((sentence.start_s for sentence in sentences), max))
    for index, word in enumerate(said):
        cut = _cut_score(said[index - 1], word) if index else 0.0
        paths.advance(index, word, cut, begun=bisect_right(starts_s, word.start_s))
    matches = _without_scraps(paths.best(len(said)), said, spellings)
    return list(compress(matches, _better_than_chance([_agreement(each, said, spellings) for each in matches])))


def _agreement(match: Match, said: Sequence[TimedWord], spellings: Spellings) -> float:
    return spellings.agreement([said[at].text for at in match.words], match.sentences[0])


def _without_scraps(matches: list[Match], said: Sequence[TimedWord], spellings: Spellings) -> list[Match]:
    """A sentence that was dropped tends to take a few words from the one beside it. They are given back."""

    def is_border(at: int) -> bool:
        return at in (0, len(said)) or ends_sentence(said[at - 1], said[at])

    def belongs_to(scrap: Match, neighbour: Match) -> Match | None:
        one, following = sorted([scrap.words, neighbour.words], key=lambda words: words.start)
        outer = one.start if one == scrap.words else following.stop
        if one.stop != following.start or is_border(one.stop) or not is_border(outer):
            return None
        joined = Match(neighbour.sentences, range(one.start, following.stop))
        short = len(scrap.words) < SCRAP * spellings.length(scrap.sentences[0])
        gain = _agreement(joined, said, spellings) - _agreement(neighbour, said, spellings)
        return joined if short or gain > _agreement(scrap, said, spellings) else None

    kept: list[Match] = []
    waiting = deque(matches)
    while waiting:
        each = waiting.popleft()
        poor = _agreement(each, said, spellings) < CHANCE_AGREEMENT
        if poor and waiting and (joined := belongs_to(each, waiting[0])):
            waiting[0] = joined
        elif poor and kept and (joined := belongs_to(each, kept[-1])):
            kept[-1] = joined
        else:
            kept.append(each)
    return kept


def _better_than_chance(agreements: list[float]) -> list[bool]:
    """Any text shares a few words with any other. So a poor match stands only among good ones.

    A run of poor ones is no translation. Nor is one that is far below what the system does elsewhere.
    """
    kept, dropped = 0.0, 0.0
    turns = []
    for agreement in agreements:
        turns.append({True: dropped - CHANGE_OF_STATE > kept, False: kept - CHANGE_OF_STATE > dropped})
        kept, dropped = max(kept, dropped - CHANGE_OF_STATE), max(dropped, kept - CHANGE_OF_STATE)
        kept += agreement - CHANCE_AGREEMENT
    states, state = [], kept > dropped
    for turned in reversed(turns):
        states.append(state)
        state ^= turned[state]
    least = median(agreements or [0]) - FAR_BELOW_USUAL
    return [state and agreement >= least for state, agreement in zip(reversed(states), agreements, strict=True)]


def _cut_score(word: TimedWord, following: TimedWord) -> float:
    if ends_sentence(word, following):
        return 0.0
    pause_s = min(max(following.start_s - word.end_s, 0), 1)
    return (CUT_AT_A_COMMA if ends_clause(word) else CUT_IN_A_CLAUSE) + CUT_AT_A_PAUSE * pause_s


class _Paths:
    """The best path so far into every state, as its score and a link to the last cut on it.

    A sentence of m words has m + 1 places: how many of its words have been passed. There is also a gap before
    each sentence, and one after the last, for invented words.
    """

    def __init__(self, spellings: Spellings) -> None:
        self._spellings = spellings
        self._first_place = spellings.first_place
        lengths = np.diff(self._first_place) - 1
        self._sentence_of = np.repeat(np.arange(len(lengths)), lengths + 1)
        # A sentence's words are all paid for as missing on the way in, and each is refunded when it is replaced.
        self._entering = np.where(lengths, TRANSLATED + MISSING_WORD * lengths, _NEVER)
        self._scores, self._links = np.full(self._first_place[-1], _NEVER), np.zeros(self._first_place[-1], np.int64)
        self._gap_scores, self._gap_links = np.full(len(lengths) + 1, _NEVER), np.zeros(len(lengths) + 1, np.int64)
        self._low = self._high = 0
        self._cuts = array("q", [0, _INVENTED, 0])
        """Threes of: the word that a stretch begins with, its sentence, and the link to the cut before."""

    def advance(self, index: int, word: TimedWord, cut: float, begun: int) -> None:
        self._high = max(self._high, begun)
        low, high = self._low, self._high
        gaps, places = slice(low, high + 1), slice(self._first_place[low], self._first_place[high])
        firsts, sentence_of = self._first_place[low:high] - places.start, self._sentence_of[places] - low

        # Any reference words can be passed over. The offset keeps each sentence's running best apart.
        scores, at = _running_best(self._scores[places], 4 * -_NEVER * sentence_of.astype(np.float64))
        links = self._links[places][at]
        lasts = self._first_place[low + 1 : high + 1] - places.start - 1
        left_scores = np.concatenate([[0.0 if index == 0 else _NEVER], scores[lasts]])
        left_scores, at = _running_best(left_scores)
        left_links = np.concatenate([[0], links[lasts]])[at]
        gap_scores, at = _running_best(self._gap_scores[gaps])
        gap_links = self._gap_links[gaps][at]

        entry_scores = np.maximum(left_scores, gap_scores)[:-1] + cut + self._entering[low:high]
        entry_links = np.where(left_scores >= gap_scores, left_links, gap_links)[:-1]
        entered = entry_scores[sentence_of] > scores
        links = np.where(entered, self._record(index, np.arange(low, high), entry_links)[sentence_of], links)
        scores = np.where(entered, entry_scores[sentence_of], scores)
        self._scores[places], self._links[places] = self._take(word, scores, links, places, firsts, sentence_of)

        inventing = left_scores + cut + INVENTING
        new_links = self._record(index, np.full(len(inventing), _INVENTED), left_links)
        self._gap_links[gaps] = np.where(inventing > gap_scores, new_links, gap_links)
        self._gap_scores[gaps] = np.maximum(inventing, gap_scores)
        self._close(left_scores, gap_scores)

    def best(self, words: int) -> list[Match]:
        places, gaps = slice(self._first_place[self._low], None), slice(self._low, None)
        scores = np.concatenate([self._scores[places], self._gap_scores[gaps]])
        link = int(np.concatenate([self._links[places], self._gap_links[gaps]])[scores.argmax()])
        matches, end = [], words
        while link:
            start, sentence, link = self._cuts[3 * link : 3 * link + 3]
            if sentence != _INVENTED:
                matches.append(Match(range(sentence, sentence + 1), range(start, end)))
            end = start
        return matches[::-1]

    def _take(
        self,
        word: TimedWord,
        scores: Scores,
        links: Positions,
        places: slice,
        firsts: Positions,
        sentence_of: Positions,
    ) -> tuple[Scores, Positions]:
        """Put the word in each open sentence: in place of the next reference word, or as an extra one."""
        if word.foreign or not len(scores):
            return np.full(len(scores), _NEVER), links
        alike = self._spellings.scores(word.text, places)
        elsewhere = OUT_OF_ORDER * np.maximum.reduceat(alike, firsts)[sentence_of]
        extra = scores + EXTRA_WORD * np.exp(-elsewhere)
        replacing = np.roll(scores, 1) + np.maximum(alike, elsewhere) + OTHER_WORD - MISSING_WORD
        replacing[firsts] = _NEVER
        return np.maximum(replacing, extra), np.where(replacing > extra, np.roll(links, 1), links)

    def _record(self, index: int, sentences: Positions, before: Positions) -> Positions:
        first = len(self._cuts) // 3
        self._cuts.frombytes(np.column_stack([np.full(len(before), index), sentences, before]).tobytes())
        return np.arange(first, first + len(before))

    def _close(self, left_scores: Scores, gap_scores: Scores) -> None:
        """Close the sentences that no good path is still in or before."""
        reached = np.maximum(left_scores, gap_scores)
        self._low += max(0, int((reached >= reached[-1] - BEAM).argmax()) - 1)
        self._low = max(self._low, self._high - FURTHEST_BEHIND)


def _running_best(scores: Scores, offsets: Scores | float = 0.0) -> tuple[Scores, Positions]:
    """The best score up to each position, and where it is."""
    raised = scores + offsets
    at = np.maximum.accumulate(np.where(raised == np.maximum.accumulate(raised), np.arange(len(scores)), 0))
    return scores[at], at
