"""Give an item its verdict: ok, doubtful or failed, with the cause. All that shows or judges a figure obeys it."""

from collections.abc import Iterator, Sequence

from live_monitor.analysis.observations import NO_SOURCE, Observations
from live_monitor.analysis.snapshot import unanswered_s
from live_monitor.languages import sound_alike, units, units_per_word
from live_monitor.analysis.links.subwords import unknown_to
from live_monitor.analysis.links.terms import UNTRANSLATED_RUN, copied, spelling_of
from live_monitor.metrics.aggregation import Figures, corpus_quality, failed_for, split
from live_monitor.metrics.catalogue import is_latency
from live_monitor.models.whisper_facts import hears_well
from live_monitor.result import CUT_SHORT, Fault, Scored, Verdict
from live_monitor.scoring.by_word import WordLinks
from live_monitor.scoring.relevance import RELATED, UNRELATED, Relevance
from live_monitor.analysis.sentences.matching import text_of
from live_monitor.speech.sample_rate import USUAL_RATES, is_close

UNANSWERED_S, _UNANSWERED_SHARE = 2, 0.1
# Of the output's words. A name or a quotation is less than the first.
_NEARLY_ALL, MOST = 0.9, 0.6
_SURE_OF_A_LANGUAGE = 0.95
_SURE_LOG_PROBABILITY = -0.45
# The meaning of fewer words cannot be compared. Output that is this much shorter, or this long, is no poor try.
_FEWEST_WORDS, _FAR_SHORTER, _MANY_WORDS = 8, 0.5, 40
_NO_AUDIO = (
    "The system sent text but no audio, so a listener heard nothing. "
    "If text is all that it should send, give --expect text."
)
BY_TEXT = "No audio came, so latency is by the arrival of the system's text. If it should speak, give --expect speech."

CUMULATIVE = (
    "Each piece of the system's text begins with the one before, so it seems meant to replace it. Appended, the text "
    "is too long and its figures are wrong. With the json adapter, give --set text_mode=replace."
)


def findings(observed: Observations, linked: WordLinks) -> list[Verdict]:
    """All that is wrong with an item. The first is its verdict."""
    found = [*_ending(observed), *_silence(observed)]
    if wrong_rate := _wrong_rate(observed):  # at which no speech sounds like its language or its source
        found.insert(sum(each.cause in CUT_SHORT for each in found), wrong_rate)
    elif observed.output and (content := _wrong_language(observed) or _unrelated(observed, linked)):
        found.append(content)
    last = {"no_translation": 1, "stopped_early": 2}  # each may only follow from something else that was found
    return sorted(
        [*found, *_incomplete(observed)], key=lambda each: (each.state != "failed", last.get(each.cause or "", 0))
    )


def obeying(scored: Scored) -> Scored:
    """Output that is no translation has no latency, and scores as nothing. A call that was cut keeps its figures."""
    item = scored.item
    if item.verdict.state != "failed" or item.verdict.cause in (*CUT_SHORT, "no_speech", "no_text"):
        return scored
    figures: Figures = {name: item.not_measured[name] if value is None else value for name, value in item.metrics}
    figures |= {
        name: failed_for(item.verdict) for name, value in item.metrics if is_latency(name) and value is not None
    }
    figures |= {name: 0 for name in ("linked_share", "coverage") if item.metrics[name]}
    for kind, pairs in scored.counted_pairs.items():
        if kind == "asr" or item.system_text:
            figures |= corpus_quality(kind, pairs, scored.language)
    metrics, not_measured = split(figures)
    untranslated = {"text": "", "lag_s": None, "yaal_s": None, "laal_s": None, "words": (0, 0)}
    segments = [each.model_copy(update=untranslated) for each in item.segments]
    return scored.with_item(metrics=metrics, not_measured=not_measured, links=[], segments=segments)


def owing_speech(scored: Scored) -> Scored:
    """For an item of a run in which some call spoke."""
    item = scored.item
    if BY_TEXT not in item.warnings:
        return scored
    mute = _failed("no_audio", _NO_AUDIO)
    warnings = [each for each in item.warnings if each != BY_TEXT]
    warnings.insert(item.verdict.cause in CUT_SHORT, _NO_AUDIO)
    scored = obeying(scored.with_item(verdict=mute, warnings=warnings))
    verdict = item.verdict if item.verdict.cause in CUT_SHORT else mute
    return scored.with_item(verdict=verdict).with_signature({"output": "speech"})


def _failed(cause: Fault, reason: str) -> Verdict:
    return Verdict(state="failed", cause=cause, reason=reason)


def _doubtful(cause: Fault, reason: str) -> Verdict:
    return Verdict(state="doubtful", cause=cause, reason=reason)


def _ending(observed: Observations) -> Iterator[Verdict]:
    partial = " Its figures cover only what was heard until then." if observed.output else ""
    reason = (observed.end_reason or "").rstrip(".")
    when = f" at {observed.ended_s:.1f} s" if observed.source_sent_s else ""
    if observed.ended_by == "error":
        yield _failed("error", f"The call failed{when}: {reason or 'no reason was recorded'}.{partial}")
    elif observed.ended_by == "interrupted":
        yield _failed("interrupted", f"The run was interrupted{when}{f': {reason}' if reason else ''}.{partial}")
    elif observed.ended_by == "deadline" and observed.missed_the_quiet:
        yield _failed(
            "deadline",
            f"The call ran on to its deadline at {observed.ended_s:.1f} s, though nothing had been said for "
            f"{observed.pacing.quiet_s:g} s. The analysis was suspended or far behind, or the system never finished.",
        )
    elif observed.ended_by == "deadline":
        yield _failed(
            "deadline",
            f"The system had not fallen quiet {observed.pacing.max_tail_s:g} s after the source ended, so its "
            f"tail may be cut.{partial} Raise --max-tail-s to wait longer.",
        )


def _silence(observed: Observations) -> Iterator[Verdict]:
    never_played = not (observed.imported or observed.source_sent_s) or observed.cause == "monitor"
    if observed.output or (never_played and observed.ended_by in CUT_SHORT):
        return
    if observed.source_kind == "file" and not (observed.source_speech or observed.text_words or observed.cut_short):
        yield _failed(
            "no_speech",
            "No speech was heard, and none was found in the source either, so this says nothing of the system. "
            "Listen to the source file.",
        )
    elif observed.announcements and not observed.text_words:
        said = _quoted(" ".join(each.text for each in observed.announcements))
        yield _failed("no_translation", f"The system translated nothing. It said only {said}. Check its log.")
    elif observed.expect == "text":
        yield _failed("no_text", "The system sent no text. Check --expect, and that the adapter reads its text.")
    elif observed.sound.leak:
        yield _failed("no_speech", "No speech was heard but the source's own. Check the system's target language.")
    elif received_s := sum(observed.packets.durations_s):
        yield _failed(
            "no_speech",
            f"No speech was heard in the {received_s:.1f} s of audio that came back, so there is no latency to "
            "report. Check the system's target language, and the sample rate and format.",
        )
    elif observed.text_words:
        yield _failed("no_audio", _NO_AUDIO)
    elif observed.imported:
        yield _failed("no_speech", "There is no output for this item.")
    else:
        yield _failed(
            "no_speech", "No speech was heard: the system sent no audio. Check its URL, the adapter and --quiet-s."
        )


def likely_rate(observed: Observations) -> int | None:
    """By a WAV header, by the pace of a steady stream, or else by the sound of the speech."""
    if observed.rate is None or observed.rate_origin == "stated":
        return None
    rate = observed.sound.wav_rate or _rate_of_stream(observed) or observed.sound.sounds_like_rate
    return None if rate == observed.rate else rate


def _rate_of_stream(observed: Observations) -> int | None:
    packets = observed.packets
    span_s = packets.arrivals_s[-1] - packets.arrivals_s[0]
    if not (packets.streams_silence and span_s > 4 and len(packets.arrivals_s) > span_s):
        return None
    per_s = sum(packets.durations_s[:-1]) * (observed.rate or 0) / span_s
    return next((rate for rate in (*USUAL_RATES, observed.rate) if rate and abs(per_s / rate - 1) < 0.02), None)


def _wrong_rate(observed: Observations) -> Verdict | None:
    rate, likely = observed.rate, likely_rate(observed)
    if rate and observed.sound.wav_rate:
        reason = f"The audio is WAV files at {observed.sound.wav_rate} Hz, whose headers were recorded as sound."
        reason += (
            f" Score again with --output-rate {likely}, or better, measure again." if likely else " Measure again."
        )
    elif rate and likely:
        by_ear = not _rate_of_stream(observed)
        others = [str(each) for each in USUAL_RATES if by_ear and each != likely and is_close(each, likely)]
        how = (
            f"The speech is unusually {'slow and low' if likely > rate else 'fast and high'}"
            if by_ear
            else f"Audio came {likely / rate:.3g} times as fast as it plays"
        )
        reason = (
            f"{how} at the {observed.rate_origin} {rate} Hz. The system's sample rate is likely "
            f"{' or '.join([str(likely), *others])} Hz, and then every figure is wrong. Score again with "
            f"--output-rate {likely}, and run with --set output_rate={likely}."
        )
    else:
        return None
    return _doubtful("sample_rate", reason) if observed.output else _failed("sample_rate", reason)


def _wrong_language(observed: Observations) -> Verdict | None:
    settings, said, target = observed.settings, observed.output, observed.settings.language
    source = settings.source_language or observed.source_words.language
    spoken = [spelling_of(word.text) for word in observed.source_words.said]
    reference = [spelling_of(word) for word in units(observed.reference or "", target)]
    if reference and _copied_share(reference, spoken) > 0.5 and source != target:
        return None  # it should be left as it is: names, or a quotation
    untranslated = f"The system did not translate: its output is still in {source}, not {target}. Check --lang"
    if observed.sound.echo and settings.source_language == target:
        return None
    if observed.sound.echo and settings.source_language:
        return _failed("untranslated", f"{untranslated} and --source-lang.")

    if (foreign := foreign_share(observed)) > MOST:
        heard, probability = max(observed.other_languages.items(), key=lambda each: each[1])
        sure = foreign > _NEARLY_ALL and (probability > _SURE_OF_A_LANGUAGE or observed.sound.echo)
        same = observed.sound.echo or sound_alike(heard, source or "")
        cause: Fault = "untranslated" if same else "wrong_language"
        if sure and (same or hears_well(settings.asr, target)):
            what = "The system did not translate: its speech still" if same else "The system's speech"
            return _failed(
                cause, f"{what} sounds like {heard}, not {target}. Check --lang, and the system's own settings."
            )
        return _doubtful(
            cause,
            f"{foreign:.0%} of the speech sounds like {heard}, not {target}. Whisper may have translated it, which "
            "would flatter the system. Listen to the recording, and check --lang.",
        )
    ordinary_words = sum(not word.text.istitle() for word in said) / units_per_word(target)
    if source and not sound_alike(source, target) and ordinary_words > UNTRANSLATED_RUN:
        share = _copied_share([spelling_of(word.text) for word in said], spoken)
        if share > MOST:
            verdict = _failed if share > _NEARLY_ALL else _doubtful
            return verdict("untranslated", f"{untranslated}. {share:.0%} of its words are the source's own.")
    return None


def foreign_share(observed: Observations) -> float:
    return sum(word.foreign for word in observed.output) / max(1, len(observed.output))


def _copied_share(spellings: Sequence[str], original: Sequence[str]) -> float:
    return float(copied(spellings, original, min(UNTRANSLATED_RUN, len(spellings))).mean())


def _unrelated(observed: Observations, linked: WordLinks) -> Verdict | None:
    settings, source = observed.settings, observed.source_words
    if linked.links or observed.sound.echo or observed.cut_short:
        return None
    relevance, languages = Relevance(observed, linked), {source.language or "", settings.language}
    spoken = len(source.said) / units_per_word(source.language or "")
    if spoken < _FEWEST_WORDS or (len(languages) > 1 and unknown_to(settings.link_model, languages)):
        return None
    if relevance.matches_reference() or (similarity := relevance.to_source()) is None or similarity >= RELATED:
        return None
    said, text = len(observed.output) / units_per_word(settings.language), _quoted(text_of(observed.output))
    heard_well = min(observed.log_probability, source.log_probability) > _SURE_LOG_PROBABILITY and not observed.doubtful
    heard_well &= all(hears_well(settings.asr, language) for language in languages)
    if heard_well and (said > _MANY_WORDS or (similarity < UNRELATED and said < _FAR_SHORTER * spoken)):
        return _failed(
            "no_translation", f"The system translated nothing. What it said is unrelated to the source: {text}."
        )
    return _doubtful(
        "no_translation",
        f"What was heard seems unrelated to the source: {text}. It may be no translation, a very poor one, or "
        "misheard. Listen to the recording, and check --source-lang.",
    )


def _incomplete(observed: Observations) -> Iterator[Verdict]:
    """Signs that what was scored is not all that the system said, or not as it meant it."""
    for sign in observed.notes.get("unresponsive", []):
        yield _doubtful("unresponsive", hung(sign))
    if observed.cumulative_text and observed.text_only:
        yield _doubtful("cumulative_text", CUMULATIVE)
    if observed.sound.unlisted_s and observed.ended_by not in CUT_SHORT:
        yield _doubtful(
            "damaged",
            f"output.pcm holds {observed.sound.unlisted_s:.3g} s of audio that events.jsonl does not list, and that "
            "was not scored. Lines may have been lost, or the files mixed up: restore a copy.",
        )
    if not observed.output or observed.cut_short or observed.source_kind == "untimed":
        return
    last_s = (observed.words or observed.text_words)[-1].arrived_s
    if observed.last_error and observed.last_error[0] >= last_s and observed.ended_by == "system":
        yield _doubtful("reported_error", f"The system reported an error, and hung up: {observed.last_error[1]}")
    left_s = unanswered_s(observed.source_speech, observed.output[-1].end_s, observed.source_duration_s)
    total_s = unanswered_s(observed.source_speech, 0, observed.source_duration_s)
    if left_s > max(UNANSWERED_S, _UNANSWERED_SHARE * total_s) and NO_SOURCE not in observed.notes:
        yield _doubtful("stopped_early", stopped_early(left_s))


def hung(sign: str) -> str:
    return (
        f"The system fell silent with its connection open, and may have hung or been busy: {sign}. "
        "If it had more to say, the figures look better than they are. Check its log, or raise --quiet-s."
    )


def stopped_early(left_s: float) -> str:
    return (
        f"The source spoke for {left_s:.1f} s more after the last word was heard, so the system seems to have "
        "stopped early. The latency covers only what it said."
    )


def _quoted(text: str) -> str:
    return f'"{text[:80]}…"' if len(text) > 80 else f'"{text.rstrip(".")}"'
