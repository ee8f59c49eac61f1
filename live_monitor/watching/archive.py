"""The folder of a watch: a numbered recording for each call, and the events and alerts as JSON lines."""

import logging
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.importers.inputs import Input
from live_monitor.running import folder as runs
from live_monitor.watching.watch_events import Alert, Event

log = logging.getLogger(__name__)

EVENTS_FILE = "watch.jsonl"
ALERTS_FILE = "alerts.jsonl"


def check(folder: Path | None) -> None:
    """A watch that is started again carries on in its folder. No other folder may hold anything."""
    runs.check(folder, resume=folder is not None)
    names = {path.name for path in folder.iterdir()} if folder and folder.is_dir() else set()
    if names - {runs.LOCK_FILE} and EVENTS_FILE not in names:
        raise InputError(f"{folder} is not empty, and is not the folder of a watch. Give a new one with -o.")


class Archive:
    def __init__(self, folder: Path, keep: int | None) -> None:
        self.folder = folder
        self._keep = keep
        self._ours: dict[Path, bool] = {}
        numbers = (re.match(r"(\d{6,})-", path.name) for path in folder.iterdir())
        self._number = max((int(number[1]) for number in numbers if number), default=0)
        self._unwritable: set[str] = set()

    def numbered(self, item: Input) -> Input:
        """The next call, with an id and a folder of its own."""
        while True:
            self._number += 1
            name = f"{self._number:06}-{item.folder_name}"
            if not os.path.lexists(self.folder / name):
                return replace(item, id=f"{self._number:06}-{item.id}", folder_name=name, index=self._number)

    def add(self, recording: Path, *, connected: bool) -> list[str]:
        """This watch has made a recording. Returns the names of those removed to make room for it.

        Attempts that never connected go first, or an outage would push out the call that shows how it began.
        """
        if self._keep is None:
            return []
        removed = []
        while len(self._ours) >= self._keep:
            del self._ours[oldest := min(self._ours, key=self._ours.__getitem__)]
            try:
                shutil.rmtree(oldest)  # which follows no link
                removed.append(oldest.name)
            except FileNotFoundError:
                pass  # it was moved away, to be kept
            except OSError as error:
                log.warning("Could not remove %s: %s", oldest, error.strerror or error)
        self._ours[recording] = connected
        return removed

    def write(self, event: Event) -> None:
        """A file is opened for each line, so it can be rotated. A full disk stops no alert."""
        for name in (EVENTS_FILE, ALERTS_FILE) if isinstance(event, Alert) else (EVENTS_FILE,):
            try:
                with (self.folder / name).open("a", encoding="ascii", newline="\n") as file:
                    # After a failure, the last line may be torn.
                    file.write("\n" * (name in self._unwritable) + event.to_json() + "\n")
                self._unwritable.discard(name)
            except OSError as error:
                if name not in self._unwritable:
                    log.warning("Could not write %s: %s", self.folder / name, error.strerror)
                self._unwritable.add(name)
