"""Final words, kept in a recording's analysis/ folder. It may be deleted at any time."""

import contextlib
import hashlib
import logging
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from live_monitor.speech.models import size_of
from live_monitor.speech.pieces import Piece
from live_monitor.speech.recogniser import Recognised
from live_monitor_replay.header import ANALYSIS_FOLDER

log = logging.getLogger(__name__)
_ENTRY = TypeAdapter(tuple[str, Recognised])
_MOST_REMEMBERED = 1000
_remembered: OrderedDict[str, Recognised] = OrderedDict()


class WordCache:
    """Entries are keyed by the audio itself and by all that decodes it, so none can be stale.

    With `remember`, the latest also serve other recordings in this process, as for a source that is played again.
    """

    def __init__(self, recording: Path, *, remember: bool) -> None:
        self._path = recording / ANALYSIS_FOLDER / "words.jsonl"
        self._remember = remember
        self._entries: dict[str, Recognised] = {}
        with contextlib.suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with contextlib.suppress(ValidationError):
                    key, recognised = _ENTRY.validate_json(line)
                    self._entries[key] = recognised

    def through(self, decoder: object, piece: Piece, decode: Callable[[], Recognised]) -> Recognised:
        layout = [(stretch.origin, stretch.sounds, stretch.splices) for stretch in piece.stretches]
        key = hashlib.sha256(repr((decoder, layout)).encode() + piece.audio.tobytes()).hexdigest()
        if recognised := self._entries.get(key):
            return recognised
        recognised = (self._remember and _remembered.get(key)) or decode()
        if self._remember:
            _remembered[key] = recognised
            if len(_remembered) > _MOST_REMEMBERED:
                _remembered.popitem(last=False)
        try:
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                file.write(_ENTRY.dump_json((key, recognised)) + b"\n")
        except OSError as error:  # a read-only recording still scores
            log.debug("Final words were not cached: %s", error)
        return recognised


def model_identity(name: str) -> str:
    """A model in a folder can be replaced under the same name."""
    if size := size_of(name):
        return size
    folder = Path(name)
    return f"{name} {max(path.stat().st_mtime_ns for path in [folder, *folder.iterdir()])}" if folder.is_dir() else name
