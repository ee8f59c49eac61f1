"""An item's output linked to its source's words: word lag, and where the time went."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from live_monitor.analysis.observations import NO_SOURCE, Interval, Observations
from live_monitor.errors import ModelError
from live_monitor.languages import join_units, units, units_per_word
from live_monitor.analysis.links.linking import NO_SOURCE_WORDS, link_words
from live_monitor.analysis.links.subwords import encoder_for, unknown_to
from live_monitor.metrics.aggregation import Figures, combined, word_points
from live_monitor.metrics.word_drift import LEAST_DRIFT_LINKS, LEAST_DRIFT_SPAN_S, word_lag_drift
from live_monitor.result import Link, Word
from live_monitor.scoring.reasons import NEVER_HEARD, NO_SOURCE_SPEECH, NO_SPEECH, NO_TEXT, NOTHING_SENT, TAIL_CUT
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.settings import LABSE

LAGS = ("word_lag_s", "word_lag_p90_s")
PARTS = ("lag_framing_s", "lag_system_s", "lag_to_caption_s", "lag_caption_to_audio_s", "lag_playout_s")
NAMES = (*LAGS, "word_lag_drift_s_per_min", "linked_share", *PARTS)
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
    links: list[Link] = field(default_factory=list)
    reason: str | None = None
    """Why there are no links."""
    failure: str | None = None
    """Why a model could not be used."""
    longer_lag_s: float | None = None


def link(observed: Observations) -> WordLinks:
    source, settings = observed.source_words, observed.settings
    if not settings.word_lag:
        return WordLinks(reason=TURNED_OFF)
    if observed.source_kind == "untimed" and not observed.words_read:
        return WordLinks(reason=NEVER_HEARD)
    if observed.folder is None or NO_SOURCE in observed.notes:
        return WordLinks(reason="the times of the source's words are not known without a recording of it")
    if observed.cut_short and not observed.source_sent_s and not observed.output:
        return WordLinks(reason=NOTHING_SENT)
    if source.failure:
        return _failed(source.failure)
    if not (source.said and source.language):
        return WordLinks(reason=NO_SOURCE_WORDS)
    words = [_as_word(*each, source.language) for each in zip(source.said, source.sent_s, strict=True)]
    if not (said := observed.output):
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
    captions = [] if observed.text_only else link_words(source.said, observed.text_said, *how).links
    captions_s = {each.source: observed.text_said[each.word].start_s for each in captions}
    links = [_with_parts(each, observed, captions_s.get(each.source)) for each in found.links]
    return WordLinks(words, links, longer_lag_s=found.longer_lag_s)


def _shares(links: Sequence[Link], words: int, language: str) -> tuple[float, float]:
    """Of the source's words, those that are linked and those that are reached."""
    linked, reach = {each.source for each in links}, REACH_WORDS * units_per_word(language)
    reached = {near for at in linked for near in range(max(0, at - reach), min(words, at + reach + 1))}
    return len(linked) / words, len(reached) / words


def _failed(failure: str) -> WordLinks:
    return WordLinks(reason=f"a model is missing: {failure.rstrip('.')}", failure=failure)


def _as_word(said: TimedWord, sent_s: float | None, language: str) -> Word:
    start_s, end_s, arrived_s = (round(at_s, 6) for at_s in (said.start_s, said.end_s, sent_s or said.start_s))
    text = join_units(units(said.text, language), language)
    return Word(text=text, start_s=start_s, end_s=end_s, arrived_s=arrived_s)


def _with_parts(link: Link, observed: Observations, caption_s: float | None) -> Link:
    if (sent_s := observed.source_words.sent_s[link.source]) is None or observed.imported:
        return link
    word = (observed.text_words if observed.text_only else observed.words)[link.word]
    parts = {
        "framing_s": sent_s - observed.source_words.said[link.source].start_s,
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
    for name in (*LAGS, *PARTS, "linked_share"):
        if points := word_points(name, linking.source_words, linking.links):
            found[name] = combined(name, points)
    if linking.links:
        drift = word_lag_drift(*zip(*word_points("word_lag_s", linking.source_words, linking.links), strict=True))
        short = f"a drift needs {LEAST_DRIFT_LINKS} linked words over {LEAST_DRIFT_SPAN_S:g} s of source"
        found["word_lag_drift_s_per_min"] = short if drift is None else drift
    return found


def _why_no_part(observed: Observations, links: Sequence[Link]) -> str:
    if all(each.system_s is None for each in links):
        return "the recording does not show when the source was sent"
    if observed.text_only:
        return "the system sent no audio"
    return "no word of the system's text was linked" if observed.text_words else NO_TEXT


def _length_ratio(observed: Observations) -> float | str:
    if not observed.words:
        return NO_SPEECH
    if not observed.source_speech:
        return NO_SOURCE_SPEECH
    if observed.tail_was_cut:
        return TAIL_CUT
    return total_s(observed.speech) / total_s(observed.source_speech)


def total_s(speech: Sequence[Interval]) -> float:
    return sum(end - start for start, end in speech)


def warnings(observed: Observations, linking: WordLinks) -> Iterator[str]:
    source, settings = observed.source_words, observed.settings
    if linking.failure:
        yield f"Word lag was not measured: {linking.failure}"
    if linking.longer_lag_s:
        yield (
            f"The source repeats itself, so word lag may be {linking.longer_lag_s:.1f} s instead: the words cannot "
            "tell a repeat that was left out from one that came late. Use a source that does not repeat."
        )
    if source.text_differs:
        yield "The source's transcript differs too much from what is heard in it, so word lag uses the words by ASR."
    if linking.links:
        linked, reached = _shares(linking.links, len(linking.source_words), source.language or "")
        if linked < NOTABLY_FEW_LINKED or reached < NOTABLY_FEW_REACHED:
            yield (
                f"Word lag rests on {linked:.0%} of the source's words, and says nothing of the rest. They were left "
                "out, translated freely or recognised wrongly: read the transcript, and check --source-lang."
            )
    pair = {source.language or "", settings.language}
    if linking.source_words and len(pair) > 1 and (observed.said or observed.text_said):
        if unknown := unknown_to(settings.link_model, pair):
            yield (
                f"The default word encoder was not trained on {' or '.join(unknown)}, so word lag may be missing or "
                f"rest on few words. Try --link-model {LABSE}."
            )
        if _LINKS_POORLY in pair:
            yield f"Words link poorly to and from {_LINKS_POORLY}, so word lag may be missing, or out by a second."
