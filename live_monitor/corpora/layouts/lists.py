"""SimulEval's input: source.txt with a path a line, and target.txt with a reference a line."""

from pathlib import Path

from live_monitor.corpora import files, names
from live_monitor.corpora.entries import Annotations, Clip, Entry
from live_monitor.corpora.layouts import paths
from live_monitor.corpora.layouts.request import Request
from live_monitor.corpora.parallel import Lines
from live_monitor.errors import InputError


def read(path: Path, request: Request) -> list[Entry]:
    # SimulEval's paths start at the working directory, which was often the list's folder or one above it.
    locator = paths.Locator([Path(), *(paths.above(path, levels) for levels in (1, 2, 3))])
    clips = []
    for line, content in enumerate(files.read_lines(path), 1):
        if written := content.strip().strip('"'):
            audio = locator.find(written, files.at(path, line))
            if not names.is_media(audio) and not audio.suffix[1:].isalnum():
                raise InputError(f"{files.at(path, line)}: this is not the path of an audio file. Give one a line.")
            clips.append(Clip(audio))
    references = [""] * len(clips)
    name = names.folded(path.name)
    wanted = {name.replace("source", "target"), name.replace("src", "tgt")} - {name}
    targets = [file for file in names.listing(path.parent) if names.folded(file.name) in wanted]
    if clips and targets and not request.has_references:
        references = Lines.read(targets[0]).one_each(len(clips), "path", path)
    return [paths.entry(clip, Annotations(text or None)) for clip, text in zip(clips, references, strict=True)]
