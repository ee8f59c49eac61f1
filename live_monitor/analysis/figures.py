"""An item's metrics, from its evidence. Each is a number, or the reason that there is none."""

from live_monitor import metrics
from live_monitor.analysis.evidence import NO_SOURCE, Evidence, anchored
from live_monitor.catalogue import kind_of
from live_monitor.languages import units
from live_monitor.result import Metrics

Figures = dict[str, float | str]
Pairs = dict[str, list[tuple[str, str]]]

NO_SPEECH = "no speech was heard"
NO_TEXT = "the system sent no text"
NO_REFERENCE = "no reference was given"
SOURCE_CUT = "the call ended before the source did"


def item_metrics(evidence: Evidence, pairs: Pairs, by_sentence: Figures) -> tuple[Metrics, dict[str, str]]:
    """The metrics, and a reason for each that is null."""
    figures = _lagging(evidence) | _offsets(evidence) | _packets(evidence) | _text(evidence, pairs) | by_sentence
    if evidence.words:
        figures |= _quality("asr", pairs, evidence.settings.language)
    if evidence.source_kind == "stereo":
        by_arrival = ["arrival_laal_s", "backlog_max_s", "audio_end_offset_s", "atd_s", "gap_count", "gap_total_s"]
        figures |= dict.fromkeys(by_arrival, "a stereo file does not show when packets arrived")
    if evidence.source_kind == "untimed":
        timed = [name for name in Metrics.model_fields if kind_of(name).unit not in ("points", "share")]
        figures |= dict.fromkeys(timed, "a finished translation does not show when it was heard")
    return split({name: figures.get(name, NO_SPEECH) for name in Metrics.model_fields})


def split(figures: Figures) -> tuple[Metrics, dict[str, str]]:
    reasons = {name: value for name, value in figures.items() if isinstance(value, str)}
    numbers = {name: round(value, 6) for name, value in figures.items() if not isinstance(value, str)}
    return Metrics(**numbers), reasons


def lagging_lengths(
    source_duration_s: float, source_sent_s: float, reference: str | None, language: str
) -> tuple[float, int | None]:
    """T and m. With no reference, the words so far can only be spread over the source played so far."""
    if reference is None:
        return min(source_duration_s, source_sent_s), None
    return source_duration_s, len(units(reference, language))


def _lengths(evidence: Evidence) -> tuple[float, int | None]:
    sent_s = evidence.source_sent_s if evidence.source_was_cut else evidence.source_duration_s
    return lagging_lengths(evidence.source_duration_s, sent_s, evidence.reference, evidence.settings.language)


def _either(value: float | None, reason: str) -> float | str:
    return reason if value is None else value


def _lagging(evidence: Evidence) -> Figures:
    if evidence.packets.arrivals_s:
        delays_s, arrivals_s = anchored(evidence.words, evidence.settings.anchor), evidence.arrivals_s
    else:  # a system that sends only text
        delays_s = arrivals_s = evidence.text_arrivals_s
    if not delays_s:
        return {}
    lengths = _lengths(evidence)
    unsent, no_words = "none of the source was sent", "the reference has no words"
    return {
        "laal_s": _either(metrics.laal(delays_s, *lengths), unsent),
        "arrival_laal_s": _either(metrics.laal(arrivals_s, *lengths), unsent),
        "yaal_s": _either(metrics.yaal(delays_s, *lengths), "no word was heard before the source ended"),
        "al_s": _either(metrics.al(delays_s, *lengths), no_words if lengths[0] else unsent),
        # These two assume that the output is whole.
        "ap": SOURCE_CUT if evidence.source_was_cut else _either(metrics.ap(delays_s, *lengths), no_words),
        "dal_s": SOURCE_CUT if evidence.source_was_cut else _either(metrics.dal(delays_s, *lengths), unsent),
    }


def _offsets(evidence: Evidence) -> Figures:
    if not evidence.words:
        return {}
    start_s = metrics.start_offset([word.start_s for word in evidence.words])
    return {"start_offset_s": _either(start_s, NO_SPEECH), "end_offset_s": _end_offset(evidence)}


def _end_offset(evidence: Evidence) -> float | str:
    if evidence.source_was_cut:
        return SOURCE_CUT
    if not evidence.source_speech:
        return (
            "the source's audio was not found" if NO_SOURCE in evidence.notes else "no speech was found in the source"
        )
    offset_s = metrics.end_offset([word.end_s for word in evidence.words], evidence.source_speech[-1][1])
    if evidence.tail_was_cut:
        return f"the call was cut before the system fell quiet; it is at least {offset_s:.2f} s"
    return _either(offset_s, NO_SPEECH)


def _packets(evidence: Evidence) -> Figures:
    packets = evidence.packets
    if not evidence.words:
        return {}
    figures: Figures = {"backlog_max_s": packets.backlog_max_s}
    if packets.streams_silence:
        reason = "the system streams silence, so its packets say nothing about its speech"
        return figures | dict.fromkeys(["audio_end_offset_s", "atd_s", "gap_count", "gap_total_s"], reason)
    chunks = packets.arrivals_s, packets.durations_s
    end_offset_s = metrics.audio_end_offset(*chunks, evidence.source_duration_s)
    cut = "the call was cut before the system fell quiet"
    gaps_s = metrics.gaps(*chunks)
    return figures | {
        "audio_end_offset_s": cut if evidence.tail_was_cut else _either(end_offset_s, NO_SPEECH),
        "atd_s": _either(metrics.atd(*chunks), NO_SPEECH),
        "gap_count": len(gaps_s),
        "gap_total_s": float(sum(gaps_s)),
    }


def _text(evidence: Evidence, pairs: Pairs) -> Figures:
    if not evidence.text_arrivals_s:
        return dict.fromkeys(["text_laal_s", "text_bleu", "text_chrf"], NO_TEXT)
    laal_s = metrics.laal(evidence.text_arrivals_s, *_lengths(evidence))
    return _quality("text", pairs, evidence.settings.language) | {"text_laal_s": _either(laal_s, SOURCE_CUT)}


def _quality(kind: str, pairs: Pairs, language: str) -> Figures:
    if kind not in pairs:
        return {f"{kind}_bleu": NO_REFERENCE, f"{kind}_chrf": NO_REFERENCE}
    return corpus_quality(kind, pairs[kind], language)


def corpus_quality(kind: str, pairs: list[tuple[str, str]], language: str) -> Figures:
    hypotheses, references = zip(*pairs, strict=True)
    too_short = "BLEU needs a reference of at least four tokens; see chrF"
    return {
        f"{kind}_bleu": _either(metrics.bleu(hypotheses, references, language), too_short),
        f"{kind}_chrf": _either(metrics.chrf(hypotheses, references), "the reference is empty once normalised"),
    }
