"""DRAL: fragments of conversation, each with its re-enactment in another language, and no text."""

import re
from collections.abc import Sequence
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import files, names, tables
from live_monitor.inputs.entries import Annotations, Clip, Entry
from live_monitor.inputs.layouts import manifests
from live_monitor.inputs.layouts.request import Locator, Request, entry_of, language

KEY = "trans_id"
_FRAGMENT = re.compile(r"([A-Z]{2})(_\d{3}_#?\d+)")


def read(path: Path, request: Request) -> list[Entry]:
    pairs = []
    for line, fields in tables.read(path, KEY, KEY.__eq__):
        where = files.at(path, line)
        one, other = (names.stem(manifests.text(fields, [name], where) or "") for name in ("id", KEY))
        if not language(one) or not language(other):
            raise InputError(f"{where}: `id` and `{KEY}` are not two fragments. Give ids such as EN_001_2.")
        pairs.append((where, one, other))
    kind = "fragments-long" if "long" in path.stem else "fragments-short"
    folder = next(filter(Path.is_dir, [path.with_suffix(""), path.parent / kind]), path.parent / kind)
    return _entries(path, [folder, path.parent], pairs, request)


def read_folder(folder: Path, audio: Sequence[Path], request: Request) -> list[Entry] | None:
    """The fragments without their table, paired by name. None if these files are something else."""
    fragments = [match for path in audio if (match := _FRAGMENT.fullmatch(path.stem)) and language(match[1])]
    languages = {match[1] for match in fragments}
    if len(fragments) < len(audio) or len({match[2] for match in fragments}) == len(audio) or len(languages) < 2:
        return None
    request.check_target(folder, filter(None, map(language, languages)))
    pairs = [(str(folder), match[0], request.lang.upper() + match[2]) for match in fragments]
    return _entries(folder, [folder], [pair for pair in pairs if pair[1] != pair[2]], request)


def _entries(path: Path, folders: list[Path], pairs: list[tuple[str, str, str]], request: Request) -> list[Entry]:
    both_ways = {(one, other): where for where, *pair in pairs for one, other in (pair, pair[::-1])}
    request.check_target(path, filter(None, (language(target) for _, target in both_ways)))
    wanted = [(source, target) for source, target in both_ways if language(target) == request.lang]
    request.check_source(path, filter(None, (language(source) for source, _ in wanted)))
    locator, entries = Locator(folders), []
    for source, target in wanted:
        if request.source_lang in (None, language(source)):
            audio, partner = (Clip(locator.find(f"{name}.wav", both_ways[source, target])) for name in (source, target))
            entries.append(entry_of(audio, Annotations(source_lang=language(source), reference_audio=partner)))
    return entries
