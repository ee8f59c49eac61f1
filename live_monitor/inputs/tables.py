"""Rows of a CSV, TSV or JSONL file as programs and spreadsheets save them, and what their columns hold."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import files, names, spoken
from live_monitor.languages import counted

DELIMITED = (".csv", ".tsv")
JSON_LINES = (".jsonl", ".ndjson", ".json")
Row = tuple[int, dict[str, object]]
"""A line number, and the fields, empty ones too."""

_TITLE_LINES = 20
_QUOTED = r'"(?:[^"\t]|"")*+"'
_WELL_QUOTED = re.compile(rf'(?:(?:{_QUOTED}|[^"\t\n]*+)[\t\n])*+')

AUDIO = (
    *("audio", "audio_filepath", "audio_path", "audio_file", "audio_filename", "audio_file_name", "source_audio"),
    *("path", "file_name", "filename", "file_path", "filepath", "file", "wav", "wav_path", "wav_file"),
)
REFERENCE = (
    *("reference", "reference_translation", "reference_text", "ref", "ref_text", "human_translation"),
    *("translation", "translated_text", "tgt_text", "target_text", "answer"),
)
TRANSCRIPT = ("transcript", "source_transcript", "source_text", "src_text", "transcription", "sentence")
SOURCE_LANG = ("source_lang", "source_language", "src_lang")
TARGET_LANG = ("target_lang", "target_language", "tgt_lang")
LANG = ("lang", "language")
HEARD = ("heard", "heard_audio", "heard_file", "heard_path")
RENDITIONS = ("reference_audio", "second_reference_audio")

_TIME = re.compile(
    r"(?P<name>start|begin|end|stop|offset|duration)(_?time)?(_in)?(_(s|secs?|seconds?)|_(ms|msec|milliseconds?))?"
)
_SAME_TIME = {"begin": "start", "stop": "end"}
_NAMES = ("id", *AUDIO)


def read(path: Path, key: str, is_key: Callable[[str], bool]) -> list[Row]:
    """The header has a column that `is_key` accepts. `key` is that column's usual name."""
    if path.suffix.lower() in JSON_LINES:
        return list(files.json_lines(path))
    lines = files.read_lines(path)
    if (found := header(lines, is_key)) is None:
        first = next((line.strip() for line in lines if line.strip(" \t,;")), "")
        raise InputError(
            f"{path} has no header with the column `{key}`: it begins {first[:60]!r}. Put the columns' names first."
        )
    start, delimiter, columns = found
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(f"{files.at(path, start + 1)}: there are two columns `{twice[0]}`. Keep one.")
    rows: list[Row] = []
    for line, cells in split(path, lines, delimiter, start):
        if cells[0].startswith("#") and not any(cells[1:]) and names.stem(cells[0]) == cells[0]:
            continue
        if files.column_name(cells[0]) == columns[0] and list(map(files.column_name, cells))[: len(columns)] == columns:
            continue  # the header, which comes again where files were joined
        if any(cells[len(columns) :]):
            raise InputError(
                f"{files.at(path, line)}: {len(cells)} cells for {counted(len(columns), 'column')}. "
                f"Put double quotes around a cell that has {delimiter!r} in it."
            )
        rows.append((line, dict(zip(columns, cells + [""] * len(columns), strict=False))))
    return rows


def header(lines: list[str], is_key: Callable[[str], bool]) -> tuple[int, str, list[str]] | None:
    """The header's index in `lines`, its delimiter and its columns.

    A title can have a key among its words, so the header is the last line with one before the rows begin.
    """
    found: tuple[int, str, list[str]] | None = None
    for index, line in islice(((at, line) for at, line in enumerate(lines) if line.strip(" \t,;")), _TITLE_LINES):
        if found and _is_row(line, found[1], [at for at, name in enumerate(found[2]) if is_key(name)]):
            break
        for delimiter in "\t;,|":
            columns = [files.column_name(cell.strip(' "')) for cell in line.split(delimiter)]
            if any(map(is_key, columns)):
                while not columns[-1]:
                    columns.pop()
                found = found if found and found[2] == columns else (index, delimiter, columns)
                break
    return found


def _is_row(line: str, delimiter: str, keys: list[int]) -> bool:
    cells = line.split(delimiter)
    return names.mentions_media(line) or any(files.is_number(cells[at].strip('"')) for at in keys if at < len(cells))


def split(path: Path, lines: list[str], delimiter: str, start: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, from `lines[start]` on, with its line number."""
    text = "\n".join(lines[start:]) + "\n"
    rows = (
        _plain(text, start) if delimiter == "\t" and not _uses_quoting(text) else _quoted(path, text, delimiter, start)
    )
    for line, cells in rows:
        if any(cells := [cell.strip() for cell in cells]):
            yield line, cells


def _uses_quoting(text: str) -> bool:
    """In the TSV of most corpora a quote is part of the sentence, and need not be closed. Spreadsheets differ."""
    if '"' not in text or not _WELL_QUOTED.fullmatch(text):
        return False
    cells = re.findall(_QUOTED, text)
    if text.startswith('"') or any('"' in cell[1:-1] or "\n" in cell for cell in cells):
        return True
    return all("," in cell for cell in cells) and "," not in re.sub(_QUOTED, "", text)  # Excel quotes commas


def _plain(text: str, start: int) -> Iterator[tuple[int, list[str]]]:
    for line, content in enumerate(text.split("\n"), start + 1):
        cells = content.split("\t")
        if '""' in content:  # FLEURS has a few properly quoted cells among the rest
            cells = [c[1:-1].replace('""', '"') if '""' in c and re.fullmatch(_QUOTED, c) else c for c in cells]
        yield line, cells


def _quoted(path: Path, text: str, delimiter: str, start: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # a cell can be a whole talk
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            # A quote left open in one row and closed in a later one is valid CSV, and would swallow rows.
            later = [part for cell in cells for rest in cell.split("\n")[1:] for part in rest.split(delimiter)]
            if any(names.stem(part.strip()) != part.strip() for part in later):
                raise csv.Error
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{files.at(path, line)}: a quote does not close at the end of its cell. "
            'Put double quotes around the cell, and write each one inside it as "".'
        ) from error


def time_in(column: str) -> str | None:
    """Which of start, end, offset and duration a column such as `Start (s)` or `end_time_ms` holds."""
    match = _TIME.fullmatch(column)
    return _SAME_TIME.get(match["name"], match["name"]) if match else None


def filled(fields: Mapping[str, object]) -> dict[str, object]:
    """The fields that have a value.

    `NA` is one as a name. So is `#N/A` as one of several times, to be refused: without it another part would be played.
    So is a spreadsheet's error as the offset of what was heard, which would otherwise count as 0.
    """
    texts = {name: text for name, value in fields.items() if value is not None and (text := str(value).strip())}
    given = {name for name, text in texts.items() if name in _NAMES or not spoken.is_missing(text)}
    given |= {name for name, text in texts.items() if re.fullmatch("heard.*_offset(_s)?", name) and text[0] == "#"}
    is_timed = any(map(time_in, given))
    return {name: fields[name] for name in texts if name in given or (is_timed and time_in(name))}


def times(fields: Mapping[str, object], where: str) -> dict[str, float]:
    """A row's times in seconds, as `time_in` names them. Of two columns for one time, the plainer name counts."""
    found: dict[str, float] = {}
    for column in sorted(fields, key=len):
        if (name := time_in(column)) and name not in found:
            value = files.time(fields[column], column, where)
            found[name] = value / 1000 if column.endswith(("_ms", "_msec", "_millisecond", "_milliseconds")) else value
    return found
