"""A folder of finished translations as items, for their quality alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from live_monitor.audio import ASR_RATE
from live_monitor.corpora import files, media, testsets, translations
from live_monitor.corpora.entries import Entry
from live_monitor.inputs.item import Input, TextOutput, in_real_time, make_recording


def import_translations(folder: Path, entries: Sequence[Entry], scratch: Path) -> Iterator[Input]:
    """An item with no translation has an empty one, of the same kind as the others."""
    paths, durations_s = translations.match(folder, entries), testsets.check_audio(entries)
    all_text = all(path.suffix.lower() == ".txt" for path in paths if path)
    for index, (entry, path, duration_s) in enumerate(zip(entries, paths, durations_s, strict=True)):
        recorded = {"source_lang": entry.annotations.source_lang}
        if path.suffix.lower() == ".txt" if path else all_text:
            text = TextOutput("untimed", [(0, files.tidy(files.read_text(path), str(path)))] if path else [])
            yield Input(entry.id, entry.id, entry.name, duration_s, entry.annotations, text, recorded)
        else:
            source, chunks = (
                media.decode_clip(entry.audio, ASR_RATE),
                in_real_time(media.decode(path, ASR_RATE)) if path else [],
            )
            made = make_recording(scratch / str(index), "untimed", (entry.id, entry.name), source, chunks)
            yield replace(made, annotations=entry.annotations, recorded_settings=recorded)
