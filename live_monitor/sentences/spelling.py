"""How much it means that a word of output is spelt like a word of the references."""

import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]

_BITS = 256
_REMEMBERED_WORDS = 8192
# Words that share less than this of their letter pairs are different words. With more, they may share a stem.
_UNRELATED = 0.45
# A translation has a word at or near its place in the reference about this often, whatever the word.
_EXPECTED = 0.08
# In a short talk, a word's length says more about how common it is than its count does.
_PRIOR_WORDS = 300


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
    folded = unicodedata.normalize("NFKC", word).casefold()
    return "".join(character for character in folded if unicodedata.category(character)[0] in "LNMS")


@lru_cache(maxsize=_REMEMBERED_WORDS)
def _letter_pairs(word: str) -> NDArray[np.uint64]:
    """As a set of bits, so that a word is compared with hundreds at once."""
    bits = 0
    for first, second in pairwise(f" {word} " if word else ""):
        bits |= 1 << zlib.crc32(f"{first}{second}".encode()) % _BITS
    return np.frombuffer(bits.to_bytes(_BITS // 8, "little"), np.uint64)
