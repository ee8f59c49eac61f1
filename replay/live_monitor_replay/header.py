"""The files of a recording, and its header: what was played, to which system, and how."""

import os
import stat
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

FORMAT = 1
HEADER_FILE = "header.json"
EVENTS_FILE = "events.jsonl"
SOURCE_FILE = "source.pcm"
OUTPUT_FILE = "output.pcm"
RENDITION_FILES = ("reference.wav", "reference-2.wav")
ANALYSIS_FOLDER = "analysis"
SAMPLE_BYTES = 2
# The texts and sentences of a 12-hour talk take about 4 MiB.
MAX_HEADER_BYTES = 32 * 2**20

# Exact as a float, and centuries at any rate.
MAX_SAMPLES = 2**53

SampleRate = Annotated[int, Field(ge=1000, le=384_000)]


class RecordingError(Exception):
    """A recording cannot be written, or is missing, damaged or too new to read."""


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    return f"{field}: {problem['msg']}" if field else problem["msg"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)


class Source(_Record):
    sample_rate: SampleRate
    samples: int | None = Field(gt=0, le=MAX_SAMPLES)
    """None for a microphone, whose source.pcm grows with the call."""
    name: str | None = None
    is_text: bool = False
    """Each frame stands for one of the header's `source_words`, which was sent in its place. The audio is silence."""
    is_stream: bool = False
    """It and the output were live streams that were only listened to. Each was stamped at its live edge."""


class Output(_Record):
    sample_rate: SampleRate
    assumed: bool | None = None
    """True if the rate is only a default, which neither the user nor the protocol gave. None if that is not known."""


class System(_Record):
    """For the reader's information. Whoever fills this in leaves credentials out."""

    name: str | None = None
    url: str | None = None
    adapter: str | None = None
    options: dict[str, JsonValue] = {}
    masked: bool = False
    """Only values known to be harmless were written here, and the others were blanked in the events."""


class Pacing(_Record):
    frame_ms: float = Field(default=20, gt=0)
    quiet_s: float = Field(default=8, ge=0)
    max_tail_s: float = Field(default=60, ge=0)
    waits_for_answers: bool = False
    """Quiet did not end the call before `max_tail_s` while some of the source had had no answer."""
    network: str | None = None
    """The delay, jitter and loss that were added to the link."""


class Segment(_Record):
    """A sentence of the source, in seconds from its start."""

    start_s: float = Field(ge=0)
    end_s: float = Field(ge=0)
    reference: str | None = None
    source_text: str | None = None


class _Versioned(_Record):
    format: int = Field(ge=1)


class Header(_Versioned):
    id: str
    source: Source
    output: Output
    created: str | None = None
    source_id: str | None = None
    """The item's id in its test set, if that is not `id`."""
    output_name: str | None = None
    """Which of the source's outputs this is, such as `de`, if the run has several."""
    index: int = 0
    """Its place in the run."""
    streams: int | None = Field(default=None, ge=1)
    """In a load test, how many streams its step had."""
    reference: str | None = None
    source_text: str | None = None
    source_words: list[tuple[str, float, float]] = []
    """Each with its start and end in seconds, if they were known beforehand."""
    segments: list[Segment] = []
    system: System = System()
    pacing: Pacing = Pacing()
    settings: dict[str, JsonValue] = {}


def read_header(folder: Path) -> Header:
    path = folder / HEADER_FILE
    try:
        _check_contained(folder)
        if path.stat().st_size > MAX_HEADER_BYTES:
            raise RecordingError(f"{path} is over {MAX_HEADER_BYTES // 2**20} MiB, so it is no header. Restore a copy.")
        text = path.read_text(encoding="utf-8-sig")
        # The version is checked alone first, since a later format may lay out the rest differently.
        version = _Versioned.model_validate_json(text).format
        if version > FORMAT:
            raise RecordingError(
                f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade live-monitor."
            )
        return Header.model_validate_json(text)
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise RecordingError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except ValidationError as error:
        raise RecordingError(f"{path}: {first_problem(error)}. Mend it or restore a copy.") from error


def _check_contained(folder: Path) -> None:
    """Recordings are passed around. A link in one would have us put other files in a report, or write over them."""
    analysis = folder / ANALYSIS_FOLDER
    paths = [folder / name for name in (HEADER_FILE, EVENTS_FILE, SOURCE_FILE, OUTPUT_FILE, *RENDITION_FILES)]
    for path in [*paths, analysis, *analysis.glob("*")]:
        try:
            mode = os.lstat(path).st_mode
        except FileNotFoundError:
            continue
        if stat.S_ISLNK(mode):
            raise RecordingError(
                f"{path} is a link, and a recording may not point outside its folder. "
                "If you trust it, put what it points to in its place."
            )
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):  # to open a pipe is to wait for ever
            raise RecordingError(f"{path} is not an ordinary file. Restore a copy of the recording.")
