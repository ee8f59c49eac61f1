"""Replace a file whole, or not at all, and make what was written last."""

import contextlib
import os
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    """All of the text or none of it, so that a full disk or a power cut does not cost the file that was there."""
    draft = path.with_name(f".live-monitor-{os.getpid()}.partial")
    try:
        # A lone surrogate, as from a file's name, becomes an escape.
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
        _sync(draft)
        draft.replace(path)
        _sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Wait until its files, and its own name, would survive a power cut."""
    for path in (*filter(Path.is_file, folder.glob("*")), folder, folder.parent):
        _sync(path)


def _sync(path: Path) -> None:
    # Windows syncs only what is open for writing, and no folder. Some file systems sync nothing.
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
