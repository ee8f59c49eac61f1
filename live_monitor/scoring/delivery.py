"""What an item's account says: how much was delivered and added, and whether the output is a translation at all."""

from collections import Counter
from collections.abc import Iterator

from live_monitor.analysis.account import why_unsure
from live_monitor.analysis.observations import Observations
from live_monitor.analysis.sentences.matching import text_of
from live_monitor.analysis.snapshot import unanswered_s
from live_monitor.findings import Finding, doubtful, failed, found, warning
from live_monitor.inputs.item import NO_SOURCE
from live_monitor.languages import sound_alike, units_per_word
from live_monitor.metrics.aggregation import FEWEST_WORDS, LEAST_DELIVERED, Figures
from live_monitor.models.recognisers import hears_well
from live_monitor.scoring.by_word import TOO_LITTLE, Accounted, matches_reference
from live_monitor.scoring.checks import is_misread
from live_monitor.wording import NO_SPEECH

# Of the output's words. A name or a quotation is less than the last.
_NEARLY_ALL, _MOST, _MUCH = 0.9, 0.6, 0.35
_MOST_REPEATED, _MOST_ADDED = 0.25, 0.5
_NEARLY_WHOLE, _NEXT_TO_NOTHING = 0.8, 0.05
_SURE_OF_A_LANGUAGE = 0.95
_SURE_LOG_PROBABILITY = -0.45
# Output that is this much shorter than its source is no poor try, and so many words are not all misheard.
_FAR_SHORTER, _MANY_WORDS = 0.5, 40
# An interpreter may drop a last clause, but not so many words.
_LAST_WORDS = 20
_UNANSWERED_S, _UNANSWERED_SHARE = 2, 0.1
_A_WORD_OR_TWO = 2
_LONGEST_QUOTE = 200


def why_unknown(observed: Observations, accounted: Accounted, *, however_heard: bool = False) -> str | None:
    """Why there is no telling how much was delivered, if there is not. `however_heard` trusts a weak recogniser."""
    if not accounted.source_words:
        return accounted.reason
    if not observed.output.said:
        return None
    if is_misread(observed):
        return "the audio seems to be at another sample rate"
    is_given, is_spoken = observed.words_are_given or however_heard, not (observed.text_only or however_heard)
    if reason := why_unsure(observed.settings, observed.source.language or "", is_given=is_given, is_spoken=is_spoken):
        return reason
    if accounted.delivered < TOO_LITTLE and not accounted.strays and matches_reference(observed):
        return "the output matches the reference, and not the words that were found in the source"
    if len(accounted.source_words) <= _A_WORD_OR_TWO and not (accounted.is_linked or accounted.strays):
        return "the source is too short to tell"
    return None


def figures(observed: Observations, accounted: Accounted) -> Figures:
    if reason := why_unknown(observed, accounted):
        return dict.fromkeys(("delivered_share", "added_share"), reason)
    added, said = sum(each.count for each in accounted.added), len(observed.output.said)
    return {"delivered_share": accounted.delivered, "added_share": added / said if said else NO_SPEECH}


def findings(observed: Observations, accounted: Accounted) -> Iterator[Finding]:
    if not observed.output.said:
        return
    is_known = not why_unknown(observed, accounted)
    in_language = None if is_misread(observed) else _language(observed, accounted, is_known=is_known)
    if in_language:
        yield in_language
    elif observed.heard.other_languages:
        languages = list(observed.heard.other_languages)
        yield warning("some_foreign", languages=languages, language=observed.settings.language)
    if observed.cut_short or observed.source_kind == "untimed" or NO_SOURCE in observed.notes:
        return
    is_comparable = not (in_language or why_unknown(observed, accounted, however_heard=True))
    if is_comparable and (content := _content(observed, accounted, is_known=is_known)):
        yield content
    if not in_language and (stop := _stopped_early(observed, accounted, is_known=is_known)):
        yield stop


def _language(observed: Observations, accounted: Accounted, *, is_known: bool) -> Finding | None:
    settings, output, target = observed.settings, observed.output, observed.settings.language
    source, echo = settings.source_language or observed.source.language or "", observed.sound.echo
    if accounted.keeps_the_source or (echo and settings.source_language == target):
        return None
    if echo and settings.source_language:
        return failed("untranslated", sign="echo", heard=source, language=target)
    by_ear = {at for at, word in enumerate(output.said) if word.foreign}
    share = len(by_ear | set(accounted.strays)) / len(output.said)
    # The source's own words may stand beside a whole translation.
    if share <= (_MUCH if is_known and accounted.delivered < _NEARLY_WHOLE else _MOST):
        return None
    if 2 * len(by_ear) > share * len(output.said):
        heard, probability = max(output.other_languages.items(), key=lambda each: each[1])
        same = echo or sound_alike(heard, source)
        sure = share > _NEARLY_ALL and (probability > _SURE_OF_A_LANGUAGE or echo)
        cause = "untranslated" if same else "wrong_language"
        if sure and (same or hears_well(settings.asr, target)):
            return failed(cause, sign="sound", heard=heard, language=target)
        return doubtful(cause, sign="unsure_sound", heard=heard, language=target, share=share)
    [(heard, _)] = Counter(filter(None, accounted.strays.values())).most_common(1)
    cause, sign = ("untranslated", "spelling") if heard == source else ("wrong_language", "text")
    return (failed if share > _NEARLY_ALL else doubtful)(cause, sign=sign, heard=heard, language=target, share=share)


def _content(observed: Observations, accounted: Accounted, *, is_known: bool) -> Finding | None:
    """Even a weak recogniser shows that the output has nothing at all of the source."""
    settings, source, output, delivered = observed.settings, observed.source, observed.output, accounted.delivered
    spoken = len(source.said) / units_per_word(source.language or "")
    if spoken < FEWEST_WORDS:
        return None
    said, shares = len(output.said) / units_per_word(settings.language), Counter[str]()
    for each in accounted.added:
        shares[each.kind] += each.count
    repeated, added = (shares[kind] / len(output.said) for kind in ("repeat", "added"))
    heard_well = min(output.log_probability, source.log_probability) > _SURE_LOG_PROBABILITY and not output.doubtful
    if delivered < _NEXT_TO_NOTHING and not accounted.is_linked:
        text = text_of(output.said)[:_LONGEST_QUOTE]
        if is_known and heard_well and (said > _MANY_WORDS or said < _FAR_SHORTER * spoken):
            return failed("no_translation", sign="unrelated", text=text)
        return doubtful("no_translation", sign="unsure", text=text)
    if not is_known:
        return None
    if delivered < LEAST_DELIVERED:
        is_plain = heard_well and delivered < TOO_LITTLE and (1 - delivered) * spoken > _MANY_WORDS
        return found("failed" if is_plain else "doubtful", "incomplete", share=delivered)
    if repeated > _MOST_REPEATED or repeated + added > _MOST_ADDED:
        return doubtful("added_output", share=repeated + added, is_repeated=repeated > added)
    return None


def _stopped_early(observed: Observations, accounted: Accounted, *, is_known: bool) -> Finding | None:
    """By the speech that came after the last word of translation, and by the words that are missed at the end."""
    said, speech, duration_s = observed.output.said, observed.source.speech, observed.source_duration_s
    last = next((each.words[0] for each in accounted.added[-1:] if each.words[1] == len(said) and is_known), 0)
    from_s = said[last - 1].end_s
    for tail in accounted.missed[-1:] if is_known else ():
        is_long = tail.count >= _LAST_WORDS * units_per_word(observed.source.language or "")
        if is_long and tail.words[1] == len(accounted.source_words):
            from_s = min(from_s, tail.start_s)
    if (left_s := unanswered_s(speech, from_s, duration_s)) <= _UNANSWERED_S:
        return None
    is_much = left_s > _UNANSWERED_SHARE * unanswered_s(speech, 0, duration_s)
    return found("doubtful" if is_much else "warning", "stopped_early", left_s=left_s)
