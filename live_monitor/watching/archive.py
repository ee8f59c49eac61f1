"""The folder of a watch: a numbered recording for each call, its logs, and spare room for when its disk is full."""

import contextlib
import logging
import os
import re
import shutil
import tempfile
from collections import deque
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

import live_monitor_replay as recordings
from live_monitor.cache import key_of
from live_monitor.errors import InputError
from live_monitor.host.files import sync_folder
from live_monitor.inputs.item import Input
from live_monitor.running import folder as runs
from live_monitor.watching.watch_events import Alert, Event

log = logging.getLogger(__name__)

EVENTS_FILE = "watch.jsonl"
ALERTS_FILE = "alerts.jsonl"
# It has a file for each recording that a watch made here, under the same name, holding one of the three words below.
OWN_FOLDER = ".own"
_ATTEMPT, _CALL, _ALERT = "attempt", "call", "alert"
_OF_AN_EMPTY_FOLDER = {runs.LOCK_FILE, "lost+found"}
_LAST_ALERTS_BYTES = 2**16
_MOST_UNWRITTEN_LINES = 5000


def check(folder: Path | None) -> None:
    """A watch that is started again carries on in its folder. No other folder may hold anything."""
    runs.check(folder, resume=folder is not None)
    names = {path.name for path in folder.iterdir()} if folder and folder.is_dir() else set()
    if names - _OF_AN_EMPTY_FOLDER and not any(name.startswith((OWN_FOLDER, EVENTS_FILE)) for name in names):
        raise InputError(f"{folder} is not empty, and is not the folder of a watch. Give a new one with -o.")


class Archive:
    """With `only`, it looks after just the recordings of the output that has this folder name."""

    def __init__(self, folder: Path, keep: int | None, only: str | None = None) -> None:
        self.folder = folder
        self._keep = keep
        self._own: dict[str, str] = {}
        for path in sorted((folder / OWN_FOLDER).glob("*"), key=lambda path: _number_of(path.name)):
            with contextlib.suppress(OSError):
                self._own[path.name] = path.read_text(encoding="ascii", errors="replace")
        self._number = max([0, *map(_number_of, [*self._own, *(path.name for path in folder.iterdir())])])
        self._own = {name: kind for name, kind in self._own.items() if only in (None, name.partition("-")[2])}
        for name in [name for name in self._own if not (folder / name).exists()]:
            self._disown(name)
        self._unwritten = {name: deque[str](maxlen=_MOST_UNWRITTEN_LINES) for name in (EVENTS_FILE, ALERTS_FILE)}

    def numbered(self, item: Input) -> Input:
        """The next call, with an id and a folder of its own. That is noted first, in case the watch is killed."""
        while True:
            self._number += 1
            name = f"{self._number:06}-{item.folder_name}"
            if not os.path.lexists(self.folder / name):
                self._note(name, _ATTEMPT)
                return replace(item, id=f"{self._number:06}-{item.id}", folder_name=name, index=self._number)

    def connected(self, name: str) -> None:
        self._note(name, _CALL)

    def alerted(self, name: str) -> None:
        self._note(name, _ALERT)

    def prune(self, latest: str, spared: Collection[str | None] = ()) -> list[str]:
        """After the call `latest`. Returns the names of the recordings that were removed.

        Those that an alert named are counted apart. Of the others, attempts that never connected go first,
        or an outage would push out the last calls before it.
        """
        if not (self.folder / latest).exists():
            self._disown(latest)
        if self._keep is None:
            return []
        named = [name for name, kind in self._own.items() if kind == _ALERT]
        others = [name for name, kind in self._own.items() if kind != _ALERT]
        others.sort(key=lambda name: (name == latest, self._own[name] == _CALL))
        surplus = [*others[: -self._keep], *named[: -self._keep]]
        return [name for name in surplus if name not in spared and self._remove(name)]

    def _remove(self, name: str) -> bool:
        path = self.folder / name
        try:
            if ours := not path.is_symlink() and recordings.read_header(path).index == _number_of(name):
                shutil.rmtree(path)
        except recordings.RecordingError:  # it was moved away to be kept, or something else has taken its place
            ours = False
        except OSError as error:
            log.warning("Could not remove %s: %s", path, error.strerror or error)
            ours = False
        self._disown(name)
        return ours

    def _note(self, name: str, kind: str) -> None:
        self._own[name] = kind
        with contextlib.suppress(OSError):  # a full disk, which the call itself reports
            (self.folder / OWN_FOLDER).mkdir(exist_ok=True)
            (self.folder / OWN_FOLDER / name).write_text(kind, encoding="ascii")

    def _disown(self, name: str) -> None:
        self._own.pop(name, None)
        with contextlib.suppress(OSError):
            (self.folder / OWN_FOLDER / name).unlink()

    def last_alert_id(self) -> int:
        """Of the watches that were here before, as far as their log has not been rotated away."""
        ids = [0]
        with contextlib.suppress(OSError), (self.folder / ALERTS_FILE).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LAST_ALERTS_BYTES))
            for line in file:
                with contextlib.suppress(ValidationError):
                    ids.append(Alert.model_validate_json(line).id)
        return max(ids)

    def write(self, event: Event) -> None:
        """A file is opened each time, so it can be rotated. The latest lines that found no room wait for some."""
        for name, lines in self._unwritten.items():
            had_failed = bool(lines)
            if name == EVENTS_FILE or isinstance(event, Alert):
                lines.append(event.to_json() + "\n")
            try:
                while lines:
                    _append(self.folder / name, lines[0].encode("ascii"))
                    lines.popleft()
            except OSError as error:
                if not had_failed:
                    log.warning("Could not write %s: %s", self.folder / name, error.strerror)


def _append(path: Path, line: bytes) -> None:
    """All of the line or none of it."""
    with path.open("ab", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[file.write(line) :]
        except OSError:
            file.truncate(size)
            raise


def _number_of(name: str) -> int:
    number = re.match(r"([0-9]{6,})-", name)
    return int(number[1]) if number else -1


MEMORY_FOLDER = Path("/dev/shm")


def has_room(folder: Path, needed_bytes: float) -> bool:
    """A file is written too, since a quota or a lack of inodes does not show in the free space."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(4096))
        return shutil.disk_usage(folder).free >= needed_bytes
    except OSError:
        return False


class SpareRoom:
    """Analysis follows a recording, so each call needs one somewhere, even while the watch's own disk is full.

    This holds one call at a time: in the temporary folder if that is on another disk, or else in memory.
    """

    def __init__(self, home: Path, output: str | None = None) -> None:
        self._home = home
        self._prefix = f"live-monitor-watch-{key_of((home / (output or '')).resolve())[:12]}-"
        self.clear()

    def take(self, needed_bytes: float) -> Path | None:
        """A new folder that only this user can read. None if there is no room anywhere."""
        for place in _places():
            with contextlib.suppress(OSError):
                if place.stat().st_dev != self._home.stat().st_dev and has_room(place, needed_bytes):
                    return Path(tempfile.mkdtemp(prefix=self._prefix, dir=place))
        return None

    def bring_home(self, recording: Path, spare_bytes: float) -> Path | None:
        """A copy in the watch's folder, if that now has room for it and `spare_bytes` more."""
        draft = self._home / f".{self._prefix}copy"
        try:
            if has_room(self._home, spare_bytes + sum(path.stat().st_size for path in recording.rglob("*"))):
                sync_folder(kept := shutil.copytree(recording, draft).rename(self._home / recording.name))
                return kept
        except OSError:
            shutil.rmtree(draft, ignore_errors=True)
        return None

    def clear(self) -> None:
        """Also of what a killed watch of the same folder left."""
        for place in (*_places(), self._home):
            for folder in place.glob(f"*{self._prefix}*"):
                shutil.rmtree(folder, ignore_errors=True)


def _places() -> list[Path]:
    try:
        return [Path(tempfile.gettempdir()), MEMORY_FOLDER]
    except OSError:  # no temporary folder can be written to
        return [MEMORY_FOLDER]
