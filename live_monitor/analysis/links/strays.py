"""Find the words of output that are not in the target language. They translate nothing, however well they match."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from math import inf

from live_monitor.analysis.links.terms import copied, spelling_of
from live_monitor.analysis.sentences.matching import TimedWord, cut
from live_monitor.languages import sound_alike, units_per_word, written_alike
from live_monitor.speech import identify

Strays = dict[int, str | None]
"""By their places in the output, the language of each. That of speech is the recogniser's to say, and None here."""

# Words in a row that are spelt as in the source were not translated, if so many of them are no names. Inside a
# sentence it takes more, since they may be a quotation.
_IN_A_SENTENCE, _IN_A_RUN = 3, 6
_PART_WORDS = 12


def strays_in(
    output: Sequence[TimedWord], source: Sequence[TimedWord], source_language: str, language: str, *, written: bool
) -> Strays:
    """The recogniser has marked speech as `foreign`, and what is `written` is read."""
    found: Strays = {at: None for at, word in enumerate(output) if word.foreign}
    sentences, scale = cut(output, language), units_per_word(language)
    are_close = sound_alike(source_language, language)
    for part in (each for sentence in sentences if written for each in _parts(sentence, _PART_WORDS * scale)):
        texts = [word.text for word in output[part.start : part.stop]]
        if other := identify.other_language(texts, language, written_alike):
            is_the_source_s = sound_alike(other, source_language) and not are_close
            found |= dict.fromkeys(part, source_language if is_the_source_s else other)
    if are_close:
        return found
    heard, spoken = ([spelling_of(word.text) for word in side] for side in (output, source))
    flags, edges = copied(heard, spoken, _IN_A_SENTENCE * scale), {0, *(sentence.stop for sentence in sentences)}
    ordinary = {spelling for spelling, word in zip(spoken, source, strict=True) if identify.is_ordinary(word.text)}
    for is_copy, places in groupby(range(len(output)), flags.__getitem__):
        run = list(places)
        least = _IN_A_SENTENCE if {run[0], run[-1] + 1} <= edges else _IN_A_RUN
        if is_copy and sum(heard[at] in ordinary for at in run) >= least * scale:
            # The speaker may have used the target language.
            scores = identify.text_scores("".join(output[at].text for at in run).lower())
            if scores.get(language, -inf) <= scores.get(source_language, inf):
                found |= dict.fromkeys(run, source_language)
    return found


def _parts(sentence: range, size: int) -> list[range]:
    """A long one is parted. Without punctuation, two languages may share what seems a sentence."""
    count = max(1, len(sentence) // size)
    edges = [sentence.start + len(sentence) * at // count for at in range(count + 1)]
    return [range(*each) for each in pairwise(edges)]
