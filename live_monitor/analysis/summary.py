"""Put items together into a result: their summary, and the signature of the settings behind it."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

from live_monitor.analysis.evidence import Evidence
from live_monitor.analysis.figures import Figures, corpus_quality, item_metrics, split
from live_monitor.analysis.warnings import item_warnings
from live_monitor.languages import unit_name
from live_monitor.metrics.normalise import normaliser, normaliser_name
from live_monitor.metrics.quality import tokeniser_name
from live_monitor.result import Item, Metrics, Result, Scored, Summary
from live_monitor.speech.recogniser import REVISION


def score_item(evidence: Evidence) -> Scored:
    metrics, not_measured = item_metrics(evidence)
    item = Item(
        id=evidence.id,
        source_id=evidence.id,
        source_name=evidence.source_name,
        ended_by=evidence.ended_by,
        end_reason=evidence.end_reason,
        source_duration_s=evidence.source_duration_s,
        reference=evidence.reference,
        transcript=evidence.transcript,
        system_text=evidence.system_text,
        metrics=metrics,
        not_measured=not_measured,
        words=evidence.words,
        text_words=evidence.text_words,
        source_speech=evidence.source_speech,
        heard_speech=evidence.speech,
        instrument=evidence.instrument,
        network=evidence.network,
        warnings=item_warnings(evidence),
    )
    language, reference = evidence.settings.language, evidence.reference
    pairs = {}
    if reference is not None:
        normalise = normaliser(language)
        pairs = {"asr": [(normalise(item.transcript), normalise(reference))], "text": [(item.system_text, reference)]}
    return Scored(item=item, language=language, signature=_signature(evidence), pairs=pairs, recording=evidence.folder)


def summarise(scored: Sequence[Scored], folder: Path) -> Result:
    items = [each.item for each in scored]
    figures: Figures = {}
    counts = {}
    for name in Metrics.model_fields:
        values = [value for item in items if (value := item.metrics[name]) is not None]
        figures[name] = fmean(values) if values else "; ".join(dict.fromkeys(i.not_measured[name] for i in items))
        counts[name] = len(values)

    for kind, output in (("asr", lambda item: item.transcript), ("text", lambda item: item.system_text)):
        if counts[f"{kind}_chrf"]:
            quality, count = _corpus(kind, output, scored)
            figures |= quality
            counts |= {name: 0 if isinstance(value, str) else count for name, value in quality.items()}

    metrics, not_measured = split(figures)
    summary = Summary(
        items=len(items), scored=counts["laal_s"], counts=counts, not_measured=not_measured, **dict(metrics)
    )
    # Recordings made with different settings list every value.
    fields = {name: dict.fromkeys(each.signature[name] for each in scored) for name in scored[0].signature}
    signature = "|".join(f"{name}:{','.join(values)}" for name, values in fields.items())
    return Result(signature=signature, summary=summary, items=items, folder=folder, scored=list(scored))


def _corpus(kind: str, output: Callable[[Item], str], scored: Sequence[Scored]) -> tuple[Figures, int]:
    """Over every item with a reference, silent ones too, so that saying nothing is never rewarded."""
    language = scored[0].language
    if any(each.language != language for each in scored):
        return dict.fromkeys([f"{kind}_bleu", f"{kind}_chrf"], "the items have different target languages"), 0
    normalise = normaliser(language) if kind == "asr" else str
    items = [each.item for each in scored if each.item.reference is not None]
    hypotheses = [normalise(output(item)) for item in items]
    return corpus_quality(kind, hypotheses, [normalise(item.reference or "") for item in items], language), len(items)


def _signature(evidence: Evidence) -> dict[str, str]:
    settings, pacing = evidence.settings, evidence.pacing
    paced = evidence.source_kind != "stereo"
    return {
        "live-monitor": version("live-monitor"),
        "lang": settings.language,
        "unit": unit_name(settings.language),
        "source": evidence.source_kind,
        "output": "text" if evidence.text_only else "speech",
        "ref": "none" if evidence.reference is None else "given",
        "asr": settings.asr,
        "device": f"{settings.device}-int8",
        "align": f"{settings.align}-{REVISION}",
        "anchor": settings.anchor,
        "playout": settings.playout,
        "frame": f"{pacing.frame_ms:g}ms" if paced else "none",
        "quiet": f"{pacing.quiet_s:g}s" if paced else "none",
        "tail": f"{pacing.max_tail_s:g}s" if paced else "none",
        "norm": normaliser_name(settings.language),
        "tok": tokeniser_name(settings.language),
        "sacrebleu": version("sacrebleu"),
    }
