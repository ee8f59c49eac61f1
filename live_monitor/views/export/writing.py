"""What the formats share: safe file names, writing without overwriting, and the text of each measured word."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs.names import folded, folder_names
from live_monitor.languages import UNSPACED, written_units
from live_monitor.result import Item, Scored

Files = dict[str, Callable[[], str | bytes]]
"""Each file's name, and what makes its content. One is made at a time."""

# Nothing that Windows reserves, nothing hidden or like an option, and no "~", which marks the names we make up.
_PLAIN = re.compile(r'(?![-. ]|(con|prn|aux|nul|com\d|lpt\d) *(\.|$))[^/\\:*?"<>|~]+', re.IGNORECASE)
_MAX_NAME_BYTES = 200


def file_names(wanted: Sequence[str]) -> list[str]:
    """Safe and distinct. One such as `2022.acl-long.268` or `my talk` is kept, so that it matches its source's."""
    uses = Counter(map(folded, wanted))
    return [
        name if uses[folded(name)] == 1 and _is_safe(name) else other
        for name, other in zip(wanted, folder_names(wanted), strict=True)
    ]


def _is_safe(name: str) -> bool:
    return bool(_PLAIN.fullmatch(name)) and name.isprintable() and len(name.encode()) <= _MAX_NAME_BYTES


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


_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def has_times(item: Item) -> bool:
    """The words of a finished translation have places in its audio. Those of a text file have nothing."""
    return item.timed or not item.text_words


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()


def written(scored: Scored) -> list[str]:
    """A piece of the output for each measured word. Joined, they are the whole output."""
    item, words = scored.item, scored.item.output_words
    pieces = written_units(item.transcript if item.words else item.system_text, scored.language)
    if len(pieces) == len(words):
        return pieces
    return [word.text + ("" if scored.language in UNSPACED else " ") for word in words]
