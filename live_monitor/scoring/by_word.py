"""An item's output linked to its source's words: word lag, and where the time went."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from live_monitor.analysis.links.linking import NO_SOURCE_WORDS, link_words
from live_monitor.analysis.links.subwords import encoder_for, unknown_to
from live_monitor.analysis.observations import Interval, Observations
from live_monitor.catalogue import needing, pooled_over
from live_monitor.errors import ModelError
from live_monitor.findings import Finding, warning
from live_monitor.inputs.item import NO_SOURCE
from live_monitor.languages import units_per_word
from live_monitor.metrics.aggregation import Figures, combined, word_points
from live_monitor.metrics.statistics import LEAST_DRIFT_LINKS, LEAST_DRIFT_SPAN_S, word_lag_drift
from live_monitor.result import Word, WordLink
from live_monitor.settings import LABSE
from live_monitor.wording import NEVER_HEARD, NO_SOURCE_SPEECH, NO_SPEECH, NO_TEXT, NOTHING_SENT, TAIL_CUT

LAGS = ("word_lag_s", "word_lag_p90_s")
NAMES = needing("links")
TURNED_OFF = "word lag was turned off"
# A source word counts as reached if it is within so many words of a linked one: articles and the like have no link.
REACH_WORDS = 8
# With less of the source linked or reached, the links say little of the system's lag, and may be chance.
LEAST_LINKED, LEAST_REACHED = 0.1, 0.25
NOTABLY_FEW_LINKED, NOTABLY_FEW_REACHED = 0.3, 0.75

# With LaBSE too, against links marked by people: see bench/links.py.
_LINKS_POORLY = "ja"


@dataclass(frozen=True)
class WordLinks:
    source_words: list[Word] = field(default_factory=list)
    links: list[WordLink] = field(default_factory=list)
    reason: str | None = None
    """Why there are no links."""
    failure: str | None = None
    """Why a model could not be used."""
    longer_lag_s: float | None = None


def link(observed: Observations) -> WordLinks:
    source, settings = observed.source, observed.settings
    if not settings.word_lag:
        return WordLinks(reason=TURNED_OFF)
    if observed.source_kind == "untimed" and not observed.words_read:
        return WordLinks(reason=NEVER_HEARD)
    if observed.folder is None or NO_SOURCE in observed.notes:
        return WordLinks(reason="the times of the source's words are not known without a recording of it")
    if observed.cut_short and not observed.source_sent_s and not observed.output.said:
        return WordLinks(reason=NOTHING_SENT)
    if observed.link_failure:
        return _failed(observed.link_failure)
    if not (source.said and source.language):
        return WordLinks(reason=NO_SOURCE_WORDS)
    words = source.words
    if not (said := observed.output.said):
        return WordLinks(words, reason=NO_SPEECH)
    try:
        how = source.language, settings.language, encoder_for(settings)
    except ModelError as error:
        return _failed(str(error))
    found = link_words(source.said, said, *how)
    if not found.links:
        return WordLinks(words, reason=found.reason)
    linked, reached = _shares(found.links, len(words), source.language)
    if linked < LEAST_LINKED or reached < LEAST_REACHED:
        return WordLinks(words, reason=f"only {linked:.0%} of the source's words were linked, too few for a lag")
    captions = [] if observed.text_only else link_words(source.said, observed.captions.said, *how).links
    captions_s = {each.source: observed.captions.said[each.word].start_s for each in captions}
    links = [_with_parts(each, observed, captions_s.get(each.source)) for each in found.links]
    return WordLinks(words, links, longer_lag_s=found.longer_lag_s)


def _shares(links: Sequence[WordLink], words: int, language: str) -> tuple[float, float]:
    """Of the source's words, those that are linked and those that are reached."""
    linked, reach = {each.source for each in links}, REACH_WORDS * units_per_word(language)
    reached = {near for at in linked for near in range(max(0, at - reach), min(words, at + reach + 1))}
    return len(linked) / words, len(reached) / words


def _failed(failure: str) -> WordLinks:
    return WordLinks(reason=f"a model is missing: {failure.rstrip('.')}", failure=failure)


def _with_parts(link: WordLink, observed: Observations, caption_s: float | None) -> WordLink:
    if link.source >= len(observed.source.arrivals_s) or observed.imported:
        return link
    sent_s, word = observed.source.arrivals_s[link.source], observed.output.words[link.word]
    parts = {
        "framing_s": sent_s - observed.source.said[link.source].start_s,
        "system_s": word.arrived_s - sent_s,
        "playout_s": word.start_s - word.arrived_s,
    }
    if observed.text_only:
        parts["to_caption_s"] = parts["system_s"]
    elif caption_s is not None:
        parts |= {"to_caption_s": caption_s - sent_s, "caption_to_audio_s": word.arrived_s - caption_s}
    return link.model_copy(update={name: round(value, 6) for name, value in parts.items()})


def figures(observed: Observations, linking: WordLinks) -> Figures:
    found: Figures = {"length_ratio": _length_ratio(observed)}
    found |= dict.fromkeys(NAMES, linking.reason or _why_no_part(observed, linking.links))
    for name in (*pooled_over("links"), *pooled_over("source words")):
        if points := word_points(name, linking.source_words, linking.links):
            found[name] = combined(name, points)
    if linking.links:
        drift = word_lag_drift(*zip(*word_points("word_lag_s", linking.source_words, linking.links), strict=True))
        short = f"a drift needs {LEAST_DRIFT_LINKS} linked words over {LEAST_DRIFT_SPAN_S:g} s of source"
        found["word_lag_drift_s_per_min"] = short if drift is None else drift
    return found


def _why_no_part(observed: Observations, links: Sequence[WordLink]) -> str:
    if all(each.system_s is None for each in links):
        return "the recording does not show when the source was sent"
    if observed.text_only:
        return "the system sent no audio"
    return "no word of the system's text was linked" if observed.captions.words else NO_TEXT


def _length_ratio(observed: Observations) -> float | str:
    if not observed.heard.words:
        return NO_SPEECH
    if not observed.source.speech:
        return NO_SOURCE_SPEECH
    if observed.tail_was_cut:
        return TAIL_CUT
    return total_s(observed.heard.speech) / total_s(observed.source.speech)


def total_s(speech: Sequence[Interval]) -> float:
    return sum(end - start for start, end in speech)


def findings(observed: Observations, linking: WordLinks) -> Iterator[Finding]:
    source, settings = observed.source, observed.settings
    if linking.failure:
        yield warning("no_link_model", reason=linking.failure)
    if linking.longer_lag_s:
        yield warning("repeated_source", lag_s=linking.longer_lag_s)
    if observed.text_differs:
        yield warning("other_transcript")
    if linking.links:
        linked, reached = _shares(linking.links, len(linking.source_words), source.language or "")
        if linked < NOTABLY_FEW_LINKED or reached < NOTABLY_FEW_REACHED:
            yield warning("few_links", share=linked)
    pair = {source.language or "", settings.language}
    if linking.source_words and len(pair) > 1 and (observed.heard.said or observed.captions.said):
        if unknown := unknown_to(settings.link_model, pair):
            yield warning("unknown_to_encoder", languages=unknown, better=LABSE)
        if _LINKS_POORLY in pair:
            yield warning("links_poorly", language=_LINKS_POORLY)
