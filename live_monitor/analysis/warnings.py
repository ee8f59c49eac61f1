"""An item's warnings. Each says what happened, why it matters and what to try."""

from collections.abc import Iterator

from live_monitor.analysis.evidence import Evidence
from live_monitor.analysis.instrument import MAX_LIMIT_MS, P99_LIMIT_MS
from live_monitor.speech.recogniser import is_fitted

NOTABLE_DELAY_S = 0.1
TOO_FAST = 1.25


def item_warnings(evidence: Evidence) -> list[str]:
    return [*_ending(evidence), *_timing(evidence), *_playback(evidence), *_words(evidence)]


def _ending(evidence: Evidence) -> Iterator[str]:
    said = evidence.words or evidence.text_arrivals_s
    partial = " The figures cover only what was heard until then." if said else ""
    reason = (evidence.end_reason or "").rstrip(".")
    when = f" at {evidence.ended_s:.1f} s" if evidence.source_sent_s else ""
    if evidence.ended_by == "error":
        yield f"The call failed{when}: {reason or 'no reason was recorded'}.{partial}"
    elif evidence.ended_by == "interrupted":
        yield f"The run was interrupted{when}{f': {reason}' if reason else ''}.{partial}"
    elif evidence.ended_by == "deadline":
        yield (
            f"The system had not fallen quiet {evidence.pacing.max_tail_s:g} s after the source ended, so its "
            f"tail may be cut.{partial} Raise --max-tail-s to wait longer."
        )

    received_s = sum(evidence.packets.durations_s)
    if received_s and not evidence.words:
        yield (
            f"No speech was heard in the {received_s:.1f} s of audio that came back, so there is no latency to "
            "report. Check the system's target language, and the sample rate and format."
        )
    elif not said and evidence.source_sent_s:
        yield "No speech was heard: the system sent no audio. Check its URL, the adapter and --quiet-s."


def _timing(evidence: Evidence) -> Iterator[str]:
    instrument = evidence.instrument
    lateness, loop_lag = instrument.send_lateness_ms, instrument.loop_lag_ms
    if lateness.max is None:
        if evidence.words:
            yield "The recording holds no times of sends, so its timing error is unknown."
    elif not instrument.trusted:
        yield (
            f"Not trusted: this machine ran the probe up to {max(lateness.max, loop_lag.max or 0):.0f} ms late "
            f"(p99 {max(lateness.p99 or 0, loop_lag.p99 or 0):.0f} ms; the limits are {MAX_LIMIT_MS} and "
            f"{P99_LIMIT_MS}), and times may be late by as much. Free the machine, or use --live-asr none."
        )
    if (blocked_ms := instrument.send_blocked_ms.max or 0) > 1000 * NOTABLE_DELAY_S:
        yield (
            f"A send was blocked for {blocked_ms:.0f} ms, so the source reached the system late. "
            "That is the system's or the network's doing, and counts as its lag."
        )
    if evidence.proxy:
        yield f"The call went through the proxy {evidence.proxy}, whose delay counts as the system's."


def _playback(evidence: Evidence) -> Iterator[str]:
    packets = evidence.packets
    if packets.stalls and evidence.words:
        yield (
            f"Playback ran dry in the middle of a sound (stalls: {packets.stalls}). "
            "A word that starts close to such a stall may be placed on the wrong side of it, and be out by its length."
        )
    if not packets.streams_silence or not evidence.words:
        return
    span_s = packets.arrivals_s[-1] - packets.arrivals_s[0]
    if span_s > 5 and (speed := sum(packets.durations_s[:-1]) / span_s) > TOO_FAST:
        yield (
            f"Audio came {speed:.1f} times as fast as it plays. If the system's sample rate is not the one "
            "assumed, every figure is wrong: give it with --set output_rate=HZ."
        )
    if evidence.settings.playout == "queue" and packets.queued_silence_s > NOTABLE_DELAY_S:
        yield (
            f"Silence waiting in the player delayed speech by up to {packets.queued_silence_s:.2f} s. The system "
            "streams silence, so one stall delays all that follows. Use --playout drain to skip queued silence."
        )


def _words(evidence: Evidence) -> Iterator[str]:
    settings = evidence.settings
    if evidence.reference is None and (evidence.words or evidence.text_arrivals_s):
        yield "No reference was given, so LAAL takes its length from the output. Give --ref or --ref-file."
    if evidence.doubtful:
        places = ", ".join(f"{start:.1f}-{end:.1f}" for start, end in evidence.doubtful[:5])
        more = " and more" if len(evidence.doubtful) > 5 else ""
        yield (
            f"The recogniser was unsure of the speech at {places} s{more}. Miscounted words move LAAL: "
            "read the transcript, or score again with a larger --asr."
        )
    if evidence.other_languages:
        yield (
            f"Some speech sounds like {', '.join(evidence.other_languages)}, not {settings.language}. Whisper may "
            "have translated it, so words and scores can flatter the system. Check --lang."
        )
    if evidence.words and not is_fitted(settings.asr, settings.language):
        yield (
            f"Word times from {settings.asr} in {settings.language} have not been checked against known truth, so "
            "LAAL has no stated accuracy. The offsets come from the waveform, and are unaffected."
        )
