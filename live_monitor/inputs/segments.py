"""When each sentence of a talk is spoken: MuST-C's YAML, Europarl-ST's segments.lst, a table or subtitles."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from live_monitor.errors import InputError
from live_monitor.inputs import files, subtitles, tables

SLACK_S = 0.5
"""How far a sentence may overlap the one before, or overrun the audio. Published sets do both."""
YAML = (".yaml", ".yml")
_AUDIO = ("wav", "audio_id", *tables.AUDIO)
_ROUNDING_S = 1e-6
_TIME_KEY = re.compile(r"""\b(offset|duration|start|end)["']?\s*:""", re.IGNORECASE)
_Fields = Iterator[tuple[int, Mapping[str, object]]]


@dataclass(frozen=True)
class Row:
    """`audio` is as the file names it, and empty if it does not."""

    audio: str
    start_s: float
    end_s: float
    line: int


def read(path: Path) -> list[Row]:
    rows = [_row(fields, path, line) for line, fields in _fields(path)]
    if not rows:
        raise InputError(f"{path} has no segments. Give rows such as `- {{duration: 2.5, offset: 0.4, wav: a.wav}}`.")
    if any(row.audio for row in rows) and (bare := next((row for row in rows if not row.audio), None)):
        raise InputError(f"{files.at(path, bare.line)}: this segment names no audio. Give it a `wav`, like the others.")
    return rows


def check_order(path: Path, rows: Sequence[Row]) -> None:
    """`rows` are those of one talk."""
    for before, row in itertools.pairwise(rows):
        if row.start_s < before.start_s or before.end_s - row.start_s > SLACK_S + _ROUNDING_S:
            raise InputError(
                f"{files.at(path, row.line)}: this segment starts at {row.start_s:g} s, but the one on line "
                f"{before.line} runs from {before.start_s:g} to {before.end_s:g} s. "
                f"Put the segments in order, overlapping by at most {SLACK_S:g} s."
            )


def check_end(where: str, end_s: float, name: str, duration_s: float) -> None:
    if end_s - duration_s > SLACK_S + _ROUNDING_S:
        raise InputError(
            f"{where}: this segment ends at {end_s:g} s, but {name} is {duration_s:g} s long. "
            "Check that the times are in seconds, and are for this audio."
        )


def _fields(path: Path) -> _Fields:
    if path.suffix.lower() in (*tables.DELIMITED, ".jsonl"):
        return iter(tables.read(path, "start", _is_start))
    text = files.read_text(path)
    if subtitles.are_in(text):
        return ((cue.line, {"start": cue.start_s, "end": cue.end_s}) for cue in subtitles.cues(text, str(path)))
    if _TIME_KEY.search(text) or path.suffix.lower() in YAML:
        return _yaml(path, text)
    header = tables.header(text.split("\n"), _is_start)
    # A spreadsheet's .txt is a table. Under a header such as `talk,start,end`, a list still has its audio first.
    if header and (tables.time_in(header[2][0]) or set(header[2]) & set(_AUDIO)):
        return iter(tables.read(path, "start", _is_start))
    return _list(path, text)


def _is_start(column: str) -> bool:
    return tables.time_in(column) in ("start", "offset")


def _row(fields: Mapping[str, object], path: Path, line: int) -> Row:
    where, fields = files.at(path, line), tables.filled(fields)
    times = tables.times(fields, where)
    start_s = files.time(times.get("offset", times.get("start")), "the start or offset", where)
    if "end" in times and "duration" not in times:
        end_s = times["end"]
    else:
        end_s = round(start_s + files.time(times.get("duration"), "duration", where), 9)
    if end_s <= start_s:
        raise InputError(f"{where}: this segment runs from {start_s:g} to {end_s:g} s. Make it end after it starts.")
    audio = next((fields[key] for key in _AUDIO if key in fields), "")
    return Row(files.tidy(str(audio), where), start_s, end_s, line)


def _yaml(path: Path, text: str) -> _Fields:
    if (first := re.search(r"^[^\S\n]*+(-\s|\[\s*(\{|$))", text, re.MULTILINE)) and not _TIME_KEY.search(
        text, 0, first.start()
    ):
        text = "\n" * text.count("\n", 0, first.start()) + text[first.start() :]  # without a title
    try:
        # Nodes know their lines, and keep `wav: 007` as it is written.
        root = yaml.compose(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{files.at(path, mark.line + 1) if mark else path}: this is not valid YAML "
            f"({getattr(error, 'problem', 'it has a control character')}). Correct it."
        ) from error
    for node in root.value if isinstance(root, yaml.SequenceNode) else filter(None, [root]):
        line = node.start_mark.line + 1
        if not isinstance(node, yaml.MappingNode) or not isinstance(root, yaml.SequenceNode):
            raise InputError(
                f"{files.at(path, line)}: this is not a segment. Write `- {{duration: 2.5, offset: 0.4, wav: a.wav}}`."
            )
        yield line, _mapping(node, files.at(path, line))


def _mapping(node: yaml.MappingNode, where: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    name = ""
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or not isinstance(value, yaml.ScalarNode):
            continue
        if name and key.value[:1].isdigit() and not value.value:
            fields[name] += f",{key.value}"  # YAML reads `{offset: 2,5}` as an offset of 2 and an empty key 5
        elif (name := files.column_name(key.value)) in fields:
            raise InputError(f"{where}: this segment has {name} twice. Keep one, or start a new row with `- `.")
        else:
            fields[name] = value.value
    return fields


def _list(path: Path, text: str) -> _Fields:
    started = False
    for line, content in enumerate(text.split("\n"), 1):
        if not (cells := content.replace(";", " ").rsplit(maxsplit=2)) or content.lstrip().startswith("#"):
            continue
        if not started and not (len(cells) == 3 and any(map(files.is_number, cells[1:]))):
            continue  # a title or a header
        if len(cells) != 3:
            raise InputError(f"{files.at(path, line)}: this is not a segment. Write `audio_id start end`.")
        started = True
        yield line, dict(zip(("audio", "start", "end"), cells, strict=True))
