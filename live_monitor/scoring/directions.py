"""Measure a two-way call: each direction as a one-way item, and the call as the two together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from live_monitor.catalogue import is_latency, needing
from live_monitor.evidence import Stretch, Word
from live_monitor.findings import Finding, failed, warning
from live_monitor.languages import join_units
from live_monitor.metrics.aggregation import Figures, failed_for, split, summarise
from live_monitor.metrics.text_quality import tokeniser_name
from live_monitor.result import CUT_SHORT, Item, Scored, Summary, Verdict

_Stretch = TypeVar("_Stretch", bound=Stretch)
Places = Mapping[str, Sequence[int]]
"""For each direction, where each of its words is among the call's."""

_POOLED = (*needing("links"), *needing("sentences"), *needing("reference"), "caption_agreement")


def joined(call: Scored, directions: Mapping[str, Scored]) -> Scored:
    """`call` was measured with no regard to what was said. All that rests on that is taken from its directions."""
    names = call.item.model_dump(include={"id", "source_id", "source_name", "output_name"})
    directions = {name: each.with_item(**names) for name, each in directions.items()}
    items = {name: each.item for name, each in directions.items()}
    comparable = len({tokeniser_name(language) for language in call.settings.heard_languages}) == 1
    pairs: dict[str, list[tuple[str, str]]] = {}
    for each in directions.values() if comparable else ():
        for kind, own in each.counted_pairs.items():
            pairs.setdefault(kind, []).extend(own)
    as_one = {"settings": call.settings} if comparable else {}
    parts = [
        each.with_item(verdict=Verdict()).model_copy(update={"pairs": each.counted_pairs, **as_one})
        for each in directions.values()
    ]
    pooled = summarise(parts, Path()).summary
    metrics, not_measured = split(_figures(call.item, pooled, items.values()))
    changes = {"metrics": metrics, "not_measured": not_measured, "findings": _findings(call, items)}
    is_timed = metrics.word_lag_s is not None
    changes |= {"diagnosis": pooled.diagnosis if is_timed else None, "stages": pooled.stages if is_timed else []}
    return call.with_item(**_evidence(items), **changes, directions=items).model_copy(
        update={"pairs": pairs, "direction_pairs": {name: each.pairs for name, each in directions.items()}}
    )


def _figures(call: Item, pooled: Summary, directions: Iterable[Item]) -> Figures:
    """One direction's delays must not stand for a call whose other direction failed."""
    figures: Figures = {name: call.not_measured[name] if value is None else value for name, value in call.metrics}
    figures |= {name: pooled.not_measured[name] if (value := pooled[name]) is None else value for name in _POOLED}
    for verdict in (each.verdict for each in directions):
        if verdict.state == "failed" and verdict.cause not in CUT_SHORT:
            figures |= dict.fromkeys(filter(is_latency, figures), failed_for(verdict.cause))
    return figures


def _findings(call: Scored, items: Mapping[str, Item]) -> list[Finding]:
    """What all the directions have is the call's, and the rest name their own."""
    shared = [
        each for each in next(iter(items.values())).findings if all(each in own.findings for own in items.values())
    ]
    own = [
        each.model_copy(update={"direction": name})
        for name, item in items.items()
        for each in item.findings
        if each not in shared
    ]
    unspoken = [each.source_language for name, each in call.settings.directions.items() if name not in items]
    return [*shared, *own, *(warning("one_language", language=language) for language in unspoken)]


def as_direction(name: str, scored: Scored, *, call_has_output: bool) -> Scored:
    def told(finding: Finding) -> Finding:
        if (finding.code, finding.severity) == ("untranslated", "failed"):
            return finding.model_copy(update={"values": {**finding.values, "sign": "two_way"}})
        is_silent = finding.code in ("no_speech", "no_text") and finding.values.get("sign") != "only_leak"
        return failed("no_speech", sign="one_way") if is_silent and call_has_output else finding

    turns = [each.model_copy(update={"direction": name}) for each in scored.item.turns]
    return scored.with_item(turns=turns, findings=list(map(told, scored.item.findings)))


def _evidence(items: Mapping[str, Item]) -> dict[str, object]:
    """Both directions' in the order of time, with their places among the words to match."""
    source_words, source = _merged(items, lambda item: item.source_words)
    words, heard = _merged(items, lambda item: item.words)
    text_words, written = _merged(items, lambda item: item.text_words)
    output, said = (heard, words) if words else (written, text_words)
    timed = {name: item for name, item in items.items() if item.words or not words}

    def span(name: str, edges: tuple[int, int], places: Places = output) -> tuple[int, int]:
        return (places[name][edges[0]], places[name][edges[1] - 1] + 1) if edges[0] < edges[1] else (0, 0)

    def stretches(field: str, places: Places, all_words: Sequence[Word], among: Mapping[str, Item]) -> list[Stretch]:
        found = (
            part
            for name, item in among.items()
            for each in getattr(item, field)
            for part in _moved(each, places[name], all_words, name.split("-")[places is not source])
        )
        return sorted(found, key=lambda each: each.start_s)

    links = [
        link.model_copy(update={"source": source[name][link.source], "word": output[name][link.word]})
        for name, item in timed.items()
        for link in item.links
    ]
    turns = [
        each.model_copy(
            update={
                "words": span(name, each.words, source),
                "answer": span(name, each.answer) if each.answer and name in timed else None,
            }
        )
        for name, item in items.items()
        for each in item.turns
    ]
    segments = [
        each.model_copy(update={"words": span(name, each.words), "group": len(items) * each.group + at})
        for at, (name, item) in enumerate(timed.items())
        for each in item.segments
    ]
    return {
        "source_words": source_words,
        "words": words,
        "text_words": text_words,
        "links": sorted(links, key=lambda link: link.word),
        "turns": sorted(turns, key=lambda each: each.start_s),
        "segments": sorted(segments, key=lambda each: each.start_s),
        "missed": stretches("missed", source, source_words, items),
        "numbers": stretches("numbers", source, source_words, items),
        "added": stretches("added", output, said, timed),
        "invented": stretches("invented", output, said, timed),
        "announcements": _merged(items, lambda item: item.announcements)[0],
    }


def _merged(items: Mapping[str, Item], words_of: Callable[[Item], Sequence[Word]]) -> tuple[list[Word], Places]:
    ordered = sorted(
        ((name, word) for name, item in items.items() for word in words_of(item)), key=lambda each: each[1].start_s
    )
    places = {name: [at for at, (own, _) in enumerate(ordered) if own == name] for name in items}
    return [word for _, word in ordered], places


def _moved(stretch: _Stretch, places: Sequence[int], words: Sequence[Word], language: str) -> Iterator[_Stretch]:
    """It is parted where the other direction's words come between its own."""
    own = places[slice(*stretch.words)]
    for _, run in groupby(enumerate(own), lambda each: each[1] - each[0]):
        first, *rest = (at for _, at in run)
        part = words[first : first + 1 + len(rest)]
        changes: dict[str, object] = {"words": (first, first + len(part))}
        if len(part) < len(own):
            text = join_units([word.text for word in part], language)
            changes |= {"start_s": part[0].start_s, "end_s": part[-1].end_s, "text": text}
        yield stretch.model_copy(update=changes)
