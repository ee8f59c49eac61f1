"""Results with all that could name their systems taken out, before any of a page is made from them.

A page shows more than a comparison does: warnings, transcripts and ids. A system's error can hold any name, so a
warning keeps only our own words. The names that we know are then hidden too.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from live_monitor import comparison
from live_monitor.result import Invented, Item, Result, Segment, Word
from live_monitor.views.report.cautions import beside_verdict
from live_monitor_replay import Reader

HIDDEN = "[hidden]"
_ADDRESS = re.compile(
    r"\w+://\S*[^\s.,]|(?<=proxy )\S+(?=,)|\b[a-z][\w-]*(?:\.[\w-]+)*:\d{2,5}\b|\d+(?:\.\d+){3}(?::\d+)?"
)
# Our messages quote others in three ways: in quotation marks, in brackets, and after a colon.
_QUOTED, _ASIDE = re.compile(r'".*"', re.DOTALL), re.compile(r'(?:: | \(| ?").*', re.DOTALL)
_SHORTEST_NAME, _SHORTEST_PART = 3, 4

_Record = TypeVar("_Record", bound=BaseModel)


def anonymised(results: Sequence[Result], names: Sequence[str]) -> list[Result]:
    """The figures and verdicts stay as they are, and so does the test set's own text."""
    known = {name.lower() for name in (*names, *(name for result in results for name in _names_of(result))) if name}
    items = [item for result in results for item in result.items]
    hider = _Hider(known, items)
    hidden = []
    for original, result in zip(results, comparison.anonymised(results), strict=True):
        scored = [
            _with(each, item=hider.item(each.item, beside_verdict(item)))
            for each, item in zip(result.scored, original.items, strict=True)
        ]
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

    def item(self, item: Item, warnings: list[str]) -> Item:
        def said(records: Sequence[Word | Segment | Invented]) -> list[BaseModel]:
            return [_with(each, text=self._in_speech.sub(HIDDEN, each.text)) for each in records]

        return _with(
            item,
            id=self._ids[item.id],
            source_id=self._ids[item.source_id],
            source_name=None,
            end_reason=None,
            details={},
            warnings=list(dict.fromkeys(map(self._warning, warnings))),
            **{name: self._in_speech.sub(HIDDEN, getattr(item, name)) for name in ("transcript", "system_text")},
            **{name: said(getattr(item, name)) for name in ("words", "text_words", "segments", "invented")},
        )

    def _warning(self, text: str) -> str:
        ours = _ASIDE.sub(".", _QUOTED.sub(HIDDEN, text))
        return self.in_messages.sub(HIDDEN, _ADDRESS.sub(HIDDEN, ours))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    """As whole words, also in a script that has no spaces."""
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![a-z])(?:{choices})(?![a-z])", re.IGNORECASE)


def _with(record: _Record, **fields: Any) -> _Record:
    return record.model_copy(update=fields)
