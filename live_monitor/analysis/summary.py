"""Put items together into a result."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from live_monitor.analysis.figures import Figures, corpus_quality, split
from live_monitor.result import Item, Result, Scored, Summary
from live_monitor.sentences.lags import POOLED, one_per_group, pooled

_MOST_REASONS = 3


def summarise(scored: Sequence[Scored], folder: Path) -> Result:
    items = [each.item for each in scored]
    figures: Figures = {}
    counts = {}
    for name in dict.fromkeys(name for item in items for name in item.metrics.names):
        having = [item for item in items if getattr(item.metrics, name, None) is not None]
        figures[name] = _combined(name, having) if having else _reasons(name, items)
        counts[name] = len(having)

    for kind in ("asr", "text"):
        if counts[f"{kind}_chrf"] and len(items) > 1:
            quality, count = _corpus(kind, scored)
            figures |= quality
            counts |= {name: 0 if isinstance(value, str) else count for name, value in quality.items()}

    metrics, not_measured = split(figures)
    summary = Summary(
        items=len(items),
        scored=sum(item.has_output for item in items),
        counts=counts,
        not_measured=not_measured,
        **dict(metrics),
    )
    # Recordings made with different settings list every value.
    names = dict.fromkeys(name for each in scored for name in each.signature)
    fields = {name: dict.fromkeys(each.signature.get(name, "none") for each in scored) for name in names}
    signature = "|".join(f"{name}:{','.join(values)}" for name, values in fields.items())
    return Result(signature=signature, summary=summary, items=items, folder=folder, scored=list(scored))


def _combined(name: str, items: Sequence[Item]) -> float:
    if name in POOLED:
        return pooled([group for item in items for group in one_per_group(item.segments)])[name]
    if name == "coverage":
        return fmean(bool(segment.text) for item in items for segment in item.segments)
    return fmean(getattr(item.metrics, name) for item in items)


def _reasons(name: str, items: Sequence[Item]) -> str:
    reasons = list(dict.fromkeys(item.not_measured[name] for item in items if name in item.not_measured))
    return "; ".join([*reasons[:_MOST_REASONS], *["and others"][: len(reasons) > _MOST_REASONS]])


def _corpus(kind: str, scored: Sequence[Scored]) -> tuple[Figures, int]:
    """Over every item with a reference, silent ones too, so that saying nothing is never rewarded."""
    language = scored[0].language
    if any(each.language != language for each in scored):
        return dict.fromkeys([f"{kind}_bleu", f"{kind}_chrf"], "the items have different target languages"), 0
    having = [each.pairs[kind] for each in scored if kind in each.pairs]
    return corpus_quality(kind, [pair for pairs in having for pair in pairs], language), len(having)
