"""Reference translations, given as text or in a file."""

import unicodedata
from pathlib import Path

from live_monitor.errors import InputError


def read_references(ref: str | None, ref_file: Path | None, items: int) -> list[str] | None:
    """One reference for each of `items`, or None if none was given.

    A file has a line for each item. For a single item, all its lines are one reference.
    """
    if ref is not None and ref_file is not None:
        raise InputError("--ref and --ref-file were both given. Use one of them.")
    if ref_file is not None:
        lines, origin = _read_text(ref_file).split("\n"), str(ref_file)
    elif ref is not None:
        lines, origin = [ref], "--ref"
    else:
        return None

    references = [" ".join(unicodedata.normalize("NFC", line).split()) for line in lines if line.strip()]
    if not any(character.isalnum() for line in references for character in line):
        raise InputError(f"{origin} holds no words. Give the reference translation, or leave it out.")
    if any(unicodedata.category(character) == "Cs" for line in references for character in line):
        raise InputError(f"{origin} is not valid UTF-8. Put the reference in a UTF-8 file, for --ref-file.")
    if items == 1:
        return [" ".join(references)]
    if len(references) != items:
        raise InputError(
            f"{origin} has {len(references)} references for {items} items. Give --ref-file with a line for each."
        )
    return references


def _read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text (it has NUL bytes). Save it as UTF-8.")
    return text
