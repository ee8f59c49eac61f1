"""Items as the rows of tables, for CSV and pandas."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Literal, get_args

from live_monitor.errors import InputError
from live_monitor.result.item import Item

Table = Literal["items", "sentences", "words", "links", "missed", "added", "turns", "directions"]
TABLES: tuple[Table, ...] = get_args(Table)
Row = dict[str, object]


def rows_of(items: Sequence[Item], table: str, run: str, signature_of: Callable[[Item], str]) -> list[Row]:
    """`repeat` counts the calls with one source and output, from 1. Newer columns come last, so that none moves."""
    if table not in TABLES:
        raise InputError(f"there is no table {table!r}. The tables are: {', '.join(TABLES)}.")
    names = dict.fromkeys(name for item in items for name in item.metrics.names)
    parts = _PARTS.get(table)
    rows, seen = list[Row](), Counter[object]()
    for item in items:
        seen[key := (item.source_id, item.output_name)] += 1
        last = {"run": run, "repeat": seen[key]}
        last |= {name: getattr(item, name) for name in _OF_OUTPUTS if item.output_name}
        found = parts(item) if parts else [_item_row(item, names, signature_of(item))]
        rows += [{"id": item.id, **row, **last} for row in found]
    return rows


def columns_if_empty(table: str, *, of_outputs: bool) -> list[str]:
    return ["id", *_OF_STRETCHES.get(table, ()), "run", "repeat", *_OF_OUTPUTS * of_outputs]


def _item_row(item: Item, metrics: Iterable[str], signature: str) -> Row:
    values = dict(item.metrics)
    return {
        "source_id": item.source_id,
        "source_name": item.source_name,
        "ended_by": item.ended_by,
        "trusted": item.instrument.trusted if item.instrument.measured else None,
        "source_duration_s": item.source_duration_s,
        **{name: values.get(name) for name in metrics},
        **{name: getattr(item, name) for name in ("source_text", "reference", "transcript", "system_text")},
        "warnings": "\n".join(item.warnings),
        "signature": signature,
        "verdict": item.verdict.state,
        "cause": item.verdict.cause,
    }


def _sentence_rows(item: Item) -> Iterator[Row]:
    for index, segment in enumerate(item.segments):
        yield {"sentence": index} | segment.model_dump(exclude={"words"})


def _word_rows(item: Item) -> Iterator[Row]:
    sentences = {at: index for index, each in reversed(list(enumerate(item.segments))) for at in range(*each.words)}
    for stream, words in (("speech", item.words), ("text", item.text_words)) if item.has_times else ():
        matched = sentences if stream == "speech" or not item.words else {}
        for index, word in enumerate(words):
            times = word.model_dump(exclude={"first_s"})
            yield {"stream": stream, "word": index, **times, "sentence": matched.get(index), "first_s": word.first_s}


def _link_rows(item: Item) -> Iterator[Row]:
    for link in item.links:
        source, word = item.source_words[link.source], item.output_words[link.word]
        texts = {"source_text": source.text, "text": word.text}
        yield {**texts, "source_start_s": source.start_s, "start_s": word.start_s, **dict(link)}


def _direction_rows(item: Item) -> Iterator[Row]:
    for name, own in item.directions.items():
        yield {"direction": name, **dict(own.metrics), "verdict": own.verdict.state, "cause": own.verdict.cause}


def _stretch_rows(table: str, item: Item) -> Iterator[Row]:
    for stretch in getattr(item, table):
        yield {column: getattr(stretch, column) for column in _OF_STRETCHES[table]}


_OF_OUTPUTS = "output_name", "language"
_OF_STRETCHES = {
    "missed": ("start_s", "end_s", "count", "text"),
    "added": ("start_s", "end_s", "count", "text", "kind"),
    "turns": ("start_s", "end_s", "count", "text", "turn_gap_s", "turn_end_s", "direction"),
}
_PARTS: dict[str, Callable[[Item], Iterator[Row]]] = {
    "sentences": _sentence_rows,
    "words": _word_rows,
    "links": _link_rows,
    "directions": _direction_rows,
    **{table: partial(_stretch_rows, table) for table in _OF_STRETCHES},
}
