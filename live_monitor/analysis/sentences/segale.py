"""The segale segmenter: the cheapest monotonic match of groups of sentences, by meaning (after Wang et al. 2025).

Matching p source sentences to q of the output costs 2pq(1 - cos) / (z_x + z_y), where z is a span's mean cosine
distance from the sentences of the other side. A span's vector is the mean of its sentences', weighted by length.
"""

import threading
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate

import numpy as np

from live_monitor.analysis.sentences.matching import FURTHEST_BEHIND, Match, TimedWord, cut, pause_after, text_to_match
from live_monitor.inputs.entries import Sentence
from live_monitor.models import pytorch
from live_monitor.models.pytorch import Embedder, Vectors

Embed = Callable[[Sequence[str]], Vectors]

_loading = threading.Lock()


_embedder = lru_cache(maxsize=1)(Embedder)


def load_embedder(name: str) -> Embedder:
    pytorch.require_torch("--segmenter segale")
    with _loading:
        return _embedder(name)


LARGEST_GROUP = 8
# Two unrelated sentences cost about 1 to match. Skipping both must be cheaper.
SKIP = 0.36
# For each sentence beyond a pair. Where groups match equally well, the smaller ones say more.
GROUPING = 0.02
# Text this close to the source's own has been repeated, not translated.
COPIED = 0.85
_ROUNDING = 1e-4


@dataclass(frozen=True, slots=True)
class _Path:
    """`saved` is how much less it costs than skipping every sentence."""

    saved: float
    last: Match | None = None
    before: "_Path | None" = None


def match(
    said: Sequence[TimedWord], sentences: Sequence[Sentence], language: str, embed: Embed, copies_count: bool
) -> list[Match]:
    """Each source sentence is known by its own text, or failing that by its reference."""
    parts = cut(said, language)
    if not parts or not sentences:
        return []
    texts = [text_to_match(said[part.start : part.stop]) for part in parts]
    source = _Side([sentence.source_text or sentence.reference or "" for sentence in sentences], embed)
    output = _Side(texts, embed)
    starts_s = list(accumulate((sentence.start_s for sentence in sentences), max))

    # rows[j][i] is the best path over j output sentences and i source ones. Only the last few rows are kept.
    rows = [_Row(0, [_Path(0.0)])]
    usable = 0
    for index, part in enumerate(parts):
        high = max(rows[-1].high, bisect_right(starts_s, said[part[-1]].start_s))
        low = max(0, high - FURTHEST_BEHIND)
        likest = low + int((source.vectors[low:high] @ output.vectors[index]).argmax()) if high else 0
        copied = not copies_count and _is_copy(texts[index], sentences[likest].source_text)
        usable = 0 if said[part[0]].foreign or copied else usable + 1

        paths = [rows[-1].at(end) for end in range(low, high + 1)]
        for count in range(1, min(usable, LARGEST_GROUP - 1) + 1):
            words = range(parts[index + 1 - count].start, part.stop)
            for group, saved in _groups(source, range(low, high), output, range(index + 1 - count, index + 1)):
                before = rows[-count].at(group.start)
                in_time = starts_s[group.start] <= said[words[len(words) // 3]].start_s
                if in_time and before.saved + saved > paths[group.stop - low].saved:
                    paths[group.stop - low] = _Path(before.saved + saved, Match(group, words), before)
        best = list(accumulate(paths, _better))
        rows = [*rows[1 - LARGEST_GROUP :], _Row(low, best)]

    matches, path = [], rows[-1].paths[-1]
    while path.last and path.before:
        matches.append(path.last)
        path = path.before
    return Splitter(said, sentences, source.vectors, embed).split(_not_early(matches[::-1], said, starts_s))


def _not_early(matches: list[Match], said: Sequence[TimedWord], starts_s: Sequence[float]) -> list[Match]:
    """Words that came before a match's source began are the end of the one before, which lacked a full stop."""
    done: list[Match] = []
    for each in matches:
        first = next(at for at in each.words if said[at].start_s >= starts_s[each.sentences.start])
        if done and done[-1].words.stop == each.words.start:
            done[-1] = Match(done[-1].sentences, range(done[-1].words.start, first))
        done.append(Match(each.sentences, range(first, each.words.stop)))
    return done


def _better(one: _Path, other: _Path) -> _Path:
    return other if other.saved > one.saved else one


@dataclass(frozen=True)
class _Row:
    low: int
    paths: list[_Path]

    @property
    def high(self) -> int:
        return self.low + len(self.paths) - 1

    def at(self, sentences: int) -> _Path:
        return self.paths[min(sentences, self.high) - self.low]


class _Side:
    def __init__(self, texts: list[str], embed: Embed) -> None:
        self.vectors = embed(texts)
        self.weighted = self.vectors * np.sqrt([max(1, len(text)) for text in texts], dtype=np.float32)[:, np.newaxis]
        # Three more of nothing, so that the true partners do not make up the whole mean of a short talk.
        self.centre = self.vectors.sum(0) / (len(texts) + 3)
        self.totals = np.cumsum(np.concatenate([0 * self.weighted[:1], self.weighted]), axis=0)
        self.norms = {
            count: np.linalg.norm(self.totals[count:] - self.totals[:-count], axis=1)
            for count in range(1, LARGEST_GROUP)
        }

    def span(self, sentences: range) -> Vectors:
        vector: Vectors = self.weighted[sentences.start : sentences.stop].sum(0)
        return vector / np.linalg.norm(vector)

    def cosines(self, within: range, vector: Vectors, longest: int) -> dict[int, Vectors]:
        """For each length of span: the cosine of every such span with `vector`, in order of their starts."""
        dots = np.concatenate([[0], np.cumsum(self.weighted[within.start : within.stop] @ vector)])
        return {
            count: (dots[count:] - dots[:-count]) / self.norms[count][within.start :][: len(dots) - count]
            for count in range(1, min(longest, len(within)) + 1)
        }


def _groups(source: _Side, within: range, output: _Side, said: range) -> list[tuple[range, float]]:
    """The spans of the source that are worth matching to `said`, each with how much that saves over skipping."""
    longest, vector = LARGEST_GROUP - len(said), output.span(said)
    cosines, usual = source.cosines(within, vector, longest), source.cosines(within, output.centre, longest)
    trimmed = [source.cosines(within, output.span(part), longest) for part in (said[1:], said[:-1]) if part]
    groups = []
    for count, cosine in cosines.items():
        cost = 2 * count * len(said) * (1 - cosine) / (2 - usual[count] - vector @ source.centre)
        saved = SKIP * (count + len(said)) - cost - GROUPING * (count + len(said) - 2)
        # A sentence at the edge of a group must improve the match, or a dropped or repeated one could hide there.
        rivals = [each[count] for each in trimmed] + (
            [cosines[count - 1][1:], cosines[count - 1][:-1]] if count > 1 else []
        )
        worthwhile = np.all([saved > 0, *(cosine > rival + _ROUNDING for rival in rivals)], axis=0)
        groups += [(within[at : at + count], float(saved[at])) for at in np.flatnonzero(worthwhile)]
    return groups


def _is_copy(text: str, source_text: str | None) -> bool:
    """A few words, such as a name, can be their own translation."""
    if not source_text or len(text) < 25:
        return False
    blocks = SequenceMatcher(None, text.casefold(), source_text.casefold(), autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks if block.size > 3) >= COPIED * min(len(text), max(25, len(source_text)))


# With LaBSE, a sentence and its translation seldom have a lower cosine, and unrelated ones seldom a higher.
SAME_MEANING = 0.45
MOST_CUTS = 8
FEWEST_WORDS = 3


@dataclass(frozen=True)
class Splitter:
    """Splits a match that also holds the translation of the sentence beside it, or the end of that.

    The vector of two sentences said as one lies near the first or the longer, so the other would seem untranslated.
    """

    said: Sequence[TimedWord]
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
        """The recogniser ends each window with a full stop. A small letter after one shows the sentence went on."""
        first, earlier = (self.said[each.words.start].text[:1] for each in (match, before))
        return before.words.stop == match.words.start and first.islower() and earlier.isupper()

    def _in_two(self, words: range, first: range, second: range) -> list[Match]:
        """Cut at a comma or a pause, if each part then means what its own sentences do, more than the other's."""
        said, meanings = self.said, np.stack([self._meaning(first), self._meaning(second)])
        begun_s = self.sentences[second.start].start_s
        cuts = [at for at in words[FEWEST_WORDS : 1 - FEWEST_WORDS] if said[at].start_s >= begun_s]
        best, parts = 0.0, []
        for at in sorted(cuts, key=lambda at: -pause_after(said[at - 1], said[at]))[:MOST_CUTS]:
            cosines = (
                self.embed([text_to_match(said[words.start : at]), text_to_match(said[at : words.stop])]) @ meanings.T
            )
            own = cosines.diagonal()
            if own.min() >= SAME_MEANING and (own > cosines[:, ::-1].diagonal()).all() and own.sum() > best:
                best, parts = own.sum(), [Match(first, range(words.start, at)), Match(second, range(at, words.stop))]
        return parts

    def _meaning(self, sentences: range) -> Vectors:
        total: Vectors = self.vectors[sentences.start : sentences.stop].sum(0)
        return total / np.linalg.norm(total)
