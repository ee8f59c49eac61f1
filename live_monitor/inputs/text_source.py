"""A text file as the source: each line is an item, whose words are sent one by one at a speaking pace."""

import re
from math import inf
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import annotations, files, media, names
from live_monitor.inputs.entries import Annotations
from live_monitor.inputs.layouts import detection
from live_monitor.inputs.layouts.manifests import references_beside
from live_monitor.inputs.testsets import layered
from live_monitor.languages import KNOWN, UNSPACED, written_units
from live_monitor.settings import References


def is_text(path: Path) -> bool:
    """As against a list of audio files, which may have the same name."""
    if not path.is_file() or detection.layout_of(path) != "list":
        return False
    lines = [line.strip().strip('"') for line in files.read_lines(path)[:100] if line.strip()]
    paths = sum(names.is_media(Path(line)) or bool(re.fullmatch(r"[!-~]*[/\\][!-~]*", line)) for line in lines)
    return paths < len(lines) / 2


def language_named(path: Path) -> str | None:
    """The language in a name such as `news.fr`, as corpora of text are named."""
    return code if (code := path.suffix[1:].lower()) in KNOWN else None


def read(path: Path, given: References, language: str, word_s: float) -> list[tuple[str, Annotations]]:
    """The id of each line that has words, and what is known of it. A word takes `word_s` seconds."""
    if names.is_media(path) or path.is_dir():
        raise InputError(f"--words-per-min is for a text file, and {path} is none. Leave it out.")
    if given.segments or given.source_text:
        raise InputError(f"{path} is itself the source's text, a line for each item. Give only its references.")
    written = {at: line for at, line in enumerate(files.Lines.read(path).lines, 1) if line}
    lines, on_lines = {f"line-{at}": line for at, line in written.items()}, list(written)
    own = [None] * len(lines) if given.ref or given.ref_file else references_beside(path, on_lines, "line")
    extras, found = annotations.read(given, [(name, inf) for name in lines], on_lines), []
    for (name, line), reference, extra in zip(lines.items(), own, extras, strict=True):
        words = [each.strip() for each in written_units(line, language)] if language in UNSPACED else line.split()
        if not words or len(words) * word_s > 3600 * media.MAX_SOURCE_HOURS:
            raise InputError(f"{path}, {name}: it has no words, or over {media.MAX_SOURCE_HOURS} hours of them.")
        timed = tuple((word, round(at * word_s, 6), round((at + 1) * word_s, 6)) for at, word in enumerate(words))
        found.append((name, layered(Annotations(reference, line, source_lang=language, source_words=timed), extra)))
    return found
