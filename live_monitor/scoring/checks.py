"""Findings about a call: how it ended, what came back, and how well we timed and heard it."""

from collections.abc import Iterator

from live_monitor.analysis.call_log import MAX_LIMIT_MS, P99_LIMIT_MS, within_limits
from live_monitor.analysis.observations import Observations
from live_monitor.findings import Finding, doubtful, failed, found, warning
from live_monitor.inputs.item import NO_SOURCE
from live_monitor.models import recognisers
from live_monitor.models.whisper_files import TIMINGS, size_of
from live_monitor.result import CUT_SHORT
from live_monitor.settings import Settings
from live_monitor.speech import ctc
from live_monitor.speech.sample_rate import USUAL_RATES, is_close

NOTABLE_DELAY_S = 0.1
NOTABLE_LOSS = 0.01
TOO_FAST = 1.25
NOTABLY_LOW_AGREEMENT = 0.75
_MOST_PLACES, _MOST_RENEWALS = 5, 10


def findings(observed: Observations, caption_agreement: float | None) -> Iterator[Finding]:
    for check in (_ending, _silence, _sample_rate, _recording, _left_out):
        yield from check(observed)
    if observed.source_kind != "untimed":
        for check in (_coverage, _service, _timing, _playback, _words):
            yield from check(observed)
    yield from _recognition(observed, caption_agreement)


def _ending(observed: Observations) -> Iterator[Finding]:
    has_output, reason = bool(observed.output.said), (observed.end_reason or "").rstrip(".")
    at_s, pacing = observed.ended_s, observed.pacing
    if observed.ended_by in ("error", "interrupted"):
        yield failed(
            observed.ended_by, at_s=at_s if observed.source_sent_s else None, reason=reason, has_output=has_output
        )
    elif observed.ended_by == "deadline":
        quiet_s = pacing.quiet_s if observed.missed_the_quiet else None
        yield failed("deadline", at_s=at_s, quiet_s=quiet_s, max_tail_s=pacing.max_tail_s, has_output=has_output)
    elif observed.ended_by == "user" and observed.cut_short:
        yield warning("watch_stopped", at_s=at_s, has_output=has_output)
    if signs := observed.notes.get("unresponsive"):
        yield from (doubtful("unresponsive", reason=sign) for sign in signs)
    elif observed.ended_by == "quiet" and reason:  # the end message went unanswered
        yield warning("unresponsive", reason=reason)


def _silence(observed: Observations) -> Iterator[Finding]:
    never_played = not (observed.imported or observed.source_sent_s) or observed.cause == "monitor"
    if observed.output.said or (never_played and observed.ended_by in CUT_SHORT):
        return
    has_text = bool(observed.captions.words)
    if observed.source_kind == "file" and not (observed.source.speech or has_text or observed.cut_short):
        yield failed("no_speech", sign="silent_source")
    elif observed.announcements and not has_text:
        yield failed("no_translation", sign="notices", text=" ".join(each.text for each in observed.announcements))
    elif observed.expect == "text":
        yield failed("no_text", is_file=True) if observed.source_kind == "files" else failed("no_text")
    elif observed.sound.leak:
        yield failed("no_speech", sign="only_leak")
    elif received_s := sum(observed.packets.durations_s):
        yield failed("no_speech", sign="only_noise", received_s=received_s)
    elif has_text:
        yield failed("no_audio")
    else:
        yield failed("no_speech", sign="nothing_listed" if observed.imported else "nothing_sent")


def likely_rate(observed: Observations) -> int | None:
    """By a WAV header, by the pace of a steady stream, or else by the sound of the speech."""
    if observed.rate is None or observed.rate_origin == "stated":
        return None
    rate = observed.sound.wav_rate or _rate_of_stream(observed) or observed.sound.sounds_like_rate
    return None if rate == observed.rate else rate


def is_misread(observed: Observations) -> bool:
    """At a wrong sample rate, no speech sounds like its language or its source."""
    return bool(likely_rate(observed) or observed.sound.wav_rate)


def _rate_of_stream(observed: Observations) -> int | None:
    packets = observed.packets
    span_s = packets.arrivals_s[-1] - packets.arrivals_s[0]
    if not (packets.streams_silence and span_s > 4 and len(packets.arrivals_s) > span_s):
        return None
    per_s = sum(packets.durations_s[:-1]) * (observed.rate or 0) / span_s
    return next((rate for rate in (*USUAL_RATES, observed.rate) if rate and abs(per_s / rate - 1) < 0.02), None)


def _sample_rate(observed: Observations) -> Iterator[Finding]:
    likely, wav_rate = likely_rate(observed), observed.sound.wav_rate
    if not (observed.rate and (likely or wav_rate)):
        return
    sign = "wav" if wav_rate else "pace" if _rate_of_stream(observed) else "sound"
    rates = [likely] if likely else []
    if likely and sign == "sound":
        rates += [each for each in USUAL_RATES if each != likely and is_close(each, likely)]
    values = {"sign": sign, "rate": observed.rate, "origin": observed.rate_origin, "likely": rates}
    yield found("doubtful" if observed.output.said else "failed", "sample_rate", **values, wav_rate=wav_rate)


def _recording(observed: Observations) -> Iterator[Finding]:
    if observed.sound.unlisted_s and observed.ended_by not in CUT_SHORT:
        yield doubtful("damaged", length_s=observed.sound.unlisted_s)
    if lines := observed.unknown_lines:
        yield warning("unknown_events", count=len(lines), line=lines[0])


def _left_out(observed: Observations) -> Iterator[Finding]:
    if leak := observed.sound.leak:
        yield warning("leak", level_db=leak.level_db, delay_s=leak.delay_s)
    if (notices := observed.announcements) and observed.output.said:
        yield warning("announcements", text=notices[0].text, at_s=notices[0].start_s, count=len(notices))
    if observed.sound.cancelled_s:
        yield warning("cancelled", length_s=observed.sound.cancelled_s)


def _coverage(observed: Observations) -> Iterator[Finding]:
    """Output that is no translation of this source gives figures that look better than they are."""
    if observed.text_only and not observed.imported and observed.expect is None:
        yield warning("timed_by_text")
    output, speech, heard = observed.output, observed.source.speech, observed.heard.words
    if not output.said or NO_SOURCE in observed.notes:
        return
    if heard and not speech:
        yield warning("silent_source")
    elif heard and heard[0].start_s < speech[0][0] - NOTABLE_DELAY_S:
        yield warning("spoke_first", at_s=heard[0].start_s, source_s=speech[0][0])
    if heard and observed.packets.stops_mid_speech and not observed.cut_short:
        yield warning("stops_mid_sound", reason=observed.end_reason)


def _service(observed: Observations) -> Iterator[Finding]:
    notes, output, last_error = observed.notes, observed.output, observed.last_error
    if last_error and output.words and last_error[0] >= output.words[-1].arrived_s and observed.ended_by == "system":
        yield doubtful("reported_error", text=last_error[1])
    for text in notes.get("error", []):
        if text not in (observed.end_reason or ""):
            yield warning("service_error", text=text)
    yield from (warning("service_warning", text=text) for text in notes.get("warning", []))
    yield from (warning("unreadable_message", text=start[:80]) for start in notes.get("unreadable", [])[:1])
    if observed.renewals_s:
        yield warning("renewed", times_s=observed.renewals_s[:_MOST_RENEWALS])
    if observed.cumulative_text:
        yield found("doubtful" if observed.text_only else "warning", "cumulative_text")
    yield from (warning("not_relayed", reason=lacking) for lacking in notes.get("ice", []))
    if "half_sample" in notes:
        yield warning("half_sample")
    arrivals_s = (observed.heard if observed.heard.words else observed.captions).arrivals_s
    if observed.farewell_s is not None and arrivals_s and arrivals_s[-1] > observed.farewell_s:
        yield warning("flushed", at_s=observed.farewell_s)


def _timing(observed: Observations) -> Iterator[Finding]:
    instrument = observed.instrument
    lateness, loop_lag = instrument.send_lateness_ms, instrument.loop_lag_ms
    if observed.source_kind.startswith("log"):
        yield warning("simulated_times")
    elif lateness.max is None:
        if observed.heard.words and not observed.imported:
            yield warning("no_send_times")
    elif not within_limits(lateness) and within_limits(loop_lag) and observed.source_kind == "microphone":
        yield warning("late_microphone", max_ms=lateness.max, p99_ms=lateness.p99)
    elif not (within_limits(lateness) and within_limits(loop_lag)):
        worst = {"max_ms": max(lateness.max, loop_lag.max or 0), "p99_ms": max(lateness.p99 or 0, loop_lag.p99 or 0)}
        yield warning("late_probe", **worst, max_limit_ms=MAX_LIMIT_MS, p99_limit_ms=P99_LIMIT_MS)
    if (blocked_ms := instrument.send_blocked_ms.max or 0) > 1000 * NOTABLE_DELAY_S:
        yield warning("blocked_send", blocked_ms=blocked_ms)
    if "dropout" in observed.notes:
        yield warning("device_dropout", actions=observed.notes["dropout"])
    yield from (warning("proxy", address=address) for address in observed.notes.get("proxy", []))
    network = observed.network
    if network and network.lost > NOTABLE_LOSS * (total := network.packets + network.lost):
        yield warning("lost_packets", lost=network.lost, total=total)


def _playback(observed: Observations) -> Iterator[Finding]:
    packets = observed.packets
    if not observed.heard.words:
        return
    if packets.has_long_stall:
        yield warning("stalls", count=len(packets.stalls_s))
    if not packets.streams_silence:
        return
    span_s = packets.arrivals_s[-1] - packets.arrivals_s[0]
    if not likely_rate(observed) and span_s > 5 and (speed := sum(packets.durations_s[:-1]) / span_s) > TOO_FAST:
        yield warning("too_fast", speed=speed)
    if observed.settings.playout == "queue" and packets.queued_silence_s > NOTABLE_DELAY_S:
        yield warning("queued_silence", delay_s=packets.queued_silence_s)


def _words(observed: Observations) -> Iterator[Finding]:
    settings, heard = observed.settings, observed.heard.words
    if observed.reference is None and (heard or observed.captions.words):
        yield warning("no_reference")
    if observed.source_kind == "microphone" and heard:
        yield warning("microphone_laal")
    if heard and not _is_fitted(settings):
        model = settings.asr if settings.align == "whisper" else ctc.model_name(settings.align_model, settings.language)
        yield warning("unfitted_times", model=model)


def _is_fitted(settings: Settings) -> bool:
    if settings.align == "ctc":
        return ctc.model_name(settings.align_model, settings.language) == ctc.ENGLISH_MODEL
    return size_of(recognisers.whisper_of(settings.asr)) in TIMINGS


def _recognition(observed: Observations, caption_agreement: float | None) -> Iterator[Finding]:
    settings, heard = observed.settings, observed.heard
    weak = recognisers.weakness(settings.asr, settings.language) if heard.words else None
    if caption_agreement is not None and caption_agreement < NOTABLY_LOW_AGREEMENT:
        yield warning("unlike_captions", agreement=caption_agreement, **(weak.values if weak else {}))
    elif weak and caption_agreement is None:
        yield weak
    if heard.doubtful:
        yield warning("unsure_speech", places_s=heard.doubtful[:_MOST_PLACES], count=len(heard.doubtful))
    if heard.words and observed.reference and settings.language == "en" and not recognisers.spellings_for(settings):
        yield warning("no_spellings", folder=settings.asr)
