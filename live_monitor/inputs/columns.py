"""What a table's columns hold, under the names that people and programs give them."""

import re
from collections.abc import Mapping

from live_monitor.inputs import files, spoken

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
RENDITIONS = ("reference_audio", "second_reference_audio")
TIMES = ("start", "end", "offset", "duration")

_TIME = re.compile(
    r"(?P<name>start|begin|end|stop|offset|duration)(_?time)?(_in)?(_(s|secs?|seconds?)|_(ms|msec|milliseconds?))?"
)
_SAME_TIME = {"begin": "start", "stop": "end"}
_NAMES = ("id", *AUDIO)


def time_in(column: str) -> str | None:
    """Which of `TIMES` a column such as `Start (s)` or `end_time_ms` holds."""
    match = _TIME.fullmatch(column)
    return _SAME_TIME.get(match["name"], match["name"]) if match else None


def filled(fields: Mapping[str, object]) -> dict[str, object]:
    """The fields that have a value.

    `NA` is one as a name. So is `#N/A` as one of several times, to be refused: without it another part would be played.
    """
    texts = {name: text for name, value in fields.items() if value is not None and (text := str(value).strip())}
    given = {name for name, text in texts.items() if name in _NAMES or not spoken.is_missing(text)}
    is_timed = any(map(time_in, given))
    return {name: fields[name] for name in texts if name in given or (is_timed and time_in(name))}


def times(fields: Mapping[str, object], where: str) -> dict[str, float]:
    """A row's times in seconds, by their names in `TIMES`. Of two columns for one time, the plainer name counts."""
    found: dict[str, float] = {}
    for column in sorted(fields, key=len):
        if (name := time_in(column)) and name not in found:
            value = files.time(fields[column], column, where)
            found[name] = value / 1000 if column.endswith(("_ms", "_msec", "_millisecond", "_milliseconds")) else value
    return found
