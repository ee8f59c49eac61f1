"""The segale segmenter: the cheapest monotonic match of groups of sentences, by meaning (after Wang et al. 2025).

Matching p source sentences to q of the output costs 2pq(1 - cos) / (z_x + z_y), where z is a span's mean cosine
distance from the sentences of the other side. A span's vector is the mean of its sentences', weighted by length.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

import numpy as np

from live_monitor.corpora.entries import Sentence
from live_monitor.sentences.cutting import cut
from live_monitor.sentences.embedding import Embed, Vectors
from live_monitor.sentences.match import FURTHEST_BEHIND, Match, Said, text_of
from live_monitor.sentences.splitting import Splitter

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
    said: Sequence[Said], sentences: Sequence[Sentence], language: str, embed: Embed, copies_count: bool
) -> list[Match]:
    """Each source sentence is known by its own text, or failing that by its reference."""
    parts = cut(said, language)
    if not parts or not sentences:
        return []
    texts = [text_of(said[part.start : part.stop]) for part in parts]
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


def _not_early(matches: list[Match], said: Sequence[Said], starts_s: Sequence[float]) -> list[Match]:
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
