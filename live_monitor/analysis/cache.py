"""Final words, kept in a recording's analysis/ folder. It may be deleted at any time."""

import contextlib
import hashlib
import logging
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from live_monitor.settings import Settings
from live_monitor.speech.models import size_of
from live_monitor.speech.pieces import Piece
from live_monitor.speech.recogniser import REVISION, Recognised

log = logging.getLogger(__name__)
_ENTRY = TypeAdapter(tuple[str, Recognised])


class WordCache:
    """Entries are keyed by the audio itself and by all that decodes it, so none can be stale."""

    def __init__(self, recording: Path, settings: Settings) -> None:
        self._path = recording / "analysis" / "words.jsonl"
        self._decoder = (REVISION, _model_identity(settings.asr), settings.language, settings.device)
        self._entries: dict[str, Recognised] = {}
        with contextlib.suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with contextlib.suppress(ValidationError):
                    key, recognised = _ENTRY.validate_json(line)
                    self._entries[key] = recognised

    def key(self, piece: Piece) -> str:
        layout = [(stretch.origin, stretch.sounds, stretch.splices) for stretch in piece.stretches]
        return hashlib.sha256(repr((self._decoder, layout)).encode() + piece.audio.tobytes()).hexdigest()

    def get(self, key: str) -> Recognised | None:
        return self._entries.get(key)

    def put(self, key: str, recognised: Recognised) -> None:
        try:
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                file.write(_ENTRY.dump_json((key, recognised)) + b"\n")
        except OSError as error:  # a read-only recording still scores
            log.debug("Final words were not cached: %s", error)


def _model_identity(name: str) -> str:
    weights = Path(name) / "model.bin"
    return size_of(name) or (f"{name} {weights.stat().st_mtime_ns}" if weights.is_file() else name)
