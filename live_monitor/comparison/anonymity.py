"""Take out of results whatever could tell a reader of a comparison whose system each is."""

from collections.abc import Sequence

from live_monitor.findings import Finding
from live_monitor.metrics.aggregation import joined_signature
from live_monitor.result import Result, Scored
from live_monitor.wording import in_words, without_quotes

HIDDEN = "hidden"
_REASON = "The reason is hidden with the names."
# What a service says of itself: its model and its voice.
_TELLING = ("session",)


def anonymised(results: Sequence[Result]) -> list[Result]:
    """For `compare` and `rank`, which show no transcripts. Give them `anonymous_names` too.

    A reason may quote a system's address or its own words, and a setting that the runs do not all share, such as the
    length of a frame, may be one service's mark. Such values become numbers, so that a difference is still warned of.
    """
    fields = dict.fromkeys(field for result in results for each in result.scored for field in each.signature)
    masks = {}
    for field in fields:
        runs = [tuple(dict.fromkeys(each.signature.get(field) for each in result.scored)) for result in results]
        if field in _TELLING or len({frozenset(values) for values in runs}) > 1:
            distinct = dict.fromkeys(value for values in runs for value in values)
            masks[field] = {value: f"{HIDDEN}-{number}" for number, value in enumerate(distinct, 1)}
    return [_hidden(result, list(fields), masks) for result in results]


def _hidden(result: Result, fields: list[str], masks: dict[str, dict[str | None, str]]) -> Result:
    def masked(each: Scored) -> Scored:
        numbered = {field: mask[each.signature.get(field)] for field, mask in masks.items()}
        verdict = each.item.verdict.model_copy(update={"reason": each.item.verdict.reason and _REASON})
        worded = each.item.with_findings(filter(_has_words, map(without_quotes, each.item.findings)))
        hidden = {"findings": worded.findings, "warnings": worded.warnings, "verdict": verdict}
        return each.with_item(**hidden, end_reason=None, not_measured={}).with_signature(numbered)

    scored = [masked(each) for each in result.scored]
    reasons = dict.fromkeys(result.summary.not_measured, "the reason is hidden with the names")
    doubt = result.summary.doubt and _REASON
    summary = result.summary.model_copy(update={"not_measured": reasons, "doubt": doubt})
    signature = joined_signature(scored, [field for field in fields if field not in masks])
    return result.with_scored(scored, summary=summary, signature=signature)


def _has_words(finding: Finding) -> bool:
    """Another version may have saved it. Nothing then tells our words from the system's, so it is left out."""
    try:
        return bool(in_words(finding))
    except (LookupError, TypeError, ValueError):
        return False
