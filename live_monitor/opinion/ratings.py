"""Read the files that raters send back, and keep one for each rater."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from live_monitor.errors import InputError
from live_monitor.opinion.design import HIGHEST, LOWEST, SCALES, Design, Id
from live_monitor.opinion.returns import MARK, MAX_FILE_BYTES, contents, rating_files
from live_monitor_adapters.wire import parse_json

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
