"""The account of a call: which stretches of the source were missed, and which of the output are no translation.

Linked words are delivered. Between them lie gaps, and the same rule settles those of both sides. A gap is answered if
the other side has a gap of its own in that place, which is long enough and, unless both are only a few words, means
much the same. So free wording and a word that was misheard count as delivered, and what was left out does not.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from live_monitor.analysis.links.strays import Strays
from live_monitor.analysis.links.subwords import Encode, unknown_to
from live_monitor.analysis.links.terms import copied, spelling_of
from live_monitor.analysis.sentences.matching import TimedWord, ends_clause, ends_sentence, text_of, text_to_match
from live_monitor.evidence import Added, Stretch, Surplus, WordLink
from live_monitor.models.recognisers import hears_well
from live_monitor.settings import Settings

# Sizes are in words of average length, which keeps a text and its translation about as long in any two languages.
_LETTERS_PER_WORD = 5.7
_SCRIPTS = (("[\u3400-\u9fff]", 3.3), ("[\u3040-\u30ff]", 1.5), ("[\uac00-\ud7af]", 2.3), ("[\u0590-\u06ff]", 1.25))
_FILLER = re.compile("u+h+m*|u+m+|e+h+m*|erm|h*m+|h?euh|ä+h+m*|ö+h+m*|э+м*|嗯|呃")

# Less is an article or a turn of phrase, unless it is a sentence of its own.
_LEAST_GAP, _LEAST_SENTENCE = 3.5, 1.6
# A phrase may be put in this share of its length, and usually takes that one.
_MOST_CONDENSED, _USUALLY = 0.4, 0.8
# A whole passage may not be shorter than this.
_TOO_SHORT, _PASSAGE_LINKS = 0.64, 20
# So much of a phrase that is partly linked is taken on trust, if as much was said for it.
_ON_TRUST = 7.0
# The least likeness of a phrase and its answer. Less will do for two whole gaps in output that is a translation.
_RELATED, _RELATED_GAPS = 0.45, 0.39
_LONGEST_MOVED, _FURTHEST_MOVED = 45, 30
_PAUSE_S = 0.5
_LONGEST_PHRASE = 14
# Phrases are only compared so far from a link.
_REACH = 8
_LATEST_WORDS = 200

_START, _STOP = attrgetter("start"), attrgetter("stop")

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Account:
    links: Sequence[WordLink] = ()
    """Those that are no chance."""
    missed: Sequence[range] = ()
    """Of the source's words. All others were delivered."""
    surplus: Sequence[tuple[range, Literal["repeat", "added"]]] = ()
    """Of the output's words. All others are translation, or strays."""
    strays: Strays = field(default_factory=dict)

    def added(self, said: Sequence[TimedWord], is_the_source_s: Callable[[str | None], bool]) -> list[Added]:
        """All the output that is no translation. A stray is untranslated if its language `is_the_source_s`."""
        kinds: dict[int, Surplus] = {at: kind for words, kind in self.surplus for at in words}
        kinds |= {at: "untranslated" if is_the_source_s(each) else "foreign" for at, each in self.strays.items()}
        found = []
        for (kind, _), run in groupby(enumerate(sorted(kinds)), lambda each: (kinds[each[1]], each[1] - each[0])):
            words = [word for _, word in run]
            found.append(Added(**dict(stretch_of(said, range(words[0], words[-1] + 1))), kind=kind))
        return found


def why_unsure(settings: Settings, source_language: str, *, is_given: bool, is_spoken: bool) -> str | None:
    """What keeps us from telling, in these languages, a word that was missed from one that we could not follow.

    The source's words are recognised unless their text `is_given`, and so are those of output that `is_spoken`.
    """
    languages = {source_language, settings.language}
    if len(languages) > 1 and (unknown := unknown_to(settings.link_model, languages)):
        return f"the word encoder does not know {' or '.join(unknown)}"
    heard = [*[source_language] * (not is_given), *[settings.language] * is_spoken]
    weak = [language for language in heard if not hears_well(settings.asr, language)]
    return f"the recogniser hears {weak[0]} too poorly to tell" if weak else None


def stretch_of(said: Sequence[TimedWord], words: range) -> Stretch:
    part = said[words.start : words.stop]
    times = {"start_s": round(part[0].start_s, 6), "end_s": round(part[-1].end_s, 6)}
    return Stretch(**times, text=text_of(part), words=(words.start, words.stop))


def account_for(
    source: Sequence[TimedWord],
    output: Sequence[TimedWord],
    links: Sequence[WordLink],
    strays: Strays,
    encode: Encode,
) -> Account:
    """The words of a number are judged as one."""
    (spoken, spoken_at), (heard, heard_at) = _whole(source), _whole(output)
    joined = {(bisect_right(spoken_at, link.source) - 1, bisect_right(heard_at, link.word) - 1): link for link in links}
    moved = [WordLink(source=origin, word=word, lag_s=link.lag_s) for (origin, word), link in joined.items()]
    found = _account(
        spoken, heard, moved, {at: strays[word] for at, word in enumerate(heard_at) if word in strays}, encode
    )
    return Account(
        [joined[link.source, link.word] for link in found.links],
        [range(spoken_at[part.start], spoken_at[part.stop]) for part in found.missed],
        [(range(heard_at[part.start], heard_at[part.stop]), kind) for part, kind in found.surplus],
        strays,
    )


def _whole(said: Sequence[TimedWord]) -> tuple[list[TimedWord], list[int]]:
    """Each word joined with those that continue it; and the place of each, and of the end."""
    edges = [*(at for at, word in enumerate(said) if not (at and word.continues)), len(said)]
    return [
        said[a] if b == a + 1 else replace(said[a], text="".join(w.text for w in said[a:b]), end_s=said[b - 1].end_s)
        for a, b in pairwise(edges)
    ], edges


def _account(
    source: Sequence[TimedWord], output: Sequence[TimedWord], links: Sequence[WordLink], strays: Strays, encode: Encode
) -> Account:
    missed, added = _unanswered(source, output, links, strays, encode)
    # Any two texts have a word or two in common.
    lost, odd = _mostly_in(source, missed), _mostly_in(output, added)
    if len(kept := [link for link in links if not (link.source in lost and link.word in odd)]) < len(links):
        missed, added = _unanswered(source, output, kept, strays, encode)
    missed = _joined(sorted([*missed, *_thinned_out(source, output, kept, missed)], key=_START))
    return Account(
        kept, missed, [(gap, "repeat" if _is_said_nearby(output, gap) else "added") for gap in added], strays
    )


def _unanswered(
    source: Sequence[TimedWord],
    output: Sequence[TimedWord],
    links: Sequence[WordLink],
    strays: Strays,
    encode: Encode,
) -> tuple[list[range], list[range]]:
    """Those of the source and of the output. Two that are near each other and alike have only changed places."""
    spoken = _Side(source, {link.source: link.word for link in links}, {}, encode)
    heard = _Side(output, {link.word: link.source for link in links}, strays, encode)
    missed, added = list(spoken.unanswered(heard)), list(heard.unanswered(spoken))
    answered, answers, least = set(), set(), _RELATED_GAPS if links else _RELATED
    for part in missed:
        if (size := spoken.size(part.start, part.stop)) > _LONGEST_MOVED:
            continue
        first, last = spoken.partners_around(part)
        from_word, until_word = first - _FURTHEST_MOVED, min(last + _FURTHEST_MOVED, first + _LATEST_WORDS)
        for other in added[bisect_left(added, from_word, key=_STOP) : bisect_left(added, until_word, key=_START)]:
            fits = _MOST_CONDENSED <= heard.size(other.start, other.stop) / size <= 1 / _MOST_CONDENSED
            if fits and other not in answers and _likeness(spoken.meaning(part), heard.meaning(other)) >= least:
                answered.add(part)
                answers.add(other)
                break
    return [each for each in missed if each not in answered], [each for each in added if each not in answers]


def _thinned_out(
    source: Sequence[TimedWord], output: Sequence[TimedWord], links: Sequence[WordLink], missed: Sequence[range]
) -> Iterator[range]:
    """A word here and a word there add up. Where a passage came out far too short, its longest unlinked words went."""
    linked, lost = {link.source for link in links}, {at for part in missed for at in part}
    count = max(1, len(links) // _PASSAGE_LINKS)
    cuts = [len(links) * at // count for at in range(1, count)]
    in_order = sorted(link.source for link in links)
    edges = [(0, 0), *((in_order[at], links[at].word) for at in cuts), (len(source), len(output))]
    for (first, origin), (stop, end) in pairwise(edges if links else []):
        sizes = {at: _size(source[at].text) for at in range(first, stop) if at not in lost}
        spoken, heard = sum(sizes.values()), sum(_size(word.text) for word in output[origin:end])
        lacking = spoken - heard / _USUALLY if heard < _TOO_SHORT * spoken and spoken >= _LONGEST_PHRASE else 0
        for at in sorted(sizes.keys() - linked, key=lambda at: (-sizes[at], at)):
            if lacking > sizes[at] / 2:
                lacking -= sizes[at]
                yield range(at, at + 1)


def _mostly_in(said: Sequence[TimedWord], parts: Sequence[range]) -> set[int]:
    """The words of the sentences that lie mostly in these parts."""
    inside = {at for part in parts for at in part}
    ends = [at for at, pair in enumerate(pairwise(said), 1) if ends_sentence(*pair)]
    sentences = (range(*edges) for edges in pairwise([0, *ends, len(said)]))
    short = (each for each in sentences if len(each) < _LATEST_WORDS / 2)  # captions may have no punctuation
    return {at for each in short if 2 * len(inside.intersection(each)) > len(each) for at in each}


class _Side:
    def __init__(self, said: Sequence[TimedWord], partners: Mapping[int, int], strays: Strays, encode: Encode) -> None:
        self.said, self._partners, self._encode = said, partners, encode
        self._linked = sorted(partners)
        self.free = [at not in partners and at not in strays for at in range(len(said))]
        sizes = [_size(word.text) * free for word, free in zip(said, self.free, strict=True)]
        self._sizes_until = np.cumsum([0, *sizes])

    def size(self, start: int, stop: int) -> float:
        """Of the words there that have no link."""
        return float(self._sizes_until[max(start, stop)] - self._sizes_until[start])

    def partners_around(self, gap: range) -> tuple[int, int]:
        """The other side's words that are linked to those around a gap, the earlier first."""
        at = bisect_left(self._linked, gap.start)
        found = [self._partners[each] for each in self._linked[max(0, at - 1) : at + 1]]
        return min(found, default=0), max(found, default=_LATEST_WORDS)

    def gap_from(self, word: int, step: int) -> range:
        """The words with no link that follow this one, or with a `step` of -1 those that lead up to it."""
        end = word + step
        while 0 <= end < len(self.said) and end not in self._partners and abs(end - word) <= _LATEST_WORDS:
            end += step
        return range(word + 1, end) if step > 0 else range(end + 1, word)

    def unanswered(self, other: "_Side") -> Iterator[range]:
        own = [-1, *self._linked, len(self.said)]
        theirs = [-1, *(self._partners[at] for at in self._linked), len(other.said)]
        for at, (before, after) in enumerate(pairwise(own)):
            if (size := self.size(before + 1, after)) < _LEAST_SENTENCE:
                continue
            gaps = list(dict.fromkeys([other.gap_from(theirs[at], 1), other.gap_from(theirs[at + 1], -1)]))
            room = sum(other.size(gap.start, gap.stop) for gap in gaps)
            # Words change places, so what answers this gap may lie a link or two further on.
            near = slice(max(0, at - 2), at + 4)
            spare = other.size(min(theirs[near]) + 1, max(theirs[near])) - self.size(own[near][0] + 1, own[near][-1])
            room = max(room, min(spare + size, room + _LEAST_GAP))
            phrases = self.phrases(range(before + 1, after))
            for part in _joined(self._left_over(phrases, room, other, gaps)):
                is_sentence = self._parts(part.start, whole=True) and self._parts(part.stop, whole=True)
                if self.size(part.start, part.stop) >= (_LEAST_SENTENCE if is_sentence else _LEAST_GAP):
                    yield part

    def _left_over(self, phrases: list[range], room: float, other: "_Side", gaps: list[range]) -> list[range]:
        """The likeliest phrases are answered first, for as long as there is `room`."""
        if not phrases:
            return []
        first, last = phrases[0], phrases[-1]
        heads = [first] if first.start - 1 in self._partners and not self._parts(first.start) else []
        tails = [last] if last.stop in self._partners and not self._parts(last.stop) else []
        size = self.size(first.start, last.stop)
        if size <= _ON_TRUST and room >= _MOST_CONDENSED * size and (heads or tails):
            return []
        theirs = other.meanings(gaps) if room >= 1 else []
        alike = dict.fromkeys(phrases, 0.0)
        for phrase in _near_the_ends(phrases) if theirs else ():
            alike[phrase] = max(_likeness(self.meaning(phrase), each) for each in theirs)
        for phrase in (*heads, *tails):
            if self.size(phrase.start, phrase.stop) <= _ON_TRUST:
                alike[phrase] = max(alike[phrase], _RELATED)
        left = []
        for phrase in sorted(phrases, key=lambda each: -alike[each]):
            size = self.size(phrase.start, phrase.stop)
            if alike[phrase] >= _RELATED and room >= _MOST_CONDENSED * size:
                room -= _USUALLY * size
            else:
                left.append(phrase)
        # What room remains goes to the words next to a link.
        for phrase in left if room < _LEAST_GAP else ():
            rest = phrase
            while len(rest) > 1 and room > 0 and phrase in (*heads, *tails):
                taken, rest = (rest[:1], rest[1:]) if phrase in heads else (rest[-1:], rest[:-1])
                room -= self.size(taken.start, taken.stop) / _USUALLY
            left[left.index(phrase)] = rest
        return sorted(left, key=lambda phrase: phrase.start)

    def phrases(self, gap: range) -> list[range]:
        found: list[range] = []
        for at in gap:
            if not self.free[at]:
                continue
            goes_on = bool(found) and found[-1].stop == at and not self._parts(at)
            start = found.pop().start if goes_on and self.size(found[-1].start, at) < _LONGEST_PHRASE else at
            found.append(range(start, at + 1))
        return found

    def meaning(self, phrase: range) -> Vectors:
        return _meaning(text_to_match(self.said[phrase.start : phrase.stop]), self._encode)

    def meanings(self, gaps: Sequence[range]) -> list[Vectors]:
        """Of each phrase of these gaps, and of each two in a row."""
        alone = [self.meaning(phrase) for gap in gaps for phrase in _near_the_ends(self.phrases(gap))]
        return [*alone, *map(np.concatenate, pairwise(alone))]

    def _parts(self, at: int, *, whole: bool = False) -> bool:
        """Whether a phrase begins at this word, or a `whole` sentence."""
        if at in (0, len(self.said)):
            return True
        before, word = self.said[at - 1], self.said[at]
        is_break = ends_clause(before) or word.start_s - before.end_s >= _PAUSE_S
        return ends_sentence(before, word) or (is_break and not whole)


def _likeness(one: Vectors, other: Vectors) -> float:
    """The mean cosine of each subword with its best match, as in BERTScore (Zhang et al. 2020)."""
    cosines = one @ other.T
    return float(cosines.max(axis=1).mean() + cosines.max(axis=0).mean()) / 2 if cosines.size else 0


@lru_cache(maxsize=256)
def _meaning(text: str, encode: Encode) -> Vectors:
    """The text is encoded alone, since a word's vector also holds the meaning of its context."""
    subwords = encode(text.lower() if text.isupper() else text)
    vectors = subwords.vectors[[any(map(str.isalnum, text[start:end])) for start, end in subwords.spans]]
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))


@lru_cache(maxsize=4096)
def is_filler(written: str) -> bool:
    return _FILLER.fullmatch(spelling_of(written)) is not None


@lru_cache(maxsize=4096)
def _size(written: str) -> float:
    if _FILLER.fullmatch(letters := spelling_of(written)):
        return 0
    more = sum((weight - 1) * len(re.findall(script, letters)) for script, weight in _SCRIPTS)
    return (len(letters) + more + written.endswith(" ")) / _LETTERS_PER_WORD


def _near_the_ends(phrases: list[range]) -> list[range]:
    return phrases if len(phrases) <= 2 * _REACH else phrases[:_REACH] + phrases[-_REACH:]


def _joined(parts: Sequence[range]) -> list[range]:
    joined: list[range] = []
    for part in parts:
        joined.append(range(joined.pop().start, part.stop) if joined and joined[-1].stop == part.start else part)
    return joined


def _is_said_nearby(said: Sequence[TimedWord], part: range) -> bool:
    """Which of two sayings is linked is chance, so those after it count too, as does a loop within it."""
    before, after = said[max(0, part.start - _LATEST_WORDS) : part.start], said[part.stop : part.stop + _LATEST_WORDS]
    own, nearby = (
        [spelling_of(word.text) for word in each] for each in (said[part.start : part.stop], [*before, *after])
    )
    half = len(own) // 2
    is_copy = copied(own, nearby, min(3, len(own))).mean() > 0.6
    return bool(is_copy or (half >= 3 and copied(own[half:], own[:half], 3).mean() > 0.6))
