"""A call between two languages as two one-way calls, each with only its own turns and their translations."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, count

from live_monitor.analysis.observations import Observations, Track
from live_monitor.analysis.sentences.matching import TimedWord, text_of
from live_monitor.analysis.spoken_languages import Sorted, other_of, sorted_output, sorted_source, sorted_text
from live_monitor.analysis.turns import TURN_PAUSE_S
from live_monitor.inputs.entries import Annotations, joined
from live_monitor.languages import MIXED, written_units

_FIRST_TURN_S = 20


def directions_of(observed: Observations) -> dict[str, Observations]:
    """By name, such as `en-fr`. A language that nobody spoke has none, unless nobody spoke at all."""
    settings, languages = observed.settings, observed.settings.heard_languages
    source = sorted_source(observed.source.said, observed.output.said, languages)
    heard = sorted_output(source, observed.heard.said, languages, spoken=True)
    captions = sorted_output(source, observed.captions.said, languages, spoken=False)
    found = {}
    for name, own in settings.directions.items():
        way, language = own.source_language or "", own.language
        if source.said and way not in source.ways:
            continue
        spoken = _track(observed.source, source, way, way) if source.said else observed.source
        cancels = observed.sound.cancelled_speech
        found[name] = replace(
            observed,
            settings=own,
            annotations=_annotations(observed.annotations, source, way, languages),
            source_language=way,
            source=spoken,
            last_word_s=min(spoken.said[-1].end_s, observed.source_duration_s) if spoken.said else None,
            other_turns_s=source.starts_s(language),
            heard=_track(observed.heard, heard, way, language),
            captions=_track(observed.captions, captions, way, language),
            sound=replace(
                observed.sound,
                echo=observed.sound.echo and _is_mostly_in(way, heard.of(way), languages),
                cancelled_speech=[each for each in cancels if _way_at(heard if heard.said else source, each[0]) == way],
            ),
        )
    return {name: each for name, each in found.items() if _was_due(each)} or found


def _is_mostly_in(language: str, said: Sequence[TimedWord], languages: Sequence[str]) -> bool:
    return 2 * len(sorted_text(said, languages).of(language)) >= len(said)


def _was_due(direction: Observations) -> bool:
    """Its first turn may still have been going on when the user ended the call."""
    first_s = direction.source.said[0].start_s if direction.source.said else 0
    return bool(direction.output.said) or direction.ended_by != "user" or direction.ended_s - first_s > _FIRST_TURN_S


def _track(whole: Track, words: Sorted, way: str, language: str) -> Track:
    kept, said = [each == way for each in words.ways], words.of(way)
    others = whole.other_languages if any(word.foreign for word in compress(whole.said, kept)) else {}
    passed_through = {way: 1.0} if any(word.foreign and word.language == way for word in said) else {}
    return replace(
        whole,
        language=language,
        speech=words.speech_of(way, whole.speech),
        text=text_of(said),
        words=list(compress(whole.words, kept)),
        said=said,
        arrivals_s=list(compress(whole.arrivals_s, kept)),
        doubtful=words.speech_of(way, whole.doubtful),
        other_languages=others or passed_through,
    )


def _way_at(words: Sorted, at_s: float) -> str | None:
    """That of the latest word to have begun."""
    return words.ways[max(0, sum(word.start_s <= at_s for word in words.said) - 1)] if words.said else None


def _annotations(given: Annotations, source: Sorted, way: str, languages: Sequence[str]) -> Annotations:
    """A sentence goes by the speech in it, and the parts of a reference by the language that they are written in."""
    sentences = tuple(each for each in given.sentences if _way_at(source, (each.start_s + each.end_s) / 2) == way)
    reference = joined(each.reference for each in sentences)
    if given.reference and not any(each.reference for each in given.sentences):
        # A new line stands for the pause between turns, since many references have no full stops.
        lines = zip(given.reference.split("\n"), count(0, 2 * TURN_PAUSE_S))
        written = [TimedWord(each, at_s, at_s) for line, at_s in lines for each in written_units(f"{line} ", MIXED)]
        reference = text_of(sorted_text(written, languages).of(other_of(way, languages))) or None
    return Annotations(reference, text_of(source.of(way)) if given.source_text else None, sentences, way)
