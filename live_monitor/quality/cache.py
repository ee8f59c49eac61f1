"""What the models said of an item, kept in its recording's analysis/ folder. It may be deleted at any time."""

import contextlib
import hashlib
import json
import logging
from pathlib import Path
from typing import Any

from live_monitor_replay.header import ANALYSIS_FOLDER

log = logging.getLogger(__name__)


class Cache:
    """Entries are keyed by a model and by all that it was given, so none can be stale."""

    def __init__(self, recording: Path | None, *model: object) -> None:
        self._folder = recording / ANALYSIS_FOLDER if recording else None
        self._model = model

    def get(self, given: object) -> Any:
        if self._folder:
            with contextlib.suppress(OSError, ValueError):
                return json.loads((self._folder / self._name(given)).read_bytes())
        return None

    def put(self, given: object, value: object) -> None:
        if not self._folder:
            return
        try:
            self._folder.mkdir(exist_ok=True)
            # A torn file is no JSON, and so counts as absent.
            (self._folder / self._name(given)).write_text(json.dumps(value, allow_nan=False))
        except (OSError, ValueError) as error:  # a read-only recording still scores
            log.debug("A score was not cached: %s", error)

    def _name(self, given: object) -> str:
        return f"quality-{hashlib.sha256(json.dumps([self._model, given]).encode()).hexdigest()[:32]}.json"


def identity(model: str) -> list[object]:
    """A hub id stands for itself. A model on disk may have been trained further since it was last used."""
    path = Path(model)
    files = [path] if path.is_file() else sorted([*path.glob("*"), *path.glob("checkpoints/*")])
    return [model, *((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file())]
