"""Find raters' files, in folders and ZIP files and under any name. Read them, and keep one for each rater."""

import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import IO, Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from live_monitor.errors import InputError
from live_monitor.inputs.names import listing
from live_monitor.opinion.design import HIGHEST, LOWEST, SCALES, Design, Id
from live_monitor_adapters.wire import parse_json

MARK = "live-monitor ratings "
MAX_FILE_BYTES = 8 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**20
_MOST_NESTED = 3
_START_BYTES = 1000
_UNREADABLE_ZIP = zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError


def rating_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the raters' files and ZIP files under it. Raises an InputError if a path has none."""
    found = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"there is no {path}. Give --ratings the files that raters saved, or a folder of them.")
        inside = list(_under(path, set())) if path.is_dir() else [path]
        if not inside:
            raise _has_none(path)
        found += inside
    if not found:
        raise InputError("no ratings were given. Give the files that raters saved, or a folder of them.")
    return found


def holds_ratings(path: Path) -> bool:
    """By a file's mark alone, so that a damaged one is still reported as such."""
    if not path.is_file():
        return False
    if _is_zip(path):
        return any(contents(path, required=False))
    with path.open("rb") as file:
        return _is_marked(file.read(_START_BYTES))


def contents(path: Path, *, required: bool = True) -> Iterator[tuple[Path, bytes]]:
    """The file, or the raters' files in it if it is a ZIP file. Of each, at most a byte over MAX_FILE_BYTES."""
    with path.open("rb") as file:
        found = _Unpacker().unpack(path, file) if _is_zip(path) else [(path, file.read(MAX_FILE_BYTES + 1))]
    if required and not found:
        raise _has_none(path)
    return iter(found)


def _under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Any JSON file in the folder itself is taken for a rater's. Further down there may be other things, like runs."""
    is_top = not seen
    seen.add(folder.resolve())
    for path in listing(folder):
        if path.is_dir():
            if path.resolve() not in seen:
                yield from _under(path, seen)
        elif _is_named(path) or (is_top and ".json" in path.name.lower() and not _is_zip(path)) or holds_ratings(path):
            yield path


class _Unpacker:
    """One limit holds for a ZIP file and all those inside it."""

    def __init__(self) -> None:
        self._left_bytes = MAX_UNPACKED_BYTES

    def unpack(self, path: Path, file: IO[bytes], depth: int = 1) -> list[tuple[Path, bytes]]:
        if depth > _MOST_NESTED:
            raise InputError(f"{path} lies in {_MOST_NESTED} other ZIP files. Unpack it, and give the folder.")
        try:
            with zipfile.ZipFile(file) as archive:
                return [each for member in archive.infolist() for each in self._member(path, archive, member, depth)]
        except _UNREADABLE_ZIP as error:
            raise InputError(
                f"{path} cannot be unpacked: it is damaged, or has a password. Unpack it, and give the folder."
            ) from error

    def _member(
        self, path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo, depth: int
    ) -> list[tuple[Path, bytes]]:
        inner = path / member.filename.replace("\\", "/").lstrip("/")
        if member.filename.endswith("/") or inner.name.startswith("."):  # macOS adds a ._NAME for each file
            return []
        with archive.open(member) as file:
            data = file.read(_START_BYTES)
            if wanted := _is_zip(inner) or _is_named(inner) or _is_marked(data):
                data += file.read((MAX_UNPACKED_BYTES if _is_zip(inner) else MAX_FILE_BYTES) + 1 - len(data))
        self._left_bytes -= len(data)
        if self._left_bytes < 0:
            raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Unpack it, and give the folder.")
        return self.unpack(inner, io.BytesIO(data), depth + 1) if _is_zip(inner) else [(inner, data)] * wanted


def _is_zip(path: PurePath) -> bool:
    return path.suffix.lower() == ".zip"


def _is_named(path: PurePath) -> bool:
    """As the page names what it saves, so that a file which arrived empty is not passed over."""
    return path.name.lower().startswith("ratings-") and path.suffix.lower() in (".json", ".txt")


def _is_marked(start: bytes) -> bool:
    return MARK.encode() in start[:_START_BYTES].replace(b"\0", b"")


def _has_none(path: Path) -> InputError:
    return InputError(f"{path} holds no file of ratings. Give --ratings the files that raters saved.")


RATINGS_FORMAT = f"{MARK}1"
_AGAIN = "Ask the rater to open the test and save the file again."


class Sheet(BaseModel):
    """What the page saves. The design comes back with the answers, so the test's folder need not be kept."""

    model_config = ConfigDict(frozen=True, strict=True)

    test: Id
    rater: str = Field(min_length=1, max_length=100, pattern=r"\S")
    sitting: Id
    """Drawn when a name is first typed into a browser."""
    revision: int = Field(ge=0)
    """How many answers were given or changed in that sitting."""
    answers: dict[Id, dict[str, Annotated[int, Field(ge=LOWEST, le=HIGHEST)]]]
    """By clip, then by scale."""
    design: Design


def _sheet(path: Path, data: bytes) -> Sheet:
    if len(data) > MAX_FILE_BYTES:
        raise _not_ratings(path)
    try:
        value = parse_json(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged or is no file of ratings: it is not whole JSON. {_AGAIN}") from error
    form = value.get("format") if isinstance(value, dict) else None
    if form != RATINGS_FORMAT:
        if isinstance(form, str) and re.fullmatch(rf"{MARK}\d+", form):
            raise InputError(f"{path} is from a test that a later live-monitor made. Upgrade to read it.")
        raise _not_ratings(path)
    try:
        sheet = Sheet.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(path, f"at {'.'.join(map(str, first['loc'])):.80}, {first['msg'].lower()}") from error
    if sheet.design.id != sheet.test:
        raise _damaged(path, "its list of clips was changed")
    clips = {clip for trial in sheet.design.trials for clip in trial.clips}
    if not all(clip in clips and answers.keys() <= SCALES.keys() for clip, answers in sheet.answers.items()):
        raise _damaged(path, "it answers a question that the test does not ask")
    return sheet.model_copy(update={"rater": unicodedata.normalize("NFC", sheet.rater)})


def read_sheets(paths: Iterable[Path]) -> list[Sheet]:
    """Of one test, in the order of the raters' names. Of the files that one sitting saved, the last counts."""
    read = [(path, _sheet(path, data)) for file in rating_files(paths) for path, data in contents(file)]
    kept: dict[str, tuple[Path, Sheet]] = {}
    for path, sheet in read:
        if sheet.test != read[0][1].test:
            raise InputError(f"{read[0][0]} and {path} are from different listening tests. Give the files of one test.")
        rater = " ".join(unicodedata.normalize("NFKC", sheet.rater).casefold().split())
        other_path, other = kept.setdefault(rater, (path, sheet))
        if sheet.sitting != other.sitting or (sheet.revision == other.revision and sheet.answers != other.answers):
            raise InputError(
                f"{other_path} and {path} are two takes of the test by {sheet.rater!r}. Leave one out, "
                'or if these are two people, change "rater" in one file.'
            )
        if sheet.revision > other.revision:
            kept[rater] = path, sheet
    sittings: dict[str, Path] = {}
    for path, sheet in kept.values():
        if (first := sittings.setdefault(sheet.sitting, path)) != path:
            raise InputError(f"{first} and {path} are one rater's answers under two names. Leave one out.")
    return [sheet for _, (_, sheet) in sorted(kept.items())]


def _not_ratings(path: Path) -> InputError:
    return InputError(f"{path} is not a file of ratings. Give only those that the test's page saved.")


def _damaged(path: Path, problem: str) -> InputError:
    return InputError(f"{path} is damaged: {problem}. {_AGAIN}")
