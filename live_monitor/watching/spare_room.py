"""Where a watch records while its own disk is full. Analysis follows a recording, so each call needs one somewhere."""

import contextlib
import shutil
import tempfile
from pathlib import Path

from live_monitor.cache import key_of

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
    """It holds one call at a time: in the temporary folder if that is on another disk, or else in memory."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._prefix = f"live-monitor-watch-{key_of(home.resolve())[:12]}-"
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
                return shutil.copytree(recording, draft).rename(self._home / recording.name)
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
