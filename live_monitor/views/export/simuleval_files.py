"""A speech-to-text log for SimulEval and OmniSTEval, whose delays are the times at which words were heard.

Their speech logs time packets and not words, so LAAL could not be had from one.
"""

import json
import logging

import yaml

from live_monitor.errors import InputError
from live_monitor.languages import UNSPACED, units, written_units
from live_monitor.metrics import laal
from live_monitor.result import Result, Scored
from live_monitor.views.export.writing import Files, file_names, one_line, written

_log = logging.getLogger(__name__)


def log(result: Result) -> Files:
    if result.summary.laal_s is None:
        reason = result.summary.not_measured.get("laal_s")
        raise InputError(f"a SimulEval log needs latencies, and no item has one: {reason}. Export to csv instead.")
    sources = [f"{name}.wav" for name in file_names([each.item.id for each in result.scored])]
    talks = list(zip(sources, result.scored, strict=True))
    instances = [_instance(index, source, each) for index, (source, each) in enumerate(talks)]
    files: Files = {
        "instances.log": lambda: "".join(json.dumps(instance) + "\n" for instance in instances),
        "config.yaml": lambda: "source_type: speech\ntarget_type: text\n",
    }
    if all(item.segments and all(each.reference is not None for each in item.segments) for item in result.items):
        sentences = [(source, each, segment) for source, each in talks for segment in each.item.segments]
        rows = [
            {"wav": source, "offset": segment.start_s, "duration": round(segment.end_s - segment.start_s, 6)}
            for source, _, segment in sentences
        ]
        references = [_counted_alike(segment.reference or "", each.language) for _, each, segment in sentences]
        files["segments.yaml"] = lambda: yaml.safe_dump(rows, default_flow_style=None)
    else:
        references = [_counted_alike(each.item.reference or "", each.language) for each in result.scored]
    files["references.txt"] = lambda: "".join(reference + "\n" for reference in references)

    if any(each.language in UNSPACED for each in result.scored):
        _log.info("Units are characters: give SimulEval --eval-latency-unit char, and OmniSTEval --char_level.")
    if any(item.reference is None for item in result.items):
        _log.warning(
            "warning: some items have no reference. The log gives their LAAL and YAAL, but not their AL or AP."
        )
    if unlike := [each.item.id for each in result.scored if not _gives_our_laal(each)]:
        _log.warning(
            f"warning: the log gives another LAAL for {len(unlike)} of the items, such as {unlike[0]}. "
            "A log cannot say that a call ended before its source did."
        )
    return files


def _instance(index: int, source: str, scored: Scored) -> dict[str, object]:
    item, language = scored.item, scored.language
    delays_ms = [round(1000 * delay_s, 3) for delay_s in scored.delays_s]
    return {
        "index": index,
        "id": item.id,
        "prediction": _counted_alike("".join(written(scored)), language),
        "delays": delays_ms,
        "elapsed": delays_ms,  # wall-clock times already include computation
        "prediction_length": len(delays_ms),
        "reference": _counted_alike(item.reference or "", language),
        "source": [source],
        "source_length": round(1000 * item.source_duration_s, 3),
    }


def _counted_alike(text: str, language: str) -> str:
    """They count everything between single spaces, or every character, where we count what can be heard."""
    if language in UNSPACED:
        return "".join(units(text, language))
    return " ".join(one_line(piece).replace(" ", "") for piece in written_units(text, language))


def _gives_our_laal(scored: Scored) -> bool:
    item = scored.item
    theirs = laal(scored.delays_s, item.source_duration_s, len(units(item.reference or "", scored.language)))
    return abs((theirs or 0) - (item.metrics.laal_s or 0)) < 1e-3
