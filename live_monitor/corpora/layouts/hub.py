"""Parquet files with the audio inside, as Audio-NTREX-4L has them."""

from collections.abc import Sequence
from pathlib import Path

from live_monitor.corpora import media, names, parquet
from live_monitor.corpora.entries import Clip, Entry
from live_monitor.corpora.layouts import manifests
from live_monitor.corpora.layouts.manifests import REFERENCE, SOURCE_LANG, TARGET_LANG, TRANSCRIPT, language_in
from live_monitor.corpora.layouts.request import Request

_COLUMNS = ("id", "tts", *REFERENCE, *TRANSCRIPT, *SOURCE_LANG, *TARGET_LANG)


def read(shards: Sequence[Path], request: Request) -> list[Entry]:
    rows = [
        (Clip(path, row=number), {name: value for name, value in fields.items() if value is not None})
        for path in shards
        for number, fields in enumerate(parquet.rows(path, _COLUMNS))
    ]
    for columns, wanted, check in (
        (TARGET_LANG, request.lang, request.check_target),
        (SOURCE_LANG, request.source_lang, request.check_source),
    ):
        check(shards[0], filter(None, (language_in(fields, columns) for _, fields in rows)))
        rows = [row for row in rows if wanted and language_in(row[1], columns) == wanted] or rows

    entries = []
    for clip, fields in rows:
        where = media.describe(clip)
        annotations = manifests.annotations(fields, request, where)
        name = names.base_name(manifests.text(fields, ["audio"], where) or "")
        item_id = manifests.text(fields, ["id"], where) or names.stem(name) or f"{clip.path.stem}-{clip.row}"
        if voice := manifests.text(fields, ["tts"], where):  # the same text is spoken in each language by each voice
            item_id = "-".join(filter(None, [item_id, annotations.source_lang, voice]))
        entries.append(Entry(item_id, name or item_id, clip, annotations))
    return entries
