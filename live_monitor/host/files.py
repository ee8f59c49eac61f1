"""Replace a file whole, or not at all."""

import os
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    """All of the text or none of it, so that a full disk does not cost the file that was there."""
    draft = path.with_name(f".live-monitor-{os.getpid()}.partial")
    try:
        # A lone surrogate, as from a file's name, becomes an escape.
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
