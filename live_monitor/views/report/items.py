"""What the page's scripts know about each item. They draw an item only when it is opened."""

import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from live_monitor.catalogue import kind_of
from live_monitor.evidence import Stretch, Word
from live_monitor.languages import join_units
from live_monitor.metrics.headlines import headline_metrics
from live_monitor.metrics.wording import parts_of_lag, stages_passed, what_would_help, where_time_goes, why_late
from live_monitor.result import Item, Result, Scored
from live_monitor.views.report.clips import PEAKS_PER_S, Clip
from live_monitor.views.report.opening import Notice, beside_verdict
from live_monitor.views.report.overview import Place, all_metrics, cause_of, figure, worst_first


def page_data(
    results: Sequence[Result], names: Sequence[str], clips: Mapping[Place, Clip], notices: Mapping[Hashable, Notice]
) -> dict[str, Any]:
    headlines = headline_metrics(results)
    measured = [
        name
        for name in all_metrics(results)
        if name not in headlines and any(result.summary.counts.get(name) for result in results)
    ]
    metrics = headlines + measured
    ranks = {place: rank for rank, place in enumerate(worst_first(results))}
    return {
        "runs": list(names),
        "metrics": [
            {"name": name, "label": kind_of(name).label, "title": kind_of(name).title, "better": kind_of(name).better}
            for name in metrics
        ],
        "columns": len(headlines),
        "peaksPerSecond": PEAKS_PER_S,
        "items": [
            {"run": run, "rank": ranks[run, index]}
            | _item(scored, metrics, clips.get((run, index)))
            | _warnings(scored.item, run, notices)
            for run, result in enumerate(results)
            for index, scored in enumerate(result.scored)
        ],
    }


def _warnings(item: Item, run: int, notices: Mapping[Hashable, Notice]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {"warnings": [], "routine": []}
    for warning, kind in beside_verdict(item).items():
        found["routine" if run in notices[kind].routine_in else "warnings"].append(warning)
    return found


def _item(scored: Scored, metrics: list[str], clip: Clip | None) -> dict[str, Any]:
    item = scored.item
    figures = [figure(item.metrics, item.not_measured, name) for name in metrics]
    spoken_in = scored.source_language or ""
    return {
        "id": item.id,
        "sourceId": item.source_id,
        "language": scored.language,
        "space": join_units(["", ""], scored.language),
        "duration": item.source_duration_s,
        "state": item.verdict.state,
        "cause": cause_of(item),
        "reason": item.verdict.reason,
        "untrusted": item.instrument.untrusted,
        "untimed": bool(item.words)
        and item.metrics.laal_s is None
        and not (item.verdict.cause or item.streams or item.two_way),
        "facts": _facts(item),
        "figures": [
            value if isinstance(value, str) else [value, kind_of(name).show(value)]
            for name, value in zip(metrics, figures, strict=True)
        ],
        "reference": item.reference,
        "sourceText": item.source_text or join_units([word.text for word in item.source_words], spoken_in),
        "sourceLabel": "Source" if item.source_text else "Source, as it was recognised",
        "transcript": item.transcript,
        "systemText": item.system_text,
        "words": _words(item.words),
        "textWords": _words(item.text_words),
        "sourceWords": _words(item.source_words),
        "missed": [{"kind": "missed", **_stretch(each)} for each in item.missed],
        "added": [{"kind": each.kind, **_stretch(each)} for each in item.added],
        "links": [(link.source, link.word) for link in item.links],
        "sourceSpeech": _spans(item.source_speech),
        "heardSpeech": _spans(item.heard_speech),
        "sentences": [
            {
                "start": segment.start_s,
                "end": segment.end_s,
                "source": segment.source_text,
                "reference": segment.reference,
                "text": segment.text,
                "lag": segment.lag_s,
                "group": segment.group,
                "words": segment.words,
            }
            for segment in item.segments
        ],
        "invented": [_stretch(each) for each in item.invented],
        "details": [
            [kind_of(name).label, json.dumps(value, indent=2, ensure_ascii=False)]
            for name, value in item.details.items()
        ],
        "recorded": scored.recording is not None,
        "audio": clip and {"mp4": clip.mp4, "duration": clip.duration_s, "peaks": clip.peaks},
    }


def _facts(item: Item) -> list[tuple[str, str]]:
    facts = [("Source", item.source_name)] if item.source_name else []
    facts.append(("Ended by", f"{item.ended_by}: {item.end_reason}" if item.end_reason else item.ended_by))
    if item.diagnosis:
        told = why_late(item), parts_of_lag(item.diagnosis), what_would_help(item.diagnosis)
        facts.append(("Why it is late", " ".join(filter(None, told[item.diagnosis.cause != "unclear" :]))))
    if explained := [*filter(None, [stages_passed(item.stages)]), *where_time_goes(item.metrics)]:
        facts.append(("Where the time goes", " ".join(explained)))
    if item.output_rate:
        facts.append(("Sample rate", f"{item.output_rate} Hz, {item.output_rate_origin}"))
    instrument = item.instrument
    for label, spread in (
        ("Send lateness", instrument.send_lateness_ms),
        ("Loop lag", instrument.loop_lag_ms),
        ("Blocked in a send", instrument.send_blocked_ms),
    ):
        if spread.p99 is not None and spread.max is not None:
            facts.append((label, f"{spread.p99:.1f} ms at p99, {spread.max:.1f} ms at most"))
    if network := item.network:
        total = network.packets + network.lost
        facts.append(("Packets", f"{network.lost} of {total} lost, jitter {network.jitter_ms:.1f} ms"))
    return facts


def _words(words: list[Word]) -> list[tuple[str, float, float]]:
    return [(word.text, round(word.start_s, 3), round(word.end_s, 3)) for word in words]


def _stretch(stretch: Stretch) -> dict[str, Any]:
    return {"start": stretch.start_s, "end": stretch.end_s, "text": stretch.text, "words": stretch.words}


def _spans(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    return [(round(start_s, 3), round(end_s, 3)) for start_s, end_s in spans]
