"""In a call between two languages, which of them each word was said in, and which direction it belongs to."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from math import copysign, inf

from live_monitor.analysis.links.terms import copied, spelling_of
from live_monitor.analysis.sentences.matching import TimedWord, ends_sentence
from live_monitor.analysis.turns import TURN_PAUSE_S
from live_monitor.languages import units_per_word
from live_monitor.speech.identify import text_scores

# Evidence is in log-likelihood. "Merci beaucoup" gives 10, and "OK" or "No" under 1.
_BY_THE_RECOGNISER, _WEAK = 2, 3
_CHANGE_COST = 3
_FURTHEST_S = 30
# So many words may be the same in both languages.
_A_NAME_OR_OK = 2
_COPIED_RUN = 3


@dataclass(frozen=True)
class Sorted:
    """Words, and for each the source language of its direction."""

    said: Sequence[TimedWord]
    ways: Sequence[str]

    def of(self, way: str) -> list[TimedWord]:
        return [word for word, own in zip(self.said, self.ways, strict=True) if own == way]

    def starts_s(self, way: str) -> list[float]:
        """When each run of its words begins."""
        pairs = enumerate(pairwise([None, *self.ways]))
        return [self.said[at].start_s for at, (before, own) in pairs if before != own == way]

    def speech_of(self, way: str, speech: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
        """Two directions' speech is parted halfway between their words."""
        changes = [at for at in range(1, len(self.said)) if self.ways[at] != self.ways[at - 1]]
        edges_s = [-inf, *((self.said[at - 1].end_s + self.said[at].start_s) / 2 for at in changes), inf]
        found = []
        for start_s, end_s in speech if self.said else ():
            for part in range(bisect_right(edges_s, start_s) - 1, bisect_left(edges_s, end_s)):
                if self.ways[changes[part - 1] if part else 0] == way:
                    found.append((max(start_s, edges_s[part]), min(end_s, edges_s[part + 1])))
        return found


def other_of(language: str, languages: Sequence[str]) -> str:
    return languages[language == languages[0]]


def sorted_text(said: Sequence[TimedWord], languages: Sequence[str]) -> Sorted:
    """Each word by its own language."""
    sentences = _sentences(said)
    return _by_word(said, sentences, _likeliest(said, sentences, _leads(said, sentences, languages), languages))


def sorted_source(source: Sequence[TimedWord], output: Sequence[TimedWord], languages: Sequence[str]) -> Sorted:
    """A sentence that could be in either language, such as "OK", is in the one that it was not answered in.

    If that leaves a short turn in doubt, it is the other speaker's. The recogniser often spells one in the wrong
    language, as "We" for "Oui", and so it is in doubt too if its answer has other words of the same language.
    """
    sentences, answers = _sentences(source), _sentences(output)
    leads, answer_leads = _leads(source, sentences, languages), _leads(output, answers, languages)
    answers_s = [output[each.start].start_s for each in answers]
    plain = (lead for lead, each in zip(leads, sentences, strict=True) if len(each) > _A_NAME_OR_OK)
    have_both_spoken = len({lead > 0 for lead in plain if abs(lead) >= _WEAK}) > 1
    for at, sentence in enumerate(sentences):
        first = bisect_right(answers_s, source[sentence.start].start_s)
        until_s = source[sentence.stop].start_s if sentence.stop < len(source) else inf
        is_reply = at > 0 and _is_short_turn(source, sentence)
        if first < len(answers) and answers_s[first] < until_s and abs(answer_leads[first]) >= _WEAK:
            answer = answers[first]
            if abs(leads[at]) < _WEAK:
                leads[at] -= answer_leads[first]
            elif is_reply and leads[at] * answer_leads[first] > 0 and _is_reworded(source, sentence, output, answer):
                leads[at] = 0
        if is_reply and abs(leads[at]) < _WEAK:
            leads[at] = copysign(_WEAK, -leads[at - 1] if have_both_spoken else leads[at - 1])
    return _by_word(source, sentences, _likeliest(source, sentences, leads, languages))


def sorted_output(source: Sorted, output: Sequence[TimedWord], languages: Sequence[str], *, spoken: bool) -> Sorted:
    """A sentence answers the other language, unless it repeats a turn of its own language that is still unanswered.

    It was then passed through, and if it was `spoken` its words are marked as foreign.
    """
    sentences, starts_s = _sentences(output), [word.start_s for word in source.said]
    leads = _leads(output, sentences, languages)
    begun = [bisect_left(starts_s, output[each.start].start_s) for each in sentences]
    latest = [source.ways[count - 1] if count else None for count in begun]
    short_until = {each.stop for each in _sentences(source.said) if _is_short_turn(source.said, each)}
    for at, way in enumerate(latest):
        is_reply = begun[at] in short_until and _is_short_turn(output, sentences[at])
        if way and (is_reply or abs(leads[at]) < _WEAK):
            leads[at] = _WEAK if way == languages[1] else -_WEAK
    said, ways, answered_s, were_spoken = list(output), [], dict.fromkeys(languages, -inf), set(source.ways)
    for sentence, language, last in zip(
        sentences, _likeliest(output, sentences, leads, languages), latest, strict=True
    ):
        words, way = output[sentence.start : sentence.stop], other_of(language, languages)
        first = bisect_left(starts_s, max(answered_s[language], words[0].start_s - _FURTHEST_S))
        before = range(first, bisect_left(starts_s, words[-1].start_s))
        original = [spelling_of(source.said[at].text) for at in before if source.ways[at] == language]
        is_short = len(words) <= _A_NAME_OR_OK * units_per_word(language)
        run = min(_COPIED_RUN * units_per_word(language), len(words))
        is_copy = copied([spelling_of(word.text) for word in words], original, run).mean() > 0.5
        if (is_copy and (last == language or not is_short)) or were_spoken == {language}:
            way = language
            if spoken and not is_short:
                said[sentence.start : sentence.stop] = [
                    replace(word, foreign=True, language=language) for word in words
                ]
        else:
            answered_s[way] = words[-1].start_s
        ways.append(way)
    return _by_word(said, sentences, ways)


def _by_word(said: Sequence[TimedWord], sentences: Sequence[range], ways: Sequence[str]) -> Sorted:
    return Sorted(said, [way for sentence, way in zip(sentences, ways, strict=True) for _ in sentence])


def _sentences(said: Sequence[TimedWord]) -> list[range]:
    starts = [
        at
        for at, (word, following) in enumerate(pairwise(said), 1)
        if word.language != following.language
        or following.start_s - word.end_s >= TURN_PAUSE_S
        or ends_sentence(word, following)
    ]
    return [range(*edges) for edges in pairwise([0, *starts, len(said)])] if said else []


def _is_short_turn(said: Sequence[TimedWord], sentence: range) -> bool:
    first = sentence.start
    follows_a_pause = not first or said[first].start_s - said[first - 1].end_s >= TURN_PAUSE_S
    return follows_a_pause and len(sentence) <= _A_NAME_OR_OK


def _is_reworded(source: Sequence[TimedWord], turn: range, output: Sequence[TimedWord], answer: range) -> bool:
    is_copy = [spelling_of(source[at].text) for at in turn] == [spelling_of(output[at].text) for at in answer]
    return _is_short_turn(output, answer) and not is_copy


def _leads(said: Sequence[TimedWord], sentences: Sequence[range], languages: Sequence[str]) -> list[float]:
    """How much likelier each is to be in the first language. A word in capitals is a name, unless it is the first."""
    leads = []
    for sentence in sentences:
        first, *rest = (said[at].text for at in sentence)
        text = "".join([first, *(each for each in rest if not each.istitle())])
        heard = {languages[0]: 1, languages[1]: -1}.get(said[sentence.start].language or "", 0)
        leads.append(_lead_of(f" {text.lower().strip()} ", *languages) + _BY_THE_RECOGNISER * heard)
    return leads


@lru_cache(maxsize=4096)
def _lead_of(text: str, first: str, second: str) -> float:
    scores = text_scores(text)
    return scores[first] - scores[second] if first in scores and second in scores else 0


def _likeliest(
    said: Sequence[TimedWord], sentences: Sequence[range], leads: Sequence[float], languages: Sequence[str]
) -> list[str]:
    """Each sentence's language, by Viterbi search. A change costs less the longer the pause, and nothing at a turn."""
    pauses_s = (said[each.start].start_s - said[each.start - 1].end_s for each in sentences[1:])
    costs = [_CHANGE_COST * min(1, max(0, 1 - pause_s / TURN_PAUSE_S)) for pause_s in pauses_s]

    def so_far(leads: Sequence[float], costs: Sequence[float]) -> list[float]:
        steps = zip(leads[:-1], costs, strict=True)
        return list(accumulate(steps, lambda lead, step: min(max(lead + step[0], -step[1]), step[1]), initial=0.0))

    if not sentences:
        return []
    around = zip(so_far(leads, costs), leads, reversed(so_far(leads[::-1], costs[::-1])), strict=True)
    return [languages[sum(each) < 0] for each in around]
