"""A result in the formats that other tools read. See docs/comparing.md."""

import csv
import html
import io
import json
import logging
import os
import re
import textwrap
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from live_monitor.audio import to_pcm, wav_bytes
from live_monitor.errors import InputError
from live_monitor.inputs.names import base_name, folded, folder_names, stem
from live_monitor.languages import UNSPACED, units, written_units
from live_monitor.metrics import laal
from live_monitor.metrics.outputs import check_single
from live_monitor.result import Item, Result, Scored
from live_monitor.result.rows import TABLES, Row
from live_monitor.settings import Settings
from live_monitor.speech.tracks import Playback, tracks
from live_monitor.views.textgrid import textgrid
from live_monitor_replay import Reader, read_header

Files = dict[str, Callable[[], str | bytes]]
"""Each file's name, and what makes its content. One is made at a time."""

# Nothing that Windows reserves, nothing hidden or like an option, and no "~", which marks the names we make up.
_PLAIN = re.compile(r'(?![-. ]|(con|prn|aux|nul|com\d|lpt\d) *(\.|$))[^/\\:*?"<>|~]+', re.IGNORECASE)
_MAX_NAME_BYTES = 200
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＋－＝＠]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_LINE, _UNSPACED_LINE = 42, 20  # characters; a cue has two lines
_PAUSE_S = 0.7
_SHORTEST_MS, _LONGEST_S = 1000, 6
_SENTENCE_END = re.compile(r"[.?!。？！।؟][\W_]*$")
# SubRip has no escapes. An invisible word joiner keeps a player from seeing a tag, an entity or a time line.
_SUBRIP_MARKUP = re.compile(r"[<{\\]|&(?=\S)|-(?=>)")

_log = logging.getLogger(__name__)


def export(result: Result, to: str, folder: Path) -> list[Path]:
    """Write all of a format's files into `folder`, or none. Raises an InputError if one is already there.

    The formats with audio read the recordings, so call this inside `live_monitor.opened`.
    """
    if to not in FORMATS:
        raise InputError(f"unknown format {to!r}. The formats are: {', '.join(FORMATS)}.")
    return write(FORMATS[to](result), folder)


def check_folder(folder: Path) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give -o a folder, new or not.")


def write(files: Files, folder: Path) -> list[Path]:
    """On any failure the files already written are removed, so that the same command can be tried again."""
    check_folder(folder)
    if taken := [name for name in files if os.path.lexists(folder / name)]:
        more = f", as do {len(taken) - 1} more of these files" if len(taken) > 1 else ""
        raise InputError(f"{folder / taken[0]} exists{more}. Nothing was written; give -o another folder.")
    written: list[Path] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, make in files.items():
            content = make()
            with (folder / name).open("xb") as file:
                written.append(folder / name)
                file.write(content.encode(errors="replace") if isinstance(content, str) else content)
    except BaseException as error:
        for path in written:
            path.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise InputError(f"cannot write to {folder}: {error.strerror}. Give -o another folder.") from error
        raise
    return written


def file_names(wanted: Sequence[str]) -> list[str]:
    """Safe and distinct. One such as `2022.acl-long.268` or `my talk` is kept, so that it matches its source's."""
    uses = Counter(map(folded, wanted))
    return [
        name if uses[folded(name)] == 1 and _is_safe(name) else other
        for name, other in zip(wanted, folder_names(wanted), strict=True)
    ]


def _is_safe(name: str) -> bool:
    return bool(_PLAIN.fullmatch(name)) and name.isprintable() and len(name.encode()) <= _MAX_NAME_BYTES


def _one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()


def _written(scored: Scored) -> list[str]:
    """A piece of the output for each measured word. Joined, they are the whole output."""
    item, words = scored.item, scored.item.output_words
    pieces = written_units(item.transcript if item.words else item.system_text, scored.language)
    if len(pieces) == len(words):
        return pieces
    return [word.text + ("" if scored.language in UNSPACED else " ") for word in words]


def csv_files(runs: Mapping[str, Result]) -> Files:
    """Each table holds all the runs, by name. An empty cell is a value that was not measured."""
    tables = {name: [row for run, result in runs.items() for row in result.rows(name, run)] for name in TABLES}
    return {f"{name}.csv": partial(_csv, rows) for name, rows in tables.items() if rows}


def _csv(rows: Sequence[Row]) -> str:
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


@dataclass(frozen=True)
class _Cue:
    start_ms: int
    end_ms: int
    text: str


def _labels(suffix: str, make: Callable[[Scored], str], result: Result) -> Files:
    """What was said, at the times it was heard: subtitles, labels or a TextGrid. One file for each item."""
    if untimed := next((item for item in result.items if not item.has_times), None):
        raise InputError(f"{untimed.id} is a finished text, whose words have no times. Export it to csv instead.")
    names = file_names([each.item.id for each in result.scored])
    return {name + suffix: partial(make, each) for name, each in zip(names, result.scored, strict=True)}


def _srt(scored: Scored) -> str:
    blocks = []
    for number, cue in enumerate(_cues(scored), 1):
        text = _SUBRIP_MARKUP.sub(lambda match: match[0] + "\u2060", cue.text)
        blocks.append(f"{number}\n{_clock(cue.start_ms, ',')} --> {_clock(cue.end_ms, ',')}\n{text}\n\n")
    return "".join(blocks)


def _vtt(scored: Scored) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_clock(cue.start_ms, '.')} --> {_clock(cue.end_ms, '.')}\n{html.escape(cue.text, quote=False)}\n\n"
        for cue in _cues(scored)
    )


def _audacity(scored: Scored) -> str:
    return "".join(
        f"{word.start_s:.6f}\t{word.end_s:.6f}\t{_one_line(text)}\n"
        for word, text in zip(scored.item.output_words, _written(scored), strict=True)
    )


def _account_labels(item: Item) -> str:
    """What was missed, when it was spoken, and what was added, when it was heard."""
    labels = [*(("missed", each) for each in item.missed), *((each.kind, each) for each in item.added)]
    return "".join(
        f"{each.start_s:.6f}\t{each.end_s:.6f}\t{kind}: {_one_line(each.text)}\n"
        for kind, each in sorted(labels, key=lambda label: label[1].start_s)
    )


def _label_tracks(result: Result) -> Files:
    """Audacity makes a track of each file: one for an item's words, and one for its faults if it has any."""
    files = _labels(".txt", _audacity, result)
    for name, each in zip(list(files), result.scored, strict=True):
        if each.item.missed or each.item.added:
            files[f"{name.removesuffix('.txt')}~account.txt"] = partial(_account_labels, each.item)
    return files


def _cues(scored: Scored) -> list[_Cue]:
    """A cue ends with a sentence, at a pause, or when it is full. A short one stays up if there is room."""
    words, pieces = scored.item.output_words, _written(scored)
    width = _UNSPACED_LINE if scored.language in UNSPACED else _LINE

    def lines(first: int, end: int) -> list[str]:
        return textwrap.wrap(_one_line("".join(pieces[first:end])), width, break_on_hyphens=False)

    firsts: list[int] = []
    for index, word in enumerate(words):
        if (
            not firsts
            or _SENTENCE_END.search(pieces[index - 1][-20:])
            or word.start_s - words[index - 1].end_s > _PAUSE_S
            or word.end_s - words[firsts[-1]].start_s > _LONGEST_S
            or len(lines(firsts[-1], index + 1)) > 2
        ):
            firsts.append(index)

    starts_ms = [max(0, round(1000 * words[first].start_s)) for first in firsts]  # a greeting can precede time zero
    cues = []
    for start_ms, first, end in zip(starts_ms, firsts, [*firsts[1:], len(words)], strict=False):
        end_ms = max(round(1000 * words[end - 1].end_s), start_ms + _SHORTEST_MS)
        # Text that arrived all at once makes several cues with one start. They are shown together.
        later = bisect_right(starts_ms, start_ms)
        cues.append(_Cue(start_ms, min([end_ms, *starts_ms[later : later + 1]]), "\n".join(lines(first, end))))
    return cues


def _clock(ms: int, mark: str) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"


def _simuleval_log(result: Result) -> Files:
    """A speech-to-text log for SimulEval and OmniSTEval, whose delays are the times at which words were heard.

    Their speech logs time packets and not words, so LAAL could not be had from one.
    """
    check_single([result], [result.run_name], "a SimulEval log holds")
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
        "prediction": _counted_alike("".join(_written(scored)), language),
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
    return " ".join(_one_line(piece).replace(" ", "") for piece in written_units(text, language))


def _gives_our_laal(scored: Scored) -> bool:
    item = scored.item
    theirs = laal(scored.delays_s, item.source_duration_s, len(units(item.reference or "", scored.language)))
    return abs((theirs or 0) - (item.metrics.laal_s or 0)) < 1e-3


def _as_heard(result: Result) -> Files:
    """Stereo from time zero, with the source left and the system right."""
    names = file_names([each.item.id for each in result.scored])
    files: Files = {}
    for name, each in zip(names, result.scored, strict=True):
        if each.recording is None:
            raise InputError(f"{each.item.id} has no audio, as in a text log. Export it to csv or folder instead.")
        if not each.item.timed:
            raise InputError(f"{each.item.id} is a finished translation, which was never heard live. Export to folder.")
        files[f"{name}.wav"] = partial(_stereo, each.recording, each.settings, each.item.output_rate)
    return files


def _translations(result: Result) -> Files:
    """Under its source's name, each translation's audio as it was received, or its text if there was no audio."""
    check_single([result], [result.run_name], "a folder of translations holds")
    chosen: dict[str, Scored] = {}
    for each in result.scored:
        earlier = chosen.setdefault(each.item.source_id, each)
        if each.item.complete and not earlier.item.complete:
            chosen[each.item.source_id] = each
    if len(chosen) < len(result.scored):
        _log.info("Of each item's repeats, the first that did not fail is written.")

    stems = {source_id: stem(base_name(each.item.source_name or "")) for source_id, each in chosen.items()}
    uses = Counter(map(folded, stems.values()))
    # Where sources share a name, as the parts of one file do, their ids tell them apart.
    names = file_names([name if name and uses[folded(name)] == 1 else key for key, name in stems.items()])
    files: Files = {}
    for name, each in zip(names, chosen.values(), strict=True):
        if each.recording is None or each.output == "text":
            files[f"{name}.txt"] = partial(_text, each)
        else:
            files[f"{name}.wav"] = partial(_translation, each.recording, each.item.output_rate)
    return files


def _text(scored: Scored) -> str:
    return _one_line(scored.item.system_text or scored.item.transcript) + "\n"


def _translation(recording: Path, output_rate: int | None) -> bytes:
    with Reader(recording, output_rate) as reader:
        playback = Playback(reader)
        pcm = b"".join(pcm for _, pcm in playback.chunks())
    return wav_bytes(pcm or bytes(2 * playback.rate), playback.rate)  # many readers refuse a file with no samples


def _stereo(recording: Path, settings: Settings, output_rate: int | None) -> bytes:
    header = read_header(recording)
    rate = max(header.source.sample_rate, output_rate or header.output.sample_rate)
    sides = [np.frombuffer(to_pcm(side), "<i2") for side in tracks(recording, rate, settings, output_rate)]
    both = np.zeros((max(map(len, sides)), 2), "<i2")
    for channel, side in enumerate(sides):
        both[: len(side), channel] = side
    return wav_bytes(both.tobytes(), rate, channels=2)


FORMATS: dict[str, Callable[[Result], Files]] = {
    "simuleval": _simuleval_log,
    "csv": lambda result: csv_files({result.run_name: result}),
    "srt": partial(_labels, ".srt", _srt),
    "vtt": partial(_labels, ".vtt", _vtt),
    "audacity": _label_tracks,
    "textgrid": partial(_labels, ".TextGrid", lambda scored: textgrid(scored.item)),
    "wav": _as_heard,
    "folder": _translations,
}
