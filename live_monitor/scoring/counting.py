"""Count the words of speech as they were spoken, however the recogniser or the reference spells them.

LAAL spreads the words evenly over the source, so one more or less outweighs all error of timing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from live_monitor.analysis.links.terms import spelling_of
from live_monitor.analysis.observations import Observations, Track
from live_monitor.analysis.respelling import parted, respelt, shared_out
from live_monitor.evidence import Word
from live_monitor.languages import UNSPACED, units
from live_monitor.metrics.number_forms import Form, as_in, as_said, forms_in, spoken_length
from live_monitor.numerals import Reading, split

_LONGEST_COMPOUND = 3
Change = tuple[range, Reading, Form | None]
"""Written words, the spoken ones that they stand for, and the number if they are one."""


def reference_length(observed: Observations, reference: str, *, of_text: bool = False) -> int:
    """As the output that it is set against is counted. Text, and speech under a paper's settings, count as written."""
    language = observed.settings.language
    if of_text or observed.text_only or observed.settings.protocol:
        return len(units(reference, language))
    return spoken_length(reference, language)


def as_spoken(observed: Observations) -> Observations:
    """Numbers are spelt out, and compounds are parted as the reference parts them. The text stays as it was."""
    settings, source, captions = observed.settings, observed.source, observed.captions
    if settings.protocol:
        return observed
    return replace(
        observed,
        source=_counted(source, source.language or "", "", by_end=False),
        heard=_counted(observed.heard, settings.language, observed.reference or "", by_end=settings.anchor == "end"),
        captions=replace(captions, said=respelt(captions.said, settings.language, recount=False)),
    )


def _counted(track: Track, language: str, reference: str, *, by_end: bool) -> Track:
    texts = [each.text for each in track.said]
    changes: list[Change] = [
        (form.words, as_said(same, language) if same else form.spoken, form)
        for form, same in as_in(forms_in(texts, language), reference, language)
    ]
    taken = {at for written, _, _ in changes for at in written}
    changes += [change for change in _compounds(texts, reference, language) if taken.isdisjoint(change[0])]
    words, said, arrivals_s = list(track.words), list(track.said), list(track.arrivals_s)
    for written, spoken, form in sorted(changes, key=lambda change: -change[0].start):
        at = slice(written.start, written.stop)
        spans_s, shown = shared_out(said[at], spoken), _shown(form, spoken, language) if form else spoken
        words[at] = [
            Word(text=text, start_s=round(start_s, 6), end_s=round(end_s, 6), arrived_s=words[written.start].arrived_s)
            for text, (start_s, end_s) in zip(shown, spans_s, strict=True)
        ]
        said[at] = parted(said[at], spans_s, form)
        arrivals_s[at] = (arrivals_s[at][-1:] if by_end else arrivals_s[at][:1]) * len(spoken)
    return replace(track, words=words, said=said, arrivals_s=arrivals_s)


def _shown(form: Form, spoken: Reading, language: str) -> list[str]:
    """The recogniser's own words if they are as many, with what was written against them."""
    own = split(form.written, language)
    texts = list(own if form.in_words and len(own) == len(spoken) else spoken)
    if language not in UNSPACED:
        texts[0] = form.before.strip() + texts[0]
        texts[-1] += form.after.split(" ")[0].strip()
    return texts


def _compounds(texts: Sequence[str], reference: str, language: str) -> Iterator[Change]:
    """Where the letters are the reference's and only the spaces differ, as in "blue jay" and "bluejay"."""
    if language in UNSPACED or not reference:
        return
    wanted = units(reference, language)
    partings: dict[str, list[Reading]] = {}
    for length in range(1, _LONGEST_COMPOUND + 1):
        for at in range(len(wanted) - length + 1):
            partings.setdefault(spelling_of(wanted[at : at + length]), []).append(tuple(wanted[at : at + length]))
    at = 0
    while at < len(texts):
        for length in range(1, min(_LONGEST_COMPOUND, len(texts) - at) + 1):
            found = partings.get(spelling_of(texts[at : at + length]), [])
            if found and all(len(each) != length for each in found) and 1 in (length, len(found[0])):
                yield range(at, at + length), found[0], None
                at += length - 1
                break
        at += 1
