"""An item's whole score, kept in its recording's analysis/ folder, so that thousands can be compared in seconds."""

import contextlib
import hashlib
import logging
import zlib
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

import live_monitor_replay as recordings
from live_monitor import runtime
from live_monitor.analysis.cache import model_identity
from live_monitor.inputs.item import Input
from live_monitor.result import Scored
from live_monitor.settings import Settings
from live_monitor.speech import models
from live_monitor_replay.header import ANALYSIS_FOLDER, EVENTS_FILE, OUTPUT_FILE, SOURCE_FILE

log = logging.getLogger(__name__)
_ENTRY = TypeAdapter(tuple[str, Scored])


@cache
def instrument_identity() -> str:
    """It changes with our own code, and with any library that can move a score."""
    digest = hashlib.sha256()
    for package in (Path(__file__).parent.parent, Path(recordings.__file__).parent):
        for path in sorted(package.rglob("*.py")):
            digest.update(path.read_text(encoding="utf-8").encode())
    libraries = ("ctranslate2", "faster-whisper", "sacrebleu", "transformers")
    return f"{digest.hexdigest()[:16]} {' '.join(map(version, libraries))}"


class ScoreCache:
    """One entry, keyed by the contents of the recording and all that scores it. A copy keeps it."""

    def __init__(self, item: Input, folder: Path, settings: Settings) -> None:
        self._item, self._folder = item, folder
        self._path = folder / ANALYSIS_FOLDER / "score.json"
        header = recordings.read_header(folder).model_dump(include={"source", "output", "system", "pacing"})
        del header["source"]["name"]
        checksums = [_checksum(folder / name) for name in (EVENTS_FILE, OUTPUT_FILE, SOURCE_FILE)]
        identities = [
            model_identity(name) for name in (settings.asr, settings.align_model, settings.embedding_model) if name
        ]
        spellings = models.is_folder(settings.asr) and bool(models.spellings_for(settings))
        texts = replace(item.annotations, reference_audio=None, second_reference_audio=None)
        everything = (
            instrument_identity(),
            runtime.has_torch(),
            header,
            checksums,
            settings,
            identities,
            spellings,
            texts,
        )
        self._key = hashlib.sha256(repr(everything).encode(errors="replace")).hexdigest()

    def get(self) -> Scored | None:
        with contextlib.suppress(OSError, ValidationError):
            key, scored = _ENTRY.validate_json(self._path.read_bytes())
            if key == self._key:
                name = recordings.read_header(self._folder).source.name
                names = {"id": self._item.id, "source_id": self._item.source_id, "source_name": name}
                return scored.model_copy(
                    update={"item": scored.item.model_copy(update=names), "recording": self._folder}
                )
        return None

    def put(self, scored: Scored) -> None:
        try:
            self._path.parent.mkdir(exist_ok=True)
            self._path.write_bytes(_ENTRY.dump_json((self._key, scored.model_copy(update={"recording": None}))))
        except OSError as error:  # a read-only recording still scores
            log.debug("The score was not cached: %s", error)


def _checksum(path: Path) -> tuple[int, int] | None:
    """None if it cannot be read. Reading the recording then says why."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        value = 0
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
        return file.tell(), value
    return None
