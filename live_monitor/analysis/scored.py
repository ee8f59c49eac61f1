"""Score one item from its evidence, with the signature of the settings behind it."""

from functools import cache
from importlib.metadata import version

from live_monitor.analysis import longform
from live_monitor.analysis.evidence import Evidence
from live_monitor.analysis.figures import Pairs, item_metrics
from live_monitor.analysis.warnings import item_warnings
from live_monitor.languages import unit_name
from live_monitor.metrics.normalise import normaliser, normaliser_name
from live_monitor.metrics.quality import tokeniser_name
from live_monitor.result import Item, Scored
from live_monitor.speech import ctc, models, recogniser

_CLOCKS = {"log-delays": "simulated-delays", "log-elapsed": "simulated-elapsed", "untimed": "none"}
_version = cache(version)


def score_item(evidence: Evidence) -> Scored:
    speech, text = longform.match(evidence, evidence.said), longform.match(evidence, evidence.text_said)
    output = text if evidence.text_only else speech
    pairs = _pairs(evidence, speech, text)
    metrics, not_measured = item_metrics(evidence, pairs, longform.figures(evidence, output))
    item = Item(
        id=evidence.id,
        source_id=evidence.source_id,
        source_name=evidence.source_name,
        ended_by=evidence.ended_by,
        end_reason=evidence.end_reason,
        timed=evidence.source_kind != "untimed",
        source_duration_s=evidence.source_duration_s,
        reference=evidence.reference,
        source_text=evidence.annotations.source_text,
        transcript=evidence.transcript,
        system_text=evidence.system_text,
        metrics=metrics,
        not_measured=not_measured,
        words=evidence.words,
        text_words=evidence.text_words,
        source_speech=evidence.source_speech,
        heard_speech=evidence.speech,
        segments=output.segments,
        invented=output.invented if output.segments else [],
        instrument=evidence.instrument,
        network=evidence.network,
        warnings=[*item_warnings(evidence), *longform.warnings(evidence, output)],
    )
    language = evidence.settings.language
    return Scored(item=item, language=language, signature=_signature(evidence), pairs=pairs, recording=evidence.folder)


def _pairs(evidence: Evidence, speech: longform.Matched, text: longform.Matched) -> Pairs:
    if (reference := evidence.reference) is None:
        return {}
    language = evidence.settings.language
    if any(each.reference for each in speech.segments):
        pairs = {"asr": speech.pairs(language), "text": text.pairs(language)}
    else:
        pairs = {"asr": [(evidence.transcript, reference)], "text": [(evidence.system_text, reference)]}
    if evidence.folder is None:  # text from a file, with no speech to be scored
        return {"text": pairs["text"]}
    normalise = normaliser(language, models.spellings_for(evidence.settings))
    return pairs | {"asr": [(normalise(hypothesis), normalise(wanted)) for hypothesis, wanted in pairs["asr"]]}


def _signature(evidence: Evidence) -> dict[str, str]:
    settings, pacing, paced = evidence.settings, evidence.pacing, not evidence.imported
    heard = evidence.folder is not None
    align = f"whisper-{recogniser.REVISION}"
    if settings.align == "ctc" and heard:
        align += f"+ctc-{ctc.REVISION}-{ctc.model_name(settings.align_model, settings.language)}"
    segmenter: str = evidence.segmenter.name or "none"
    if segmenter == "segale":
        segmenter += f"-{settings.embedding_model}"
    reads_source = evidence.segmenter.name == "segale" or "comet" in settings.metrics
    source_lang = settings.source_lang if reads_source else None
    return {
        "live-monitor": _version("live-monitor"),
        "lang": settings.language,
        "unit": unit_name(settings.language),
        "source": evidence.source_kind.partition("-")[0],
        "clock": _CLOCKS.get(evidence.source_kind, "wall"),
        "output": "text" if evidence.text_only or not heard else "speech",
        "ref": "none" if evidence.reference is None else "given",
        "asr": settings.asr if heard else "none",
        "device": f"{settings.device}-int8" if heard else "none",
        "align": align if heard else "none",
        "anchor": settings.anchor,
        "playout": settings.playout,
        "segmenter": segmenter,
        "sentences": "none" if segmenter == "none" else "asr" if evidence.sentences_by_asr else "given",
        "frame": f"{pacing.frame_ms:g}ms" if paced else "none",
        "quiet": f"{pacing.quiet_s:g}s" if paced else "none",
        "tail": f"{pacing.max_tail_s:g}s" if paced else "none",
        "norm": normaliser_name(settings.language, models.spellings_for(settings)) if heard else "none",
        "tok": tokeniser_name(settings.language),
        "sacrebleu": _version("sacrebleu"),
    } | {name: value for name, value in (("source-lang", source_lang), ("protocol", settings.protocol)) if value}
