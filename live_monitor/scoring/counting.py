"""Count the words of speech as they were spoken, however the recogniser or the reference spells them.

LAAL spreads the words evenly over the source, so one more or less outweighs all error of timing.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from live_monitor import numerals
from live_monitor.analysis.links.terms import spelling_of
from live_monitor.analysis.observations import Observations
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.evidence import Word
from live_monitor.languages import UNSPACED, units, written_units
from live_monitor.numerals import Reading

_LONGEST_COMPOUND = 3
Change = tuple[range, Reading]
"""Written words, and the spoken ones that they stand for."""


def reference_length(observed: Observations, reference: str, *, of_text: bool = False) -> int:
    """As the output that it is set against is counted. Text, and speech under a paper's settings, count as written."""
    language = observed.settings.language
    count = len(units(reference, language))
    if of_text or observed.text_only or observed.settings.protocol:
        return count
    changes = _numbers(written_units(reference, language), "", language)
    return count + sum(len(spoken) - len(written) for written, spoken in changes)


def as_spoken(observed: Observations) -> Observations:
    """Numbers are spelt out, and compounds are parted as the reference parts them. The text stays as it was."""
    if observed.settings.protocol or not observed.heard.words:
        return observed
    texts, reference, language = (
        [each.text for each in observed.heard.said],
        observed.reference or "",
        observed.settings.language,
    )
    changes = list(_numbers(texts, reference, language))
    taken = {at for written, _ in changes for at in written}
    changes += [change for change in _compounds(texts, reference, language) if taken.isdisjoint(change[0])]
    words, said, arrivals_s = list(observed.heard.words), list(observed.heard.said), list(observed.heard.arrivals_s)
    for written, spoken in sorted(changes, key=lambda change: -change[0].start):
        at = slice(written.start, written.stop)
        words[at] = parts = _parted(words[at], spoken)
        said[at] = _timed(said[at], parts)
        arrivals_s[at] = [arrivals_s[at][-1 if observed.settings.anchor == "end" else 0]] * len(parts)
    return replace(observed, heard=replace(observed.heard, words=words, said=said, arrivals_s=arrivals_s))


def _numbers(texts: Sequence[str], reference: str, language: str) -> Iterator[Change]:
    ends, done = list(accumulate(map(len, texts))), 0
    for number in numerals.NUMBER.finditer("".join(texts)):
        first, last = bisect_right(ends, number.start()), bisect_right(ends, number.end() - 1)
        if first >= done and (ways := numerals.readings(number, language)):
            in_words = number[0] not in reference and numerals.find(ways, reference, language)
            yield range(first, done := last + 1), numerals.split(in_words[0], language) if in_words else ways[0]
    for at, text in enumerate(texts):
        parts = re.findall(r"\w+", text) if "-" in text and language not in UNSPACED else []
        if len(parts) > 1 and numerals.number_words(language).issuperset(part.casefold() for part in parts):
            yield range(at, at + 1), tuple(parts)


def _compounds(texts: Sequence[str], reference: str, language: str) -> Iterator[Change]:
    """Where the letters are the reference's and only the spaces differ, as in "blue jay" and "bluejay"."""
    if language in UNSPACED:
        return
    wanted = [
        part
        for word in units(reference, language)
        for part in next((spoken for _, spoken in _numbers([word], "", language) if not re.search(r"\d", word)), [word])
    ]
    partings: dict[str, list[Reading]] = {}
    for length in range(1, _LONGEST_COMPOUND + 1):
        for at in range(len(wanted) - length + 1):
            partings.setdefault(spelling_of(wanted[at : at + length]), []).append(tuple(wanted[at : at + length]))
    at = 0
    while at < len(texts):
        for length in range(1, min(_LONGEST_COMPOUND, len(texts) - at) + 1):
            found = partings.get(spelling_of(texts[at : at + length]), [])
            if found and all(len(each) != length for each in found) and 1 in (length, len(found[0])):
                yield range(at, at + length), found[0]
                at += length - 1
                break
        at += 1


def _parted(words: Sequence[Word], spoken: Reading) -> list[Word]:
    """Each part has a share of the time by its letters, and a little more, since even a short word takes time."""
    start_s, end_s = words[0].start_s, words[-1].end_s
    totals = list(accumulate((len(text) + 2 for text in spoken), initial=0))
    edges_s = (round(start_s + (end_s - start_s) * total / totals[-1], 6) for total in totals)
    return [
        Word(text=text, start_s=start_s, end_s=end_s, arrived_s=words[0].arrived_s)
        for text, (start_s, end_s) in zip(spoken, pairwise(edges_s), strict=True)
    ]


def _timed(said: Sequence[TimedWord], parts: Sequence[Word]) -> list[TimedWord]:
    """The first part has the letters as they were written, and the last the punctuation that follows them."""
    text = "".join(each.text for each in said)
    letters = re.sub(r"[\s.,;:!?…。，、！？]+$", "", text)
    texts = [letters, *[""] * (len(parts) - 1)]
    texts[-1] += text[len(letters) :]
    return [TimedWord(each, part.start_s, part.end_s, said[0].foreign) for each, part in zip(texts, parts, strict=True)]
