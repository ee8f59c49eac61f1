"""Part a match that holds the translation of the sentence beside it too, or the end of it.

The vector of two sentences said as one lies near the first or the longer, so the other seems untranslated.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from live_monitor.corpora.entries import Sentence
from live_monitor.sentences.cutting import pause_after
from live_monitor.sentences.embedding import Embed, Vectors
from live_monitor.sentences.match import Match, Said, text_of

# With LaBSE, a sentence and its translation seldom have a lower cosine, and unrelated ones seldom a higher.
SAME_MEANING = 0.45
MOST_CUTS = 8
FEWEST_WORDS = 3


@dataclass(frozen=True)
class Splitter:
    said: Sequence[Said]
    sentences: Sequence[Sentence]
    vectors: Vectors
    """Of the sentences."""
    embed: Embed

    def split(self, matches: Sequence[Match]) -> list[Match]:
        done: list[Match] = []
        for index, each in enumerate(matches):
            own, parts = each.sentences, [each]
            if own.start > (done[-1].sentences.stop if done else 0):
                parts = self._in_two(each.words, range(own.start - 1, own.start), own) or parts
            elif done and self._begins_midway(each, done[-1]):
                last = done.pop()
                parts = self._in_two(range(last.words.start, each.words.stop), last.sentences, own) or [last, each]
            if own.stop < (matches[index + 1].sentences.start if index + 1 < len(matches) else len(self.sentences)):
                parts[-1:] = self._in_two(parts[-1].words, own, range(own.stop, own.stop + 1)) or parts[-1:]
            done += parts
        return done

    def _begins_midway(self, match: Match, before: Match) -> bool:
        """The recogniser ends each piece with a full stop. A small letter after one shows that the sentence went on."""
        first, earlier = (self.said[each.words.start].text[:1] for each in (match, before))
        return before.words.stop == match.words.start and first.islower() and earlier.isupper()

    def _in_two(self, words: range, first: range, second: range) -> list[Match]:
        """Cut at a comma or a pause, if each part then means what its own sentences do, more than the other's."""
        said, meanings = self.said, np.stack([self._meaning(first), self._meaning(second)])
        begun_s = self.sentences[second.start].start_s
        cuts = [at for at in words[FEWEST_WORDS : 1 - FEWEST_WORDS] if said[at].start_s >= begun_s]
        best, parts = 0.0, []
        for at in sorted(cuts, key=lambda at: -pause_after(said[at - 1], said[at]))[:MOST_CUTS]:
            cosines = self.embed([text_of(said[words.start : at]), text_of(said[at : words.stop])]) @ meanings.T
            own = cosines.diagonal()
            if own.min() >= SAME_MEANING and (own > cosines[:, ::-1].diagonal()).all() and own.sum() > best:
                best, parts = own.sum(), [Match(first, range(words.start, at)), Match(second, range(at, words.stop))]
        return parts

    def _meaning(self, sentences: range) -> Vectors:
        total: Vectors = self.vectors[sentences.start : sentences.stop].sum(0)
        return total / np.linalg.norm(total)
