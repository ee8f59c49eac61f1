"""Give an item its verdict: ok, doubtful or failed, with the cause. All that shows or judges a figure obeys it."""

from collections.abc import Sequence
from typing import get_args

from pydantic import BaseModel

from live_monitor.catalogue import is_latency
from live_monitor.evidence import Stretch
from live_monitor.findings import Finding, Severity, failed
from live_monitor.languages import join_units
from live_monitor.metrics.aggregation import Figures, corpus_quality, failed_for, split
from live_monitor.result import CUT_SHORT, Fault, Scored
from live_monitor.scoring.directions import joined

# An item that failed in one of these ways keeps the figures that it has.
_KEEPING_FIGURES = (*CUT_SHORT, "no_speech", "no_text", "incomplete", "off_air")


class Measured(BaseModel):
    """An item's figures and findings, before its verdict. That also depends on the other calls of its run."""

    draft: Scored
    lacked_model: bool = False
    """Word lag was wanted, and a model that it needs could not be had."""

    @property
    def spoke(self) -> bool:
        return bool(self.draft.item.words)

    def with_draft(self, **changes: object) -> "Measured":
        return self.model_copy(update={"draft": self.draft.model_copy(update=changes)})


def judged(measured: Measured, *, any_spoke: bool = False) -> Scored:
    """Once any call of a run has spoken, all of them owe speech."""
    scored = measured.draft
    findings = scored.item.findings
    if is_mute := any_spoke and any(each.code == "timed_by_text" for each in findings):
        findings = [failed("no_audio") if each.code == "timed_by_text" else each for each in findings]
        scored = scored.with_signature({"output": "speech"}).model_copy(update={"output": "speech"})
    if directions := measured.draft.directions:
        scored = joined(
            scored, {name: judged(Measured(draft=own), any_spoke=any_spoke) for name, own in directions.items()}
        )
        return scored.model_copy(update={"item": scored.item.with_findings(_gravest_first(scored.item.findings))})
    scored = scored.model_copy(update={"item": scored.item.with_findings(_gravest_first(findings))})
    verdict = scored.item.verdict
    if is_mute:
        return _without_figures(scored, "no_audio")
    if verdict.state == "failed" and verdict.cause and verdict.cause not in _KEEPING_FIGURES:
        return _without_figures(scored, verdict.cause)
    return scored


def _gravest_first(findings: Sequence[Finding]) -> list[Finding]:
    def place(finding: Finding) -> tuple[int, int]:
        among_causes = 0 if finding.severity == "warning" else get_args(Fault).index(finding.code)
        return get_args(Severity).index(finding.severity), among_causes

    return sorted(findings, key=place)


def _without_figures(scored: Scored, cause: Fault) -> Scored:
    """Output that is no translation has no latency, and scores as nothing."""
    item = scored.item
    figures: Figures = {name: item.not_measured[name] if value is None else value for name, value in item.metrics}
    figures |= {name: failed_for(cause) for name, value in item.metrics if is_latency(name) and value is not None}
    figures |= {name: 0 for name in ("linked_share", "numbers_kept_share", "coverage") if item.metrics[name]}
    missed = item.missed
    if words := item.source_words:
        text = join_units([word.text for word in words], scored.source_language or "")
        missed = [Stretch(start_s=words[0].start_s, end_s=words[-1].end_s, text=text, words=(0, len(words)))]
        missed = item.missed if sum(each.count for each in item.missed) == len(words) else missed
        figures["delivered_share"] = 0
    for kind, pairs in scored.counted_pairs.items():
        if kind == "asr" or item.system_text:
            figures |= corpus_quality(kind, pairs, scored.language)
    metrics, not_measured = split(figures)
    untranslated = {"text": "", "lag_s": None, "yaal_s": None, "laal_s": None, "words": (0, 0)}
    segments = [each.model_copy(update=untranslated) for each in item.segments]
    numbers = [each.model_copy(update={"kept": False}) for each in item.numbers]
    unanswered = dict.fromkeys(("answer", "turn_gap_s", "turn_end_s"))
    return scored.with_item(turns=[each.model_copy(update=unanswered) for each in item.turns]).with_item(
        numbers=numbers,
        metrics=metrics,
        not_measured=not_measured,
        links=[],
        diagnosis=None,
        stages=[],
        missed=missed,
        segments=segments,
    )
