"""An item's output set against its source's words: the links, word lag and its parts, and the account."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median

from live_monitor.analysis.account import account_for, stretch_of
from live_monitor.analysis.links.linking import link_words
from live_monitor.analysis.links.path import TIMING_ERROR_S
from live_monitor.analysis.links.subwords import encoder_for, unknown_to
from live_monitor.analysis.links.terms import copied, spelling_of
from live_monitor.analysis.notices import Notices
from live_monitor.analysis.observations import Interval, Observations, Track
from live_monitor.analysis.sentences.matching import text_of, text_to_match
from live_monitor.catalogue import needing, pooled_over
from live_monitor.errors import ModelError
from live_monitor.evidence import Added, Stretch, Word, WordLink
from live_monitor.findings import Finding, warning
from live_monitor.inputs.item import NO_SOURCE
from live_monitor.languages import sound_alike, units, written_alike, written_units
from live_monitor.metrics.aggregation import Figures, combined, word_points
from live_monitor.metrics.number_forms import rewritten
from live_monitor.metrics.statistics import LEAST_DRIFT_LINKS, LEAST_DRIFT_SPAN_S, word_lag_drift
from live_monitor.metrics.text_quality import chrf
from live_monitor.settings import LABSE
from live_monitor.speech.identify import other_language
from live_monitor.wording import NEVER_HEARD, NO_SOURCE_SPEECH, NO_SPEECH, NO_TEXT, NOTHING_SENT, TAIL_CUT

LAGS = ("word_lag_s", "word_lag_p90_s")
NAMES = needing("links")
TURNED_OFF = "word lag was turned off"
# With less of the source delivered, the links say little of the system's lag.
TOO_LITTLE = 0.25
_NOTABLY_FEW_LINKED = 0.2
_LIKE_THE_REFERENCE_CHRF = 35
# When we or the user end a call, what was said this long before, beyond the lag, was not due yet.
NOT_DUE_S = 5
# A subtitle shows a whole sentence at once, up to this long before its last word is spoken.
_SUBTITLES_LEAD_S = 7

# With LaBSE too, against links marked by people: see bench/links.py.
_LINKS_POORLY = "ja"


@dataclass(frozen=True)
class Accounted:
    source_words: list[Word] = field(default_factory=list)
    links: list[WordLink] = field(default_factory=list)
    reason: str | None = None
    """Why there are no links, or why they give no lag."""
    failure: str | None = None
    """Why a model could not be used."""
    longer_lag_s: float | None = None
    is_linked: bool = False
    """Some words match, even if too few for a lag."""
    missed: list[Stretch] = field(default_factory=list)
    added: list[Added] = field(default_factory=list)
    strays: dict[int, str | None] = field(default_factory=dict)
    keeps_the_source: bool = False
    """The reference does, as with names or a quotation, so the output may too."""

    @property
    def delivered(self) -> float:
        return 1 - sum(each.count for each in self.missed) / len(self.source_words)


def accounted_for(observed: Observations) -> tuple[Observations, Accounted]:
    """The observations come back without the system's greetings and notices."""
    accounted = _account(observed)
    source, settings = observed.source, observed.settings
    encode = encoder_for(settings) if accounted.source_words and observed.output.said else None
    notices = Notices(
        source.said if encode else [], source.language or "", settings.language, observed.reference, encode
    )
    linked = {link.word for link in accounted.links}

    def among(track: Track) -> list[range]:
        own = linked if track is observed.output else set()
        is_timed = bool(track.said and source.speech) and observed.source_kind not in ("untimed", "stream")
        began_s = source.speech[0][0] if is_timed and (own or matches_reference(observed)) else None
        return list(notices.among(track.said, own, began_s, spoken=track is observed.heard))

    spoken, written = among(observed.heard), among(observed.captions)
    if not (spoken or written):
        return observed, accounted
    track, parts = (observed.heard, spoken) if spoken else (observed.captions, written)
    observed = replace(
        observed,
        heard=observed.heard.without(spoken) if spoken else observed.heard,
        captions=observed.captions.without(written) if written else observed.captions,
        announcements=[_as_phrase(track, part) for part in parts],
    )
    return observed, _account(observed)


def matches_reference(observed: Observations) -> bool:
    text, reference = text_to_match(observed.output.said).casefold(), _reference(observed).casefold()
    return bool(reference) and (chrf([text], [reference]) or 0) >= _LIKE_THE_REFERENCE_CHRF


def _reference(observed: Observations) -> str:
    """With its numbers as those of the words are."""
    reference, settings = observed.reference or "", observed.settings
    return reference if settings.protocol else rewritten(reference, settings.language)


def _as_phrase(track: Track, part: range) -> Word:
    text, end_s = text_of(track.said[part.start : part.stop]), track.words[part[-1]].end_s
    return track.words[part.start].model_copy(update={"text": text, "end_s": end_s})


def _why_not_linked(observed: Observations) -> str | None:
    if not observed.settings.word_lag:
        return TURNED_OFF
    if observed.source_kind == "untimed" and not observed.words_read:
        return NEVER_HEARD
    if observed.folder is None or NO_SOURCE in observed.notes:
        return "the times of the source's words are not known without a recording of it"
    if observed.cut_short and not (observed.source_sent_s or observed.output.said or observed.source.said):
        return NOTHING_SENT
    return None


def _account(observed: Observations) -> Accounted:
    source, said, language = observed.source, observed.output.said, observed.settings.language
    if reason := _why_not_linked(observed):
        return Accounted(reason=reason)
    if observed.link_failure:
        return _failed(observed.link_failure)
    if not (source.said and source.language):
        return Accounted(reason="no words were found in the source")
    if not said:
        return Accounted(source.words, reason=NO_SPEECH, missed=_due(observed, [range(len(source.said))], []))
    try:
        encode = encoder_for(observed.settings)
    except ModelError as error:
        return _failed(str(error))
    keeps_the_source = source.language != language and _reference_copies(observed)
    # A reference in another language shows that --lang is wrong, and not the system.
    reference = written_units((observed.reference or "")[:500], language)
    is_read = observed.text_only and not keeps_the_source and not other_language(reference, language, written_alike)
    how = source.language, language, encode
    lead_s = _SUBTITLES_LEAD_S if observed.source_kind in ("files", "stream") and observed.text_only else 0
    later = [replace(word, start_s=word.start_s + lead_s, end_s=word.end_s + lead_s) for word in said]
    found = link_words(source.said, later, *how, written=is_read, may_copy=keeps_the_source)
    account = account_for(source.said, later, found.links, found.strays, encode)
    own = {source.language, *(each for each in observed.output.other_languages if sound_alike(each, source.language))}
    by_ear = max(observed.output.other_languages, key=observed.output.other_languages.__getitem__, default=None)
    accounted = Accounted(
        source.words,
        longer_lag_s=found.longer_lag_s and found.longer_lag_s - lead_s,
        is_linked=bool(account.links),
        missed=_due(observed, account.missed, account.links),
        added=account.added(said, lambda stray: (stray or by_ear) in own),
        strays=found.strays,
        keeps_the_source=keeps_the_source,
    )
    if reason := _why_no_lag(observed, accounted, account.links):
        return replace(accounted, reason=reason)
    captions = [] if observed.text_only else link_words(source.said, observed.captions.said, *how).links
    captions_s = {each.source: observed.captions.said[each.word].start_s for each in captions}
    links = (each.model_copy(update={"lag_s": round(each.lag_s - lead_s, 6)}) for each in account.links)
    return replace(accounted, links=[_with_parts(each, observed, captions_s.get(each.source)) for each in links])


def _reference_copies(observed: Observations) -> bool:
    reference = [spelling_of(word) for word in units(_reference(observed), observed.settings.language)]
    spoken = [spelling_of(word.text) for word in observed.source.said if not word.continues]
    return bool(reference) and copied(reference, spoken, min(3, len(reference))).mean() > 0.5


def _due(observed: Observations, missed: Sequence[range], links: Sequence[WordLink]) -> list[Stretch]:
    said, due = observed.source.said, len(observed.source.said)
    if observed.was_stopped and observed.tail_was_cut:
        due_s = observed.ended_s - NOT_DUE_S - (links[-1].lag_s if links else 0)
        due = max(sum(word.start_s < due_s for word in said), *(link.source for link in links), 0)
    return [stretch_of(said, range(part.start, min(part.stop, due))) for part in missed if part.start < due]


def _why_no_lag(observed: Observations, accounted: Accounted, links: Sequence[WordLink]) -> str | None:
    if not links:
        if 2 * len(accounted.strays) > len(observed.output.said):
            return "the output is not in the target language"
        return "too little of the output matches the source to count as its translation"
    if median(link.lag_s for link in links) < -TIMING_ERROR_S:
        return "most of the output comes before the source words that it matches"
    if accounted.delivered < TOO_LITTLE * _played_share(observed):
        return f"only {accounted.delivered:.0%} of the source's words were delivered, too few for a lag"
    return None


def _played_share(observed: Observations) -> float:
    """Of the source's words. Those after a call broke off are missed, but say nothing of its lag or its links."""
    said = observed.source.said
    return fmean(word.start_s < observed.source_sent_s for word in said) if observed.source_was_cut else 1


def _failed(failure: str) -> Accounted:
    return Accounted(reason=f"a model is missing: {failure.rstrip('.')}", failure=failure)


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
        parts |= {"to_caption_s": caption_s - sent_s, "caption_to_audio_s": word.start_s - caption_s}
    return link.model_copy(update={name: round(value, 6) for name, value in parts.items()})


def figures(observed: Observations, linking: Accounted) -> Figures:
    found: Figures = {"length_ratio": _length_ratio(observed)}
    found |= dict.fromkeys(NAMES, linking.reason or _why_no_part(observed, linking.links))
    for name in (*pooled_over("links"), "linked_share"):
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
    return (total_s(observed.heard.speech) - total_s(observed.packets.breaks)) / total_s(observed.source.speech)


def total_s(speech: Sequence[Interval]) -> float:
    return sum(end - start for start, end in speech)


def findings(observed: Observations, linking: Accounted) -> Iterator[Finding]:
    source, settings = observed.source, observed.settings
    if linking.failure:
        yield warning("no_link_model", reason=linking.failure)
    if linking.longer_lag_s:
        yield warning("repeated_source", lag_s=linking.longer_lag_s)
    if observed.text_differs:
        yield warning("other_transcript")
    linked = len({link.source for link in linking.links}) / max(1, len(linking.source_words))
    if linking.links and linked < _NOTABLY_FEW_LINKED * _played_share(observed):
        yield warning("few_links", share=linked)
    pair = {source.language or "", settings.language}
    if linking.source_words and len(pair) > 1 and (observed.heard.said or observed.captions.said):
        if unknown := unknown_to(settings.link_model, pair):
            yield warning("unknown_to_encoder", languages=unknown, better=LABSE)
        if _LINKS_POORLY in pair:
            yield warning("links_poorly", language=_LINKS_POORLY)
