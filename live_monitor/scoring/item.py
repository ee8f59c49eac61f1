"""Measure one item from its observations: each metric as a number or the reason for none, and the signature."""

from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from live_monitor import metrics
from live_monitor.analysis.directions import directions_of
from live_monitor.analysis.links import linking
from live_monitor.analysis.observations import Observations, anchored, lagging_lengths
from live_monitor.analysis.sentences.segmenters import Choice
from live_monitor.catalogue import AT_AN_EVEN_PACE, IN_WORDS, Metrics, kind_of, needing
from live_monitor.inputs.item import AS_HEARD, BEGAN, NO_SOURCE
from live_monitor.inputs.unmasked import signed
from live_monitor.languages import unit_name
from live_monitor.metrics.aggregation import Figures, corpus_quality, split
from live_monitor.metrics.number_forms import compared_pair
from live_monitor.metrics.text_quality import TEXT_NORMALISER, normaliser_name, tokeniser_name
from live_monitor.models import bert_files, hub, recognisers
from live_monitor.result import Item, Scored, Verdict
from live_monitor.scoring import by_cause, by_number, by_sentence, by_turn, by_word, checks, delivery, pairing, streams
from live_monitor.scoring.counting import as_spoken, reference_length
from live_monitor.scoring.directions import as_direction, joined
from live_monitor.scoring.verdict import Measured
from live_monitor.settings import Expect
from live_monitor.speech import asr, ctc
from live_monitor.wording import (
    NEVER_HEARD,
    NO_REFERENCE,
    NO_SOURCE_SPEECH,
    NO_SPEECH,
    NO_TEXT,
    NOTHING_SENT,
    SOURCE_CUT,
    TAIL_CUT,
)

Pairs = dict[str, list[tuple[str, str]]]

_COUNTS_WORDS = "the source is text, and the log counts its words, not time"
_ONE_SPEAKER = "it takes one speaker to talk all through the call, and this has two"
_OF_ONE_SPEAKER = (*AT_AN_EVEN_PACE, "start_offset_s")
_ABOUT_LAAL = ("no_reference", "talk_laal", "microphone_laal")
_CLOCKS = {
    "stream": "live-edge",
    "log-delays": "simulated-delays",
    "log-elapsed": "simulated-elapsed",
    "untimed": "none",
}
_version = cache(version)


def measure_item(observed: Observations) -> Measured:
    if not observed.settings.between:
        return _one_way(observed)
    parts = {name: _one_way(each, is_two_way=True) for name, each in directions_of(observed).items()}
    unlinked = replace(observed, settings=replace(observed.settings, word_lag=False), segmenter=Choice(None))
    call = _one_way(unlinked, is_two_way=True).draft
    has_output = any(each.draft.item.output_words for each in parts.values())
    drafts = {name: as_direction(name, each.draft, call_has_output=has_output) for name, each in parts.items()}
    signature = {name: value for each in drafts.values() for name, value in each.signature.items()}
    signature |= {name: call.signature[name] for name in ("lang", "unit", "output", "ref", "norm", "tok", "between")}
    signature.pop("source-lang", None)
    call = call.model_copy(update={"settings": observed.settings, "signature": signature})
    return Measured(draft=joined(call, drafts), lacked_model=any(each.lacked_model for each in parts.values()))


def _one_way(observed: Observations, *, is_two_way: bool = False) -> Measured:
    observed, linked = by_word.accounted_for(as_spoken(observed))
    linked = streams.without_gaps(observed, linked)
    speech, text = by_sentence.match(observed, observed.heard.said), by_sentence.match(observed, observed.captions.said)
    output = text if observed.text_only else speech
    pairs = _pairs(observed, speech, text)
    of_parts = by_sentence.figures(observed, output) | by_word.figures(observed, linked)
    of_parts |= delivery.figures(observed, linked)
    is_accounted = not isinstance(of_parts["delivered_share"], str)
    numbers = by_number.numbers(observed, linked) if is_accounted else []
    of_parts |= by_number.figures(numbers, of_parts["delivered_share"])
    turns = by_turn.turns(observed, linked, is_accounted=is_accounted)
    of_parts |= by_turn.figures(observed, turns, linked.reason)
    of_parts |= dict.fromkeys(_OF_ONE_SPEAKER if is_two_way else (), _ONE_SPEAKER)
    metrics, not_measured = item_metrics(observed, pairs, of_parts)
    findings = [
        *checks.findings(observed, metrics.caption_agreement),
        *delivery.findings(observed, linked),
        *by_sentence.findings(observed, output),
        *by_word.findings(observed, linked),
    ]
    findings = [each for each in findings if not (is_two_way and each.code in _ABOUT_LAAL)]
    item = Item(
        id=observed.id,
        source_id=observed.source_id,
        source_name=observed.source_name,
        language=observed.settings.language,
        ended_by=observed.ended_by,
        end_reason=observed.end_reason,
        timed=observed.source_kind != "untimed",
        source_duration_s=observed.source_duration_s,
        reference=observed.reference,
        reference_length=_lengths(observed)[1],
        source_text=observed.annotations.source_text,
        transcript=observed.heard.text,
        system_text=observed.captions.text,
        metrics=metrics,
        not_measured=not_measured,
        words=observed.heard.words,
        text_words=observed.captions.words,
        source_words=linked.source_words,
        links=linked.links,
        diagnosis=by_cause.diagnosis(observed, linked.links),
        stages=by_cause.stages(observed, linked.links),
        missed=linked.missed if is_accounted else [],
        added=linked.added if is_accounted else [],
        numbers=numbers,
        turns=turns,
        two_way=is_two_way,
        source_speech=observed.source.speech,
        heard_speech=observed.heard.speech,
        segments=output.segments,
        invented=output.invented if output.segments else [],
        instrument=observed.instrument,
        network=observed.network,
        streams=observed.streams,
        findings=streams.with_findings(pairing.with_findings(findings, observed, linked), observed, linked),
        verdict=Verdict(),
        announcements=observed.announcements,
        renewals_s=observed.renewals_s,
        leak=observed.sound.leak,
        output_rate=observed.rate,
        output_rate_origin=observed.rate_origin,
        likely_output_rate=checks.likely_rate(observed),
    )
    scored = Scored(
        item=item,
        settings=observed.settings,
        output=_timed(observed),
        source_kind=observed.source_kind,
        source_language=observed.source.language,
        signature=_signature(observed, linked=bool(linked.source_words)),
        pairs=pairs,
        recording=observed.folder,
        cause=observed.cause,
    )
    return Measured(draft=scored, lacked_model=linked.failure is not None)


def _timed(observed: Observations) -> Expect:
    return "text" if observed.text_only or observed.expect == "text" or observed.folder is None else "speech"


def _pairs(observed: Observations, speech: by_sentence.Matched, text: by_sentence.Matched) -> Pairs:
    if (reference := observed.reference) is None:
        return {}
    language = observed.settings.language
    if any(each.reference for each in speech.segments):
        pairs = {"asr": speech.pairs(language), "text": text.pairs(language)}
    else:
        pairs = {"asr": [(observed.heard.text, reference)], "text": [(observed.captions.text, reference)]}
    if observed.folder is None:  # text from a file, with no speech to be scored
        return {"text": pairs["text"]}
    return pairs | {"asr": [_normalised(observed, *pair) for pair in pairs["asr"]]}


def _normalised(observed: Observations, hypothesis: str, reference: str) -> tuple[str, str]:
    settings = observed.settings
    spellings = recognisers.spellings_for(settings)
    return compared_pair(hypothesis, reference, settings.language, spellings, stock=bool(settings.protocol))


def _caption_agreement(observed: Observations) -> float | str:
    if not (observed.heard.words and observed.captions.words):
        return NO_SPEECH if observed.captions.words else NO_TEXT
    heard, written = _normalised(observed, observed.heard.text, observed.captions.text)
    return (metrics.chrf([heard], [written]) or 0) / 100


def _signature(observed: Observations, *, linked: bool) -> dict[str, str]:
    settings, pacing, paced = observed.settings, observed.pacing, not (observed.imported or observed.streams)
    heard = observed.folder is not None
    align = f"whisper-{asr.REVISION}"
    recogniser = recognisers.of_output(settings)
    commits = hub.signed("asr", recogniser, recognisers.revision(recogniser)) if heard else {}
    if settings.align == "ctc" and heard:
        aligner = ctc.model_name(settings.align_model, settings.language)
        align += f"+ctc-{ctc.REVISION}-{aligner}"
        commits |= hub.signed("align", aligner)
    segmenter: str = observed.segmenter.name or "none"
    if segmenter == "segale":
        segmenter += f"-{settings.embedding_model}"
        commits |= hub.signed("segmenter", settings.embedding_model)
    if linked:
        commits |= hub.signed("links", settings.link_model, bert_files.revision(settings.link_model))
    reads_source = observed.segmenter.name == "segale" or "comet" in settings.metrics or linked
    source_lang = settings.source_lang if reads_source else None
    links = f"{Path(settings.link_model).name.removeprefix('paraphrase-multilingual-')}-{linking.REVISION}"
    optional = {"links": links if linked else None, "source-lang": source_lang, "protocol": settings.protocol}
    optional["offset"] = next((f"{float(each):g}s" for each in observed.notes.get(BEGAN, [])), None)
    optional["between"] = ",".join(settings.heard_languages) if settings.between else None
    if heard and observed.source.language:
        of_source = recognisers.hearing(settings.asr, [observed.source.language])
        optional["source-asr"] = None if of_source == recogniser else of_source
    optional["network"] = pacing.network
    if observed.session:
        optional["session"] = signed(observed.session)
    optional["output-rate"] = str(settings.output_rate) if settings.output_rate else None
    return {
        "live-monitor": _version("live-monitor"),
        "lang": settings.language,
        "unit": unit_name(settings.language),
        "source": "log" if observed.words_read else observed.source_kind.partition("-")[0],
        "clock": "words" if observed.words_read else _CLOCKS.get(observed.source_kind, "wall"),
        "output": _timed(observed),
        "ref": "none" if observed.reference is None else "given",
        "asr": recogniser if heard else "none",
        "device": f"{settings.device}-int8" if heard else "none",
        "align": align if heard else "none",
        "anchor": settings.anchor,
        "playout": f"{settings.playout}+{buffer_ms:g}ms"
        if (buffer_ms := settings.jitter_buffer_ms)
        else settings.playout,
        "segmenter": segmenter,
        "sentences": "none" if segmenter == "none" else "asr" if observed.sentences_by_asr else "given",
        "frame": f"{pacing.frame_ms:g}ms" if paced else "none",
        "quiet": f"{pacing.quiet_s:g}s{'+owed' * pacing.waits_for_answers}" if paced else "none",
        "tail": f"{pacing.max_tail_s:g}s" if paced else "none",
        "norm": normaliser_name(settings.language, recognisers.spellings_for(settings), stock=bool(settings.protocol))
        if heard
        else TEXT_NORMALISER,
        "tok": tokeniser_name(settings.language),
        "sacrebleu": _version("sacrebleu"),
    } | {name: value for name, value in (optional | commits).items() if value}


def item_metrics(observed: Observations, pairs: Pairs, of_parts: Figures) -> tuple[Metrics, dict[str, str]]:
    """The metrics, and a reason for each that is null."""
    figures = _lagging(observed) | _offsets(observed) | _packets(observed) | _text(observed, pairs) | of_parts
    figures |= _connection(observed)
    figures["caption_agreement"] = _caption_agreement(observed)
    if observed.heard.words:
        figures |= _quality("asr", pairs, observed.settings.language)
    if observed.source_kind in AS_HEARD:
        file = "a stereo file" if observed.source_kind == "stereo" else "a file"
        figures |= dict.fromkeys(needing("arrivals"), f"{file} does not show when packets arrived")
    if observed.source_kind == "untimed":
        timed = [name for name in Metrics.model_fields if kind_of(name).unit not in ("points", "share")]
        figures |= dict.fromkeys(timed, _COUNTS_WORDS if observed.words_read else NEVER_HEARD)
    figures |= _in_words(observed) | streams.figures(observed)
    return split({name: figures.get(name, NO_SPEECH) for name in Metrics.model_fields})


def _lengths(observed: Observations, *, of_text: bool = False) -> tuple[float, int | None]:
    sent_s = observed.source_sent_s if observed.source_was_cut else observed.source_duration_s
    length = None if observed.reference is None else reference_length(observed, observed.reference, of_text=of_text)
    return lagging_lengths(observed.source_duration_s, sent_s, length)


def _either(value: float | None, reason: str) -> float | str:
    return reason if value is None else value


def _lagging(observed: Observations) -> Figures:
    if not observed.text_only:
        delays_s, arrivals_s = anchored(observed.heard.words, observed.settings.anchor), observed.heard.arrivals_s
    else:
        delays_s = arrivals_s = observed.captions.arrivals_s
    if not delays_s:
        return {}
    lengths = _lengths(observed)
    no_words = "the reference has no words"
    return {
        "laal_s": _either(metrics.laal(delays_s, *lengths), NOTHING_SENT),
        "arrival_laal_s": _either(metrics.laal(arrivals_s, *lengths), NOTHING_SENT),
        "yaal_s": _either(metrics.yaal(delays_s, *lengths), "no word was heard before the source ended"),
        "al_s": _either(metrics.al(delays_s, *lengths), no_words if lengths[0] else NOTHING_SENT),
        # These two assume that the output is whole.
        "ap": SOURCE_CUT if observed.source_was_cut else _either(metrics.ap(delays_s, *lengths), no_words),
        "dal_s": SOURCE_CUT if observed.source_was_cut else _either(metrics.dal(delays_s, *lengths), NOTHING_SENT),
    }


def _in_words(observed: Observations) -> Figures:
    """As SimulEval counts them: a word is whatever stands between spaces."""
    if (read := observed.words_read) is None:
        return dict.fromkeys(IN_WORDS, "it is only for a SimulEval log whose source is text")
    reference = observed.reference
    length = None if reference is None else len(reference if read.by_character else reference.split())
    formulas = zip(IN_WORDS, (metrics.laal, metrics.al, metrics.dal, metrics.ap), strict=True)
    return {name: _either(formula(read.delays, read.source_length, length), NO_TEXT) for name, formula in formulas}


def _offsets(observed: Observations) -> Figures:
    if not observed.heard.words:
        return {}
    start_s = metrics.start_offset([word.start_s for word in observed.heard.words])
    return {"start_offset_s": _either(start_s, NO_SPEECH), "end_offset_s": _end_offset(observed)}


def _end_offset(observed: Observations) -> float | str:
    if observed.source_was_cut:
        return SOURCE_CUT
    if observed.source_end_s is None:
        return "the source's audio was not found" if NO_SOURCE in observed.notes else NO_SOURCE_SPEECH
    offset_s = metrics.end_offset([word.end_s for word in observed.heard.words], observed.source_end_s)
    if observed.tail_was_cut:
        return f"{TAIL_CUT}; it is at least {offset_s:.2f} s"
    return _either(offset_s, NO_SPEECH)


def _packets(observed: Observations) -> Figures:
    packets = observed.packets
    if not observed.heard.words:
        return {}
    figures: Figures = {
        "backlog_max_s": packets.backlog_max_s,
        "stall_count": len(packets.stalls_s),
        "stall_total_s": float(sum(packets.stalls_s)),
    }
    if packets.streams_silence or observed.announcements or observed.sound.leak:
        what = "streams silence" if packets.streams_silence else "sends more than the translation"
        reason = f"the system {what}, so its packets say nothing about its speech"
        return figures | dict.fromkeys(["audio_end_offset_s", "atd_s", "gap_count", "gap_total_s"], reason)
    chunks = packets.arrivals_s, packets.durations_s
    end_offset_s = metrics.audio_end_offset(*chunks, observed.source_duration_s)
    gaps_s = metrics.gaps(*chunks)
    return figures | {
        "audio_end_offset_s": TAIL_CUT if observed.tail_was_cut else _either(end_offset_s, NO_SPEECH),
        "atd_s": _either(metrics.atd(*chunks), NO_SPEECH),
        "gap_count": len(gaps_s),
        "gap_total_s": float(sum(gaps_s)),
    }


def _connection(observed: Observations) -> Figures:
    start, network = observed.start, observed.network
    figures: Figures = dict.fromkeys(["connect_s", "ready_s"], "the recording does not show how long that took")
    if start and start.connecting_ns is not None:
        figures["ready_s"] = ((start.ready_ns or start.at_ns) - start.connecting_ns) / 1e9
        if start.connected_ns is not None:
            figures["connect_s"] = (start.connected_ns - start.connecting_ns) / 1e9
    loss = network.lost / (network.packets + network.lost) if network and network.packets else None
    return figures | {
        "round_trip_s": _either(observed.round_trip_s, "the transport gave no round trip"),
        "packet_loss": _either(loss, "the transport does not show lost packets"),
    }


def _text(observed: Observations, pairs: Pairs) -> Figures:
    if not observed.captions.arrivals_s:
        return dict.fromkeys(needing("text"), NO_TEXT)
    lengths = _lengths(observed, of_text=True)
    firsts_s = [word.start_s if word.first_s is None else word.first_s for word in observed.captions.words]
    return _quality("text", pairs, observed.settings.language) | {
        "text_laal_s": _either(metrics.laal(observed.captions.arrivals_s, *lengths), SOURCE_CUT),
        "text_first_laal_s": _either(metrics.laal(firsts_s, *lengths), SOURCE_CUT),
        "erasure": _either(observed.erasure, NO_TEXT),
    }


def _quality(kind: str, pairs: Pairs, language: str) -> Figures:
    if kind not in pairs:
        return {f"{kind}_bleu": NO_REFERENCE, f"{kind}_chrf": NO_REFERENCE}
    return corpus_quality(kind, pairs[kind], language)
