"""Respell the numbers of timed words, so that nothing depends on whether they came as digits or as words.

A number's first word holds all of its text, and its other words only take up its time.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.languages import written_units
from live_monitor.metrics.number_forms import Form, as_in, forms_in

_PUNCTUATION = re.compile(r"[\s.,;:!?…。，、！？]*$")
# No number is spread over so many words, and the words before them are seldom revised.
_OPEN_WORDS = 60


def respelt(said: Sequence[TimedWord], language: str, *, recount: bool = True) -> list[TimedWord]:
    """Each number in its canonical form. Unless it is to `recount`, the words keep their places and their times."""
    words = list(said)
    for form in reversed(forms_in([word.text for word in said], language)):
        at = slice(form.words.start, form.words.stop)
        spans_s = shared_out(said[at], form.spoken) if recount else [(word.start_s, word.end_s) for word in said[at]]
        words[at] = parted(said[at], spans_s, form)
    return words


def shared_out(said: Sequence[TimedWord], texts: Sequence[str]) -> list[tuple[float, float]]:
    """Each text has a share of the time by its letters, and a little more, since even a short word takes time."""
    start_s, end_s = said[0].start_s, said[-1].end_s
    totals = list(accumulate((len(text) + 2 for text in texts), initial=0))
    inner_s = (round(start_s + (end_s - start_s) * total / totals[-1], 6) for total in totals[1:-1])
    return list(pairwise([start_s, *inner_s, end_s]))


def parted(said: Sequence[TimedWord], spans_s: Sequence[tuple[float, float]], form: Form | None) -> list[TimedWord]:
    """The first part has the letters, and the last the punctuation that follows them."""
    written = "".join(word.text for word in said)
    text = form.before + form.canonical + form.after if form else written
    after = _PUNCTUATION.search(form.after if form else written)
    assert after
    parts = [["", ""] for _ in spans_s]
    parts[0] = [each[: len(each) - len(after[0])] for each in (text, written)]
    parts[-1] = [each + after[0] for each in parts[-1]]
    return [
        replace(said[0], text=text, start_s=start_s, end_s=end_s, written=written, continues=at > 0)
        for at, ((text, written), (start_s, end_s)) in enumerate(zip(parts, spans_s, strict=True))
    ]


def timed_as_in(said: Sequence[TimedWord], transcript: str, language: str) -> list[tuple[str, float, float]]:
    """Each word with its times, and each number as this transcript of the same speech writes it."""
    words = [(word.text, word.start_s, word.end_s) for word in said]
    for form, same in reversed(list(as_in(forms_in([word.text for word in said], language), transcript, language))):
        at = slice(form.words.start, form.words.stop)
        texts = written_units(form.before + (same.written if same else form.canonical) + form.after, language)
        words[at] = [(text, *span_s) for text, span_s in zip(texts, shared_out(said[at], texts), strict=True)]
    return words


class Respelling:
    """Respells the words of a call that goes on. Only the latest are gone over, unless earlier ones have changed."""

    def __init__(self, language: str, *, recount: bool = True) -> None:
        self._language, self._recount = language, recount
        self._said: list[TimedWord] = []
        self._settled: list[TimedWord] = []

    def of(self, said: Sequence[TimedWord]) -> list[TimedWord]:
        if list(said[: len(self._said)]) != self._said:
            self._said, self._settled = [], []
        latest = said[len(self._said) :]
        if (stop := len(latest) - _OPEN_WORDS) > _OPEN_WORDS:
            held = {at for form in forms_in([word.text for word in latest], self._language) for at in form.words}
            # A number is read with the words beside it.
            edge = max((at for at in range(stop) if held.isdisjoint(range(at - 2, at + 2))), default=0)
            self._said += latest[:edge]
            self._settled += respelt(latest[:edge], self._language, recount=self._recount)
            latest = latest[edge:]
        return self._settled + respelt(latest, self._language, recount=self._recount)
