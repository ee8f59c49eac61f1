"""Match --ref, --ref-file, --source-text, --segments and --ref-audio to the talks that they describe."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import files, media, names, segments, spoken
from live_monitor.inputs.entries import Annotations, Clip, Sentence, joined
from live_monitor.inputs.files import Lines
from live_monitor.languages import counted
from live_monitor.settings import References

_Sources = Sequence[tuple[str, float]]
"""The name of each item's audio, and its length in seconds. An unknown length is infinite."""
_LANG = re.compile(r"\$?\{lang\}")


def read(given: References, talks: _Sources, on_lines: Sequence[int] = ()) -> list[Annotations]:
    """One for each talk. What was not given is None or empty. `on_lines` are the talks' lines, if a file lists them."""
    references, source_texts = texts(given)
    if given.segments is not None:
        found = Segmented.read(given.segments, references, source_texts).of_talks(talks)
    else:
        own_references = _per_talk(references, len(talks), on_lines, between="\n")
        found = list(map(Annotations, own_references, _per_talk(source_texts, len(talks), on_lines)))
    if given.ref_audio is not None:
        clips = _reference_audio(given.ref_audio, talks)
        found = [replace(one, reference_audio=clip) for one, clip in zip(found, clips, strict=True)]
    return found


def for_language(given: References, lang: str | None, *, several: bool = False) -> References:
    """With the code in place of `{lang}` in each path. If `several` languages are measured, a reference needs that."""
    own = {name: value for name in ("ref", "ref_file", "ref_audio") if (value := getattr(given, name)) is not None}
    for name, value in own.items():
        if isinstance(value, Path) and _LANG.search(str(value)):
            own[name] = lang and Path(_LANG.sub(lambda _: lang, str(value)))
        elif several:
            example = "--ref-audio audio.{lang}" if name == "ref_audio" else "--ref-file refs.{lang}.txt"
            raise InputError(
                f"--{name.replace('_', '-')} is in one language, and several are measured. "
                f"Give one for each, with {{lang}} in place of its code, as in {example}."
            )
    return replace(given, **own)


def texts(given: References) -> tuple[Lines | None, Lines | None]:
    """The references and the source's text."""
    if given.ref is not None and given.ref_file is not None:
        raise InputError("--ref and --ref-file were both given. Use one of them.")
    references = Lines.read(given.ref_file) if given.ref_file is not None else None
    if given.ref is not None:
        references = Lines.of("--ref", [given.ref])
    return references, Lines.read(given.source_text) if given.source_text is not None else None


@dataclass(frozen=True)
class Segmented:
    """A segments file with its texts. `talks` is keyed by the audio, as the file names it."""

    path: Path
    talks: dict[str, list[tuple[segments.Row, Sentence]]]

    @classmethod
    def read(cls, path: Path, references: Lines | None, source_texts: Lines | None) -> "Segmented":
        rows = segments.read(path)
        columns = [
            lines.one_each(len(rows), "segment", path) if lines else [None] * len(rows)
            for lines in (references, source_texts)
        ]
        talks: dict[str, list[tuple[segments.Row, Sentence]]] = {}
        for row, reference, source_text in zip(rows, *columns, strict=True):
            talks.setdefault(row.audio, []).append((row, Sentence(row.start_s, row.end_s, reference, source_text)))
        return cls(path, talks)

    def of_talks(self, talks: _Sources) -> list[Annotations]:
        index = names.Index((audio, audio) for audio in self.talks)
        alone = len(self.talks) == 1 and len({name for name, _ in talks}) == 1
        matches = [list(self.talks) if alone else index.find(name) for name, _ in talks]
        if missing := [name for (name, _), match in zip(talks, matches, strict=True) if not match]:
            raise InputError(
                f"{self.path} has no segments for {len(missing)} of {counted(len(talks), 'talk')}: "
                f"{files.some(missing)}. Its {counted(sum(map(len, self.talks.values())), 'segment')} "
                f"name {files.some(list(self.talks)) or 'no audio'}. Make each row's `wav` the name of its talk's file."
            )
        for (name, _), match in zip(talks, matches, strict=True):
            if len(match) > 1:
                raise InputError(
                    f"{files.at(self.path, self.talks[match[1]][0][0].line)}: both {match[0]} and {match[1]} "
                    f"could be {name}. Give each talk's audio one name of its own."
                )
        return [self.of_talk(match[0], *talk) for talk, match in zip(talks, matches, strict=True)]

    def of_talk(self, audio: str, name: str, duration_s: float) -> Annotations:
        rows = [row for row, _ in self.talks[audio]]
        segments.check_order(self.path, rows)
        for row in rows:
            segments.check_end(files.at(self.path, row.line), row.end_s, name, duration_s)
        sentences = spoken.sentences(sentence for _, sentence in self.talks[audio])
        return Annotations(
            reference=joined(sentence.reference for sentence in sentences),
            source_text=joined(sentence.source_text for sentence in sentences),
            sentences=sentences,
            origin=files.at(self.path, max(rows, key=lambda row: row.end_s).line),
        )


def _per_talk(lines: Lines | None, talks: int, on_lines: Sequence[int], between: str = " ") -> list[str | None]:
    if lines is None:
        return [None] * talks
    if talks == 1:
        return [lines.joined(between)]
    if lines.origin == "--ref":
        raise InputError(f"--ref is 1 reference for {talks} items. Give --ref-file with a line for each.")
    return list(map(spoken.words, lines.beside(on_lines or range(1, talks + 1), "item")))


def _reference_audio(path: Path, talks: _Sources) -> list[Clip]:
    if not path.is_dir():
        if len({name for name, _ in talks}) > 1:
            raise InputError(
                f"--ref-audio is 1 file for {len(talks)} items. Give a folder of files named after the sources."
            )
        media.duration_s(path)
        return [Clip(path)] * len(talks)
    index = names.Index((media.name_of(file), file) for file in names.listing(path) if names.is_media(file))
    matches = [index.find(name) for name, _ in talks]
    if missing := [name for (name, _), match in zip(talks, matches, strict=True) if not match]:
        raise InputError(
            f"{path} has no reference audio for {len(missing)} of {counted(len(talks), 'item')}: "
            f"{files.some(missing, 50)}. Name each file after its source."
        )
    for (name, _), match in zip(talks, matches, strict=True):
        if len(match) > 1:
            raise InputError(f"both {match[0]} and {match[1]} could be the reference audio of {name}. Keep one.")
    return [Clip(match[0]) for match in matches]
