"""The sentence for each finding: what happened, why it matters and what to try. No code reads these back."""

from collections.abc import Callable, Sequence
from typing import Any

from live_monitor.findings import Finding
from live_monitor.languages import counted

# Why a figure is missing, where figures of several kinds share the reason. A summary lists each reason once.
NO_SPEECH = "no speech was heard"
NO_TEXT = "the system sent no text"
NO_REFERENCE = "no reference was given"
NO_SOURCE_SPEECH = "no speech was found in the source"
NOTHING_SENT = "none of the source was sent"
SOURCE_CUT = "the call ended before the source did"
TAIL_CUT = "the call was cut before the system fell quiet"
NEVER_HEARD = "a finished translation does not show when it was heard"

Sentences = dict[str, str | Callable[..., str]]
"""By code, a format string or a function. Each takes the finding's values."""

INSTALL_PYTORCH = "Install the models extra: in a clone, pip install '.[models]'."
HIDDEN = "[hidden]"
# The values whose texts are ours. Any other may be a system's, and may name it.
_OUR_TEXTS = frozenset(
    {
        "language",
        "languages",
        "source_language",
        "heard",
        "sign",
        "origin",
        "model",
        "better",
        "actions",
        "metrics",
        "transports",
    }
)


def in_words(finding: Finding, sentences: Sentences | None = None) -> str:
    """Raises a LookupError or a TypeError for one that a later version saved, with other values or a new code."""
    sentence = (sentences or SENTENCES)[finding.code]
    words = sentence.format(**finding.values) if isinstance(sentence, str) else sentence(**finding.values)
    return f"{finding.direction}: {words}" if finding.direction else words


def without_quotes(finding: Finding) -> Finding:
    """With every text that someone else may have written hidden."""

    def hidden(value: object) -> object:
        if isinstance(value, list):
            return list(map(hidden, value))
        return HIDDEN if value and isinstance(value, str | dict) else value

    values = {name: value if name in _OUR_TEXTS else hidden(value) for name, value in finding.values.items()}
    return finding.model_copy(update={"values": values})


def _quoted(text: str) -> str:
    return f'"{text[:80]}…"' if len(text) > 80 else f'"{text.rstrip(".")}"'


def _when(at_s: float | None) -> str:
    return "" if at_s is None else f" at {at_s:.1f} s"


def _until_then(has_output: bool, whose: str = "Its") -> str:
    return f" {whose} figures cover only what was heard until then." if has_output else ""


def _deadline(at_s: float, quiet_s: float | None, max_tail_s: float, has_output: bool) -> str:
    if quiet_s is not None:
        return (
            f"The call ran on to its deadline at {at_s:.1f} s, though nothing had been said for {quiet_s:g} s. "
            "The analysis was suspended or far behind, or the system never finished."
        )
    return (
        f"The system had not fallen quiet {max_tail_s:g} s after the source ended, so its tail may be cut."
        f"{_until_then(has_output)} Raise --max-tail-s to wait longer."
    )


def _no_speech(sign: str, received_s: float = 0) -> str:
    return {
        "silent_source": "No speech was heard, and none was found in the source either, so this says nothing of the "
        "system. Listen to the source file.",
        "only_leak": "No speech was heard but the source's own. Check the system's target language.",
        "only_noise": f"No speech was heard in the {received_s:.1f} s of audio that came back, so there is no latency "
        "to report. Check the system's target language, and the sample rate and format.",
        "one_way": "Nothing came back for these turns, so the system seems to translate only the other way. "
        "Check that it was set up for both.",
        "nothing_listed": "There is no output for this item.",
        "nothing_sent": "No speech was heard: the system sent no audio. Check its URL, the adapter and --quiet-s.",
    }[sign]


def _sample_rate(sign: str, rate: int, origin: str, likely: Sequence[int], wav_rate: int | None = None) -> str:
    if sign == "wav":
        remedy = (
            f"Score again with --output-rate {likely[0]}, or better, measure again." if likely else "Measure again."
        )
        return f"The audio is WAV files at {wav_rate} Hz, whose headers were recorded as sound. {remedy}"
    how = f"Audio came {likely[0] / rate:.3g} times as fast as it plays"
    if sign == "sound":
        how = f"The speech is unusually {'slow and low' if likely[0] > rate else 'fast and high'}"
    return (
        f"{how} at the {origin} {rate} Hz. The system's sample rate is likely {' or '.join(map(str, likely))} Hz, and "
        f"then every figure is wrong. Score again with --output-rate {likely[0]}, and run with "
        f"--set output_rate={likely[0]}."
    )


def _other_language(sign: str, heard: str, language: str, share: float = 1, *, is_source: bool = False) -> str:
    still = f"The system did not translate: its output is still in {heard}, not {language}. Check --lang"
    whose = "The system did not translate: its speech still" if is_source else "The system's speech"
    return {
        "echo": f"{still} and --source-lang.",
        "two_way": f"The system did not translate these turns: its output is still in {heard}, not {language}. "
        "Check that it was set up for both directions.",
        "spelling": f"{still}. {share:.0%} of its words are the source's own.",
        "text": f"{share:.0%} of the text is in {heard}, not {language}. Check --lang, and the system's own settings.",
        "sound": f"{whose} sounds like {heard}, not {language}. Check --lang, and the system's own settings.",
        "floor": f"What was heard is in {heard}, as the source is, so it may be the floor and no translation. "
        f"If that is meant, give it as --heard {heard}=FILE.",
        "unsure_sound": f"{share:.0%} of the speech sounds like {heard}, not {language}. Whisper may have translated "
        "it, which would flatter the system. Listen to the recording, and check --lang.",
    }[sign]


def _no_translation(sign: str, text: str) -> str:
    return {
        "notices": f"The system translated nothing. It said only {_quoted(text)}. Check its log.",
        "unrelated": f"The system translated nothing. What it said is unrelated to the source: {_quoted(text)}.",
        "unsure": f"What was heard seems unrelated to the source: {_quoted(text)}. It may be no translation, a very "
        "poor one, or misheard. Listen to the recording, and check --source-lang.",
    }[sign]


def _leak(level_db: float, delay_s: float) -> str:
    level = f"{-level_db:.0f} dB down" if level_db < -1.5 else "at full level"
    return (
        f"The source is audible in the output, {level} and {delay_s:.2f} s late. It was taken out, and the figures "
        "are those of the translation alone. A listener hears both."
    )


def _announcements(text: str, at_s: float, count: int) -> str:
    more = f", and {count - 1} more like it," if count > 1 else ""
    return f'"{text}" at {at_s:.1f} s{more} is a greeting or a notice. It is not scored.'


def _unsure_speech(places_s: Sequence[Sequence[float]], count: int) -> str:
    places = ", ".join(f"{start:.1f}-{end:.1f}" for start, end in places_s)
    return (
        f"The recogniser was unsure of the speech at {places} s{' and more' * (count > len(places_s))}. Miscounted "
        "words move LAAL: read the transcript, or score again with a larger --asr."
    )


def _weak(model: str, language: str, better: str | None, is_enough: bool) -> str:
    remedy = "Give --asr a Whisper model that was tuned for it."
    if better:
        tuned = f"--asr {better} is better, and a Whisper model that was tuned for it better still."
        remedy = f"Use --asr {better}." if is_enough else tuned
    name = "Parakeet" if model == "parakeet" else f"Whisper {model}"
    return f"{name} hears {language} poorly, so even a perfect system gets a low ASR-BLEU. {remedy}"


def _unlike_captions(agreement: float, **weakness: Any) -> str:
    return (
        f"What was heard agrees only {agreement:.0%} with the system's own text. Either it did not say all that it "
        f"wrote, or it was misheard and ASR-BLEU is too low. {_weak(**weakness) if weakness else _LISTEN}"
    )


def _off_air(is_floor: bool, length_s: float, places_s: Sequence[Sequence[float]], count: int, reason: str) -> str:
    places = (
        ", ".join(f"{start:.0f}-{end:.0f}" for start, end in places_s) + " s" + " and more" * (count > len(places_s))
    )
    then = "Nothing is known of that time" if is_floor else "What was said then counts as missed, and not as lag"
    return (
        f"The {'floor' if is_floor else 'output'} was off the air for {length_s:.0f} s, at {places}: {reason}. {then}."
    )


def _live_edge(transports: Sequence[str], uncertainty_s: float) -> str:
    floor, output = transports
    if not uncertainty_s:
        return f"The floor and the output share the clock of one stream ({floor}), so the lag is that within it."
    return (
        f"The lag is between the live edges of the floor ({floor}) and the output ({output}), give or take "
        f"{uncertainty_s:.2f} s. It includes how much longer the output takes to be encoded and to get here, and "
        "not a player's buffer."
    )


_LISTEN = "Listen, or try a larger --asr."
_OF_AN_ITEM: Sentences = {
    # How the call ended
    "error": lambda at_s, reason, has_output: (
        f"The call failed{_when(at_s)}: {reason or 'no reason was recorded'}.{_until_then(has_output)}"
    ),
    "interrupted": lambda at_s, reason, has_output: (
        f"The run was interrupted{_when(at_s)}{f': {reason}' if reason else ''}.{_until_then(has_output)}"
    ),
    "deadline": _deadline,
    "watch_stopped": lambda at_s, has_output: f"The watch was stopped{_when(at_s)}.{_until_then(has_output, 'The')}",
    "unresponsive": "The system fell silent with its connection open, and may have hung or been busy: {reason}. "
    "If it had more to say, the figures look better than they are. Check its log, or raise --quiet-s.",
    "reported_error": "The system reported an error, and hung up: {text}",
    "stopped_early": "The last {left_s:.1f} s of the source's speech got no translation, so the system seems to "
    "have stopped early. The latency covers only what it said.",
    "stops_mid_sound": lambda reason: (
        f"The audio stops in the middle of a sound{f' ({reason})' if reason else ''}. "
        "If the tail was cut, End Offset is too short."
    ),
    "flushed": "The last words came only after the end message, sent at {at_s:.1f} s. Live, the system might have held "
    "them longer, and here their time depends on --quiet-s.",
    # What came back
    "no_speech": _no_speech,
    "no_audio": "The system sent text but no audio, so a listener heard nothing. "
    "If text is all that it should send, give --expect text.",
    "no_text": lambda is_file=False: (
        "There are no subtitles for this item, or none with words."
        if is_file
        else "The system sent no text. Check --expect, and that the adapter reads its text."
    ),
    "timed_by_text": "No audio came, so latency is by the arrival of the system's text. "
    "If it should speak, give --expect speech.",
    "untranslated": lambda **values: _other_language(**values, is_source=True),
    "wrong_language": _other_language,
    "some_foreign": lambda languages, language: (
        f"Some speech sounds like {', '.join(languages)}, not {language}. Whisper may have translated it, so words "
        "and scores can flatter the system. Check --lang."
    ),
    "no_translation": _no_translation,
    "incomplete": "Only {share:.0%} of what was said was delivered, so the lag is that of a small part. The rest was "
    "left out, translated beyond recognition or misheard: listen to the missed passages, which a report plays.",
    "added_output": lambda share, is_repeated: (
        f"{share:.0%} of the output {'repeats what it had already said' if is_repeated else 'translates nothing'}, "
        "which holds up the rest and makes LAAL wrong. See `added` in the result, or a report."
    ),
    "cumulative_text": "Each piece of the system's text begins with the one before, so it seems meant to replace it. "
    "Appended, the text is too long and its figures are wrong. With the json adapter, give --set text_mode=replace.",
    "leak": _leak,
    "announcements": _announcements,
    "cancelled": "The system cancelled {length_s:.1f} s of queued audio. It was not played or scored.",
    "one_language": "Nobody took a whole turn in {language}, so only one direction was measured.",
    "silent_source": "No speech was found in the source, so what was heard cannot be its translation.",
    "spoke_first": "Speech was heard at {at_s:.2f} s, before the source began to speak at {source_s:.2f} s. "
    "A greeting or crosstalk counts as translation, and makes the lag look shorter.",
    # Two sides that others recorded
    "swapped": "What was heard comes {lead_s:.1f} s before the source, so the two may be swapped, and then every "
    "figure is wrong. Give the speaker first, or on the left. If they are not swapped, correct --offset-s.",
    "swapped_languages": "The source is in {language} and what was heard is in {heard}, so they may be swapped.",
    "other_offset": lambda likely_s, offset_s: (
        f"The floor is audible in what was heard, which suggests --offset-s {likely_s:.3f}. "
        f"That would move every lag by {likely_s - offset_s:+.2f} s."
        f"{' Leave it if the listener got the floor late too.' * (likely_s < offset_s)}"
    ),
    "began_late": "What was heard begins at {offset_s:.0f} s, and the {speech_s:.0f} s of speech before that count as "
    "missed. Cut the source to where both were recorded.",
    "early_subtitles": "Most words are shown before they are spoken, by {lead_s:.1f} s. That is usual if subtitles "
    "were prepared. If they were live, their clock is not the source's: give --offset-s.",
    # Live streams
    "off_air": _off_air,
    "live_edge": _live_edge,
    # The service and the network
    "service_error": "The system reported an error, and the call went on: {text}",
    "service_warning": "The system gave a warning: {text}",
    "unreadable_message": "The system sent a message that is not JSON, and whatever it held was lost. It began: {text}",
    "renewed": lambda times_s: (
        "The call was renewed on a new connection at "
        f"{', '.join(f'{at_s:.1f}' for at_s in times_s)} s. Any delay counts as lag."
    ),
    "not_relayed": "The call was not relayed: {reason}.",
    "proxy": "The call went through the proxy {address}, whose delay counts as the system's.",
    "blocked_send": "A send was blocked for {blocked_ms:.0f} ms, so the source reached the system late. "
    "That is the system's or the network's doing, and counts as its lag.",
    "lost_packets": "{lost} of the system's {total} packets were lost. Silence stands in for them, so times hold, "
    "but the quality scores suffer.",
    # The audio and its playout
    "sample_rate": _sample_rate,
    "too_fast": "Audio came {speed:.1f} times as fast as it plays. If the system's sample rate is not the one "
    "assumed, every figure is wrong: give it with --set output_rate=HZ.",
    "half_sample": "The audio came to a whole number of samples and a half. If a byte was lost on the way, all that "
    "followed it is noise: listen to the recording, and check the sample format.",
    "stalls": "Playback broke off in the middle of speech (stalls: {count}). A word that starts close to a long stall "
    "may be placed on the wrong side of it, and be out by its length. --jitter-buffer-ms models a player that waits.",
    "queued_silence": "Silence waiting in the player delayed speech by up to {delay_s:.2f} s. The system streams "
    "silence, so one stall delays all that follows. Use --playout drain to skip queued silence.",
    # The recording, and our own timing
    "damaged": "output.pcm holds {length_s:.3g} s of audio that events.jsonl does not list, and that was not scored. "
    "Lines may have been lost, or the files mixed up: restore a copy.",
    "unknown_events": "Events of an unknown type were passed over ({count}, from line {line} of events.jsonl). "
    "Check their spelling, or upgrade live-monitor.",
    "simulated_times": "A log's times are simulated, not wall-clock time. "
    "They cannot be compared with a live measurement's.",
    "no_send_times": "The recording holds no times of sends, so its timing error is unknown.",
    "late_microphone": "Not trusted: the microphone handed over its audio up to {max_ms:.0f} ms after hearing it "
    "(p99 {p99_ms:.0f} ms), and every lag is longer by as much. Use a quicker device, or a file.",
    "late_probe": "Not trusted: this machine ran the probe up to {max_ms:.0f} ms late (p99 {p99_ms:.0f} ms; the limits "
    "are {max_limit_ms} and {p99_limit_ms}), and times may be late by as much. "
    "Free the machine, or use --live-asr none.",
    "device_dropout": lambda actions: (
        f"Not trusted: the sound device lost audio while {' and '.join(actions)}, which can move later times. "
        "Free the machine, or use --live-asr none."
    ),
    # Recognition
    "weak_recogniser": _weak,
    "unlike_captions": _unlike_captions,
    "unsure_speech": _unsure_speech,
    "unfitted_times": "Word times from {model} have not been checked against known truth, so LAAL has no stated "
    "accuracy. The offsets come from the waveform, and are unaffected.",
    "no_spellings": "{folder} holds no normalizer.json, so British and American spellings count as different words in "
    "ASR-BLEU. Copy that file from any openai/whisper model, or run: live-monitor setup models",
    # The figures
    "no_reference": "No reference was given, so LAAL takes its length from the output. Give --ref or --ref-file.",
    "microphone_laal": "LAAL takes the whole call as the microphone's utterance, silence included, so it depends on "
    "when you began and stopped. End Offset does not, if you waited for the system to finish.",
    "talk_laal": lambda has_sentences: (
        "LAAL over a whole talk can be seconds from the lag that a listener meets. "
        f"{'Read' if has_sentences else 'Give --segments with --ref-file, or --segmenter segale, and read'} "
        "the sentence figures: long_yaal_s, lag_p50_s and drift_s_per_min."
    ),
    "no_pytorch": f"Lag by sentence with no references needs PyTorch, so it was not measured. {INSTALL_PYTORCH}",
    "untranslated_sentences": "No translation was found for {count} of {total} source sentences. "
    "The sentence lags cover only the others.",
    "invented": "{share:.0%} of the output translates no source sentence, and has no lag. It may be repeated, made up "
    "or in another language: see `invented` in the result.",
    "no_link_model": "Word lag was not measured: {reason}",
    "repeated_source": "The source repeats itself, so word lag may be {lag_s:.1f} s instead: the words cannot tell a "
    "repeat that was left out from one that came late. Use a source that does not repeat.",
    "other_transcript": "The source's transcript differs too much from what is heard in it, so word lag uses the "
    "words by ASR.",
    "few_links": "Word lag rests on {share:.0%} of the source's words, since the rest could not be linked. They "
    "were left out, translated freely or recognised wrongly: read the transcript, and check --source-lang.",
    "unknown_to_encoder": lambda languages, better: (
        f"The default word encoder was not trained on {' or '.join(languages)}, so word lag may be missing or rest on "
        f"few words. Try --link-model {better}."
    ),
    "links_poorly": "Words link poorly to and from {language}, so word lag may be missing, or out by a second.",
    "metric_warning": lambda text: f"An optional metric gave a warning: {text}" if text == HIDDEN else text,
    "metric_failed": lambda metrics, reason: (
        f"{', '.join(metrics)} failed: {reason}. Nothing else is affected, and it can be scored again."
    ),
}


def _some(count: int, examples: Sequence[str]) -> str:
    return f"{counted(count, 'item')} ({', '.join(examples)}{', ...' * (count > len(examples))})"


def _other_settings(runs: Sequence[str], fields: Sequence[str], values: Sequence[Sequence[str]]) -> str:
    places = (", ".join(f"{value} in {run}" for run, value in zip(runs, each, strict=True)) for each in values)
    differing = "; ".join(f"{field} ({where})" for field, where in zip(fields, places, strict=True))
    return f"the signatures differ in {differing}. A difference may come from these settings and not from the systems."


def _run_lacks(run: str, is_ranked: bool, **items: Any) -> str:
    ranked = "If half the runs or more have such an item, it counts as failed."
    compared = "Two runs are compared on the items that both have."
    return f"{run} lacks {_some(**items)}. {ranked if is_ranked else compared}"


# These follow the word "Warning:", and many begin with a run's name, so none is capitalised.
_OF_SEVERAL_RUNS: Sentences = {
    # A comparison or a ranking
    "other_settings": _other_settings,
    "other_sources": lambda baseline, run, **items: (
        f"the sources' lengths differ between {baseline} and {run} for {_some(**items)}. "
        "Check that both ran the same test set."
    ),
    "other_references": lambda baseline, run, **items: (
        f"the references differ between {baseline} and {run} for {_some(**items)}. That moves both quality and latency."
    ),
    "run_failed": lambda run, reasons, **items: (
        f"{run} failed {_some(**items)}. A failed item has no latency, and is an empty translation for BLEU and chrF. "
        f"{' '.join(reasons)}"
    ),
    "run_doubtful": lambda run, reasons, **items: (
        f"{run} has doubtful figures for {_some(**items)}. {' '.join(reasons)}"
    ),
    "run_lacks": _run_lacks,
    "run_stopped": lambda run, count: f"{run} was stopped with {counted(count, 'item')} still to play.",
    "run_untrusted": lambda run, **items: (
        f"in {run}, the instrument's own timing was not trusted for {_some(**items)}. "
        "Those latencies are included and may be too high. Run them again on an idle machine."
    ),
    "shared_rank": "some systems share a rank because there is too little to tell them apart: {reason}.",
    "near_limit": "the {label} of {run} is {value:.2f}, and its interval holds the limit of {limit:g}. "
    "On other items it might fall in another regime.",
    # A listening test
    "unshared_items": lambda count: f"the test leaves out {counted(count, 'item')} that some run lacks.",
    "long_items": lambda count, limit_s: f"the test leaves out {counted(count, 'item')} of over {limit_s} s.",
    "unplayed_failures": lambda run, count, total: (
        f"{run} failed {count} of the {counted(total, 'item')}. A failed item is not played, and scores 1."
    ),
    "no_renditions": "no item has a human rendition (--ref-audio), so the test has no hidden check of its raters.",
}

SENTENCES = _OF_AN_ITEM | _OF_SEVERAL_RUNS
