"""The turns of a source, and the words of output that answer each.

Links say which turn most words answer. The words between two turns' links are parted where the output pauses longest.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from live_monitor.analysis.account import is_filler, stretch_of
from live_monitor.analysis.sentences.matching import TimedWord, ends_clause, ends_sentence, pause_after
from live_monitor.evidence import Stretch, Turn, WordLink
from live_monitor.metrics.statistics import longest_rise

TURN_PAUSE_S = 1.5
"""Speakers seldom stop for so long between their own sentences."""
_PHRASE_PAUSE_S = 0.5
# No system answers a word before it has been said.
_SOONEST_S = 0.1
# Once a pause is this long, a longer one is no likelier to part two answers.
_AMPLE_PAUSE_S = 4.0

_Way = tuple[float, dict[int, int]]
"""To answer turns that have no link: the sum of the pauses before their answers, and where each of those begins."""
_Ways = dict[int, _Way]
"""By where the latest answer begins."""


def turns_in(source: Sequence[TimedWord], others_s: Sequence[float] = ()) -> list[range]:
    """The words of each. `others_s` are when someone else began a turn, which ends this speaker's however short."""
    starts = [
        at
        for at, (word, following) in enumerate(pairwise(source), 1)
        if following.start_s - word.end_s >= TURN_PAUSE_S
        or bisect_right(others_s, word.start_s) != bisect_right(others_s, following.start_s)
    ]
    found = (range(*edges) for edges in pairwise([0, *starts, len(source)]))
    return [turn for turn in found if not all(is_filler(source[at].text) for at in turn)]


def answered(
    turns: Sequence[range],
    source: Sequence[TimedWord],
    output: Sequence[TimedWord],
    links: Sequence[WordLink],
    missed: Sequence[Stretch],
    added: Sequence[Stretch],
) -> list[Turn]:
    """A turn that was mostly missed has no answer, so that a word or two of it cannot pass for a quick one."""
    lost = {at for each in missed for at in range(*each.words)}
    owed = [turn for turn in turns if 2 * sum(at in lost for at in turn) <= len(turn)]
    turn_of = {at: index for index, turn in enumerate(owed) for at in turn}
    pairs = [(link.word, turn_of[link.source]) for link in links if link.source in turn_of]
    anchors = [pairs[at] for at in longest_rise([turn for _, turn in pairs], strictly=False)]
    surplus = {at for each in added for at in range(*each.words)}
    scraps = {link.word for link in links if link.source not in turn_of}
    surplus.update(*(each for each in _phrases(output, range(len(output))) if not scraps.isdisjoint(each)))
    firsts = _firsts([source[turn.start].start_s for turn in owed], output, anchors, surplus)
    linked = {link.word: link.source for link in links}
    answers = {
        turn: _trimmed(turn, source, range(*edges), output, linked, surplus)
        for turn, edges in zip(owed, pairwise([*firsts, len(output)]), strict=True)
    }
    return [_timed(turn, source, answers.get(turn, range(0)), output) for turn in turns]


def _firsts(
    starts_s: Sequence[float], output: Sequence[TimedWord], anchors: Sequence[tuple[int, int]], surplus: Collection[int]
) -> list[int]:
    """For each turn, the word of output at which its answer begins. One with no answer has that of the next."""
    firsts: list[int] = []
    for (before, earlier), (after, later) in pairwise([(-1, -1), *anchors, (len(output), len(starts_s))]):
        if later == earlier:
            continue
        places = range(before + 1, after + 1)
        breaks = [at for at in places if at < len(output) and _is_break(output, at)]
        unlinked_s, own_s = starts_s[earlier + 1 : later], starts_s[later] if later < len(starts_s) else None
        ways: _Ways = {before: (0, {})}
        for turn, start_s in enumerate(unlinked_s):
            open_to = (at for at in breaks if at not in surplus and output[at].start_s >= start_s + _SOONEST_S)
            for at in sorted(open_to, reverse=True):
                total, cuts = _best(ways, at)
                if (total := total + _parting(output, at)) >= ways.get(at, (0, {}))[0]:
                    ways[at] = total, cuts | {turn: at}
        first = after
        if own_s is not None:
            possible = [at for at in places if output[at].start_s >= own_s + _SOONEST_S] or [after]
            first = max(possible, key=lambda at: _before(ways, output, at)[0] + _parting(output, at))
        cuts, own = _before(ways, output, first)[1], [first]
        for turn in reversed(range(len(unlinked_s))):
            own.append(cuts.get(turn, own[-1]))
        firsts += reversed(own)
    return firsts[: len(starts_s)]


def _best(ways: _Ways, until: int) -> _Way:
    return max((way for at, way in ways.items() if at < until), key=lambda way: way[0])


def _before(ways: _Ways, output: Sequence[TimedWord], first: int) -> _Way:
    """An answer ends only at a break, or a turn that was passed over would take the opening words of the next."""
    return _best(ways, first) if first == len(output) or _is_break(output, first) else (0, {})


def _parting(output: Sequence[TimedWord], at: int) -> float:
    """How likely an answer is to begin at this word, as seconds of pause."""
    if not at:
        return _AMPLE_PAUSE_S + 1
    pair = output[at - 1], output[at]
    return min(max(0, pause_after(*pair)), _AMPLE_PAUSE_S) + _PHRASE_PAUSE_S * ends_sentence(*pair)


def _is_break(said: Sequence[TimedWord], at: int) -> bool:
    return not at or ends_sentence(said[at - 1], said[at]) or said[at].start_s - said[at - 1].end_s >= _PHRASE_PAUSE_S


def _phrases(said: Sequence[TimedWord], words: range) -> Iterator[range]:
    starts = [at for at in words if at == words.start or _is_break(said, at)]
    return (range(*edges) for edges in pairwise([*starts, words.stop]))


def _trimmed(
    turn: range,
    source: Sequence[TimedWord],
    words: range,
    output: Sequence[TimedWord],
    linked: dict[int, int],
    surplus: Collection[int],
) -> range:
    """Less the phrases at each end that translate nothing, such as "Um" or "One moment"."""
    origins = {at: linked[at] for at in words if linked.get(at, -1) in turn}
    phrases = [
        phrase
        for phrase in _phrases(output, words)
        if any(at in origins for at in phrase)
        or 2 * sum(at in surplus or is_filler(output[at].text) for at in phrase) <= len(phrase)
    ]
    # A sentence before the first link is an answer only if the turn too has a clause before its own.
    opening = pairwise(source[turn.start : min(origins.values(), default=turn.start) + 1])
    if origins and not any(ends_clause(word) or ends_sentence(word, following) for word, following in opening):
        stops = [each.stop for each in phrases if each.stop <= min(origins)]
        from_word = max((stop for stop in stops if ends_sentence(output[stop - 1], output[stop])), default=0)
        phrases = [each for each in phrases if each.start >= from_word]
    return range(phrases[0].start, phrases[-1].stop) if phrases else range(0)


def _timed(turn: range, source: Sequence[TimedWord], answer: range, output: Sequence[TimedWord]) -> Turn:
    stretch = stretch_of(source, turn)
    if not answer:
        return Turn(**dict(stretch))
    return Turn(
        **dict(stretch),
        answer=(answer.start, answer.stop),
        turn_gap_s=round(output[answer.start].start_s - stretch.end_s, 6),
        turn_end_s=round(output[answer[-1]].end_s - stretch.end_s, 6),
    )
