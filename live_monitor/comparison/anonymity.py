"""Take out of results whatever could tell a reader whose system each is, before anything is shown of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from live_monitor.evidence import Segment, Stretch, Word
from live_monitor.findings import Finding
from live_monitor.metrics.aggregation import joined_signature
from live_monitor.result import Item, Result, Scored
from live_monitor.wording import HIDDEN, in_words, without_quotes
from live_monitor_replay import Reader

_REASON = "The reason is hidden with the names."
# What a service says of itself: its model and its voice.
_TELLING = ("session",)
_SHORTEST_NAME, _SHORTEST_PART = 3, 4

_Record = TypeVar("_Record", bound=BaseModel)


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
            masks[field] = {value: f"hidden-{number}" for number, value in enumerate(distinct, 1)}
    return [_hidden(result, list(fields), masks) for result in results]


def _hidden(result: Result, fields: list[str], masks: dict[str, dict[str | None, str]]) -> Result:
    def masked(each: Scored) -> Scored:
        numbered = {field: mask[each.signature.get(field)] for field, mask in masks.items()}
        verdict = each.item.verdict.model_copy(update={"reason": each.item.verdict.reason and _REASON})
        worded = each.item.with_findings(filter(_has_words, map(without_quotes, each.item.findings)))
        hidden = {"findings": worded.findings, "warnings": worded.warnings, "verdict": verdict}
        return each.with_item(**hidden, end_reason=None, not_measured={}, stages=[]).with_signature(numbered)

    scored = [masked(each) for each in result.scored]
    reasons = dict.fromkeys(result.summary.not_measured, "the reason is hidden with the names")
    doubt = result.summary.doubt and _REASON
    summary = result.summary.model_copy(update={"not_measured": reasons, "doubt": doubt, "stages": []})
    signature = joined_signature(scored, [field for field in fields if field not in masks])
    return result.with_scored(scored, summary=summary, signature=signature)


def _has_words(finding: Finding) -> bool:
    """Another version may have saved it. Nothing then tells our words from the system's, so it is left out."""
    try:
        return bool(in_words(finding))
    except (LookupError, TypeError, ValueError):
        return False


def anonymised_with_texts(results: Sequence[Result], names: Sequence[str]) -> list[Result]:
    """For a page, which also shows transcripts and ids. The names that we know are hidden in those.

    The figures and verdicts stay as they are, and so does the test set's own text.
    """
    known = {name.lower() for name in (*names, *(name for result in results for name in _names_of(result))) if name}
    items = [item for result in results for item in result.items]
    hider = _Hider(known, items)
    hidden = []
    for result in anonymised(results):
        scored = [_with(each, item=hider.item(each.item)) for each in result.scored]
        signature = hider.in_messages.sub(HIDDEN, result.signature)
        hidden.append(result.with_scored(scored, signature=signature))
    return hidden


def _names_of(result: Result) -> Iterator[str | None]:
    if result.folder:
        yield from (result.folder.name, result.folder.stem if result.folder.is_file() else None)
    for recording in filter(None, (scored.recording for scored in result.scored)):
        with Reader(recording) as reader:
            system = reader.header.system
        host = (system.url or "").rpartition("://")[2].partition("/")[0]
        yield from (system.name, system.adapter, host.partition(":")[0], str(system.options.get("model") or ""))


class _Hider:
    def __init__(self, names: set[str], items: Sequence[Item]) -> None:
        whole = {name for name in names if len(name) >= _SHORTEST_NAME}
        parts = {part for name in names for part in _words(name) if len(part) >= _SHORTEST_PART}
        # A folder may be called "first", and the speaker may say that too.
        texts = {f"{each.reference or ''} {each.source_text or ''}" for each in items}
        ordinary = set(_words(" ".join([*texts, *(word.text for each in items for word in each.source_words)])))
        self.in_messages, self._in_speech = _any_of(whole), _any_of((whole | parts) - ordinary)
        # Some inputs are named after their file, and so perhaps after their system.
        ids = dict.fromkeys(id for item in items for id in (item.source_id, item.id))
        telling = any(map(_any_of(names | parts).search, ids))
        self._ids = {id: f"item-{number}" if telling else id for number, id in enumerate(ids, 1)}

    def item(self, item: Item) -> Item:
        def said(records: Sequence[Word | Segment | Stretch]) -> list[BaseModel]:
            return [_with(each, text=self._in_speech.sub(HIDDEN, each.text)) for each in records]

        return _with(
            item,
            id=self._ids[item.id],
            source_id=self._ids[item.source_id],
            source_name=None,
            details={},
            warnings=[self.in_messages.sub(HIDDEN, each) for each in item.warnings],
            **{name: self._in_speech.sub(HIDDEN, getattr(item, name)) for name in ("transcript", "system_text")},
            **{name: said(getattr(item, name)) for name in ("words", "text_words", "segments", "invented", "added")},
        )


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    """As whole words, also in a script that has no spaces."""
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![a-z])(?:{choices})(?![a-z])", re.IGNORECASE)


def _with(record: _Record, **fields: Any) -> _Record:
    return record.model_copy(update=fields)
