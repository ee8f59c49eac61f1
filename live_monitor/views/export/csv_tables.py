"""Items, sentences, words and links as CSV, or for pandas. An empty cell is a value that was not measured."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from live_monitor.errors import InputError
from live_monitor.inputs.unmasked import shown_path
from live_monitor.metrics.aggregation import joined_signature
from live_monitor.result import Result
from live_monitor.views.export.writing import Files, has_times

Row = dict[str, object]

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＋－＝＠]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def csv_files(result: Result) -> Files:
    return of_runs(_alone(result))


def of_runs(runs: Mapping[str, Result]) -> Files:
    """Each table holds all the runs, by name."""
    return {f"{name}.csv": partial(_table, rows) for name in TABLES if (rows := table(name, runs))}


def table(name: str, runs: Mapping[str, Result]) -> list[Row]:
    """`repeat` counts the calls with one source, from 1. It and `run` come last, so that no older column moves."""
    if name not in TABLES:
        raise InputError(f"there is no table {name!r}. The tables are: {', '.join(TABLES)}.")
    rows = []
    for run, result in runs.items():
        seen, repeats = Counter[str](), dict[object, int]()
        for item in result.items:
            seen[item.source_id] += 1
            repeats[item.id] = seen[item.source_id]
        rows += [row | {"run": run, "repeat": repeats[row["id"]]} for row in TABLES[name](result)]
    return rows


def frame(result: Result, name: str) -> Any:
    try:
        import pandas as pd
    except ImportError as error:
        raise InputError("to_frame needs pandas. Install it with: pip install pandas") from error
    rows = table(name, _alone(result))
    found = pd.DataFrame(rows, columns=None if rows else ["id", "run", "repeat"])
    # A figure that no item has would otherwise be a column of objects.
    return found.astype({column: float for column in found if column.endswith("_s") or column in result.summary.names})


def _alone(result: Result) -> dict[str, Result]:
    return {shown_path(result.folder.absolute()).name if result.folder else "": result}


def _items(result: Result) -> Iterator[Row]:
    names = dict.fromkeys(name for item in result.items for name in item.metrics.names)
    own = {each.item.id: joined_signature([each], each.signature) for each in result.scored}
    for item in result.items:
        values = dict(item.metrics)
        yield {
            "id": item.id,
            "source_id": item.source_id,
            "source_name": item.source_name,
            "ended_by": item.ended_by,
            "trusted": item.instrument.trusted if item.instrument.measured else None,
            "source_duration_s": item.source_duration_s,
            **{name: values.get(name) for name in names},
            "source_text": item.source_text,
            "reference": item.reference,
            "transcript": item.transcript,
            "system_text": item.system_text,
            "warnings": "\n".join(item.warnings),
            "signature": own.get(item.id, result.signature),
            "verdict": item.verdict.state,
            "cause": item.verdict.cause,
        }


def _sentences(result: Result) -> Iterator[Row]:
    for item in result.items:
        for index, segment in enumerate(item.segments):
            yield {"id": item.id, "sentence": index} | segment.model_dump(exclude={"words"})


def _words(result: Result) -> Iterator[Row]:
    for item in filter(has_times, result.items):
        sentences = {at: index for index, each in reversed(list(enumerate(item.segments))) for at in range(*each.words)}
        for stream, words in (("speech", item.words), ("text", item.text_words)):
            matched = sentences if stream == "speech" or not item.words else {}
            for index, word in enumerate(words):
                yield {
                    "id": item.id,
                    "stream": stream,
                    "word": index,
                    **word.model_dump(exclude={"first_s"}),
                    "sentence": matched.get(index),
                    "first_s": word.first_s,
                }


def _links(result: Result) -> Iterator[Row]:
    for item in result.items:
        for link in item.links:
            source, word = item.source_words[link.source], item.output_words[link.word]
            texts = {"source_text": source.text, "text": word.text}
            yield {"id": item.id, **texts, "source_start_s": source.start_s, "start_s": word.start_s, **dict(link)}


TABLES = {"items": _items, "sentences": _sentences, "words": _words, "links": _links}


def _table(rows: Sequence[Row]) -> str:
    text, columns = io.StringIO(), list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula. Numbers stay numbers."""
    if not isinstance(value, str):
        return value
    text = _CONTROLS.sub(" ", value)
    return "'" + text if _FORMULA.match(text) else text
