"""What every layout's reader shares: the user's request, languages in file names, and finding the audio."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import files, media, names
from live_monitor.inputs.entries import Annotations, Clip, Entry
from live_monitor.languages import KNOWN, known_language
from live_monitor.settings import References

# Where FLEURS's codes are not Whisper's.
_PAIR = re.compile(r"(?:^|\.)([a-z]{2})(?:-[A-Z]{2})?[-_]([a-z]{2})(?:-[A-Z]{2})?(?:\.|$)")


@dataclass(frozen=True)
class Request:
    """The languages have no region."""

    given: References
    lang: str
    source_lang: str | None
    is_sure: bool = True
    """False while `lang` is only the default, and the output's own is still to be found."""

    @property
    def has_references(self) -> bool:
        return self.given.ref is not None or self.given.ref_file is not None

    def check_target(self, path: Path, offered: Iterable[str]) -> None:
        """Scored against references in another language, any system would look bad."""
        languages = sorted(set(offered))
        if self.is_sure and languages and self.lang not in languages and not self.has_references:
            raise InputError(
                f"{path} has translations into {', '.join(languages)}, but --lang is {self.lang}. "
                f"Give --lang {languages[0] if len(languages) == 1 else 'with one of them'}."
            )

    def check_source(self, path: Path, offered: Iterable[str]) -> None:
        if (languages := sorted(set(offered))) and self.source_lang not in (None, *languages):
            raise InputError(
                f"{path} has speech in {', '.join(languages)}, but --source-lang is {self.source_lang}. "
                "Correct it, or leave it out."
            )


def language(code: object) -> str | None:
    """The language of `de`, `pt-BR` or `cmn_hans_cn`. None for anything else."""
    return known_language(str(code))


def direction(name: str) -> tuple[str | None, str | None]:
    """The source and target language in a name such as `en-de`, `covost_v2.fr_en.tsv` or `ACL.dev.en-xx.de.txt`."""
    for source, target in _PAIR.findall(name):
        if source in KNOWN and source != target and (target in KNOWN or target == "xx"):
            return source, language(target)
    return None, None


class Locator:
    """Looks in each of `folders` in turn. A file that is in none gets a path in the first, which is missing."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, written: str, where: str) -> Path:
        if any(character < " " for character in written) or not files.tidy(written, where):
            raise InputError(f"{where}: {written!r:.80} is not a path. Give the audio's file name.")
        if re.match(r"\w{2,}://", written):
            raise InputError(f"{where}: the audio is a URL. Download it, and give its path.")
        try:
            os.fsencode(written)
        except UnicodeEncodeError as error:
            raise InputError(f"{where}: this locale cannot spell the path. Set LANG=C.UTF-8.") from error
        written = os.path.expanduser(written)  # noqa: PTH111 - Path's raises on a name such as ~draft.wav
        for folder in self._folders:
            if os.path.exists(path := folder / written):  # noqa: PTH110 - Path's raises on a name that is too long
                return path
        elsewhere = (self._as_on_other_systems(folder, written) for folder in self._folders)
        return next(filter(None, elsewhere), self._folders[0] / written)

    def _as_on_other_systems(self, path: Path, written: str) -> Path | None:
        """Windows and macOS ignore letter case, macOS how an accent is encoded, and Windows uses backslashes."""
        for part in Path(written.replace("\\", "/")).parts:
            if not os.path.exists(path / part):  # noqa: PTH110
                if len(alike := self._listing(path).get(names.folded(part), [])) != 1:
                    return None
                part = alike[0]
            path /= part
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for path in folder.glob("*"):
                listing.setdefault(names.folded(path.name), []).append(path.name)
        return self._listings[folder]


def above(path: Path, levels: int = 1) -> Path:
    """The folder that many levels up, also from a bare file name."""
    for _ in range(levels):
        path = path / ".." if path.name in ("", "..") else path.parent
    return path


def folder_name(folder: Path) -> str:
    return Path(os.path.abspath(folder)).name  # noqa: PTH100 - resolve() would follow links


def media_in(folder: Path) -> list[Path]:
    return [path for path in names.listing(folder) if names.is_media(path) and not path.is_dir()]


def entry_of(audio: Clip, annotations: Annotations, item_id: str | None = None) -> Entry:
    name = media.name_of(audio.path)
    return Entry(item_id or Path(names.base_name(name)).stem, name, audio, annotations)
