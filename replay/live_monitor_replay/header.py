"""The files of a recording, and its header: what was played, to which system, and how."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from live_monitor_replay.errors import RecordingError, first_problem

FORMAT = 1
HEADER_FILE = "header.json"
EVENTS_FILE = "events.jsonl"
SOURCE_FILE = "source.pcm"
OUTPUT_FILE = "output.pcm"
RENDITION_FILES = ("reference.wav", "reference-2.wav")
SAMPLE_BYTES = 2

SampleRate = Annotated[int, Field(ge=1000, le=384_000)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)


class Source(_Record):
    sample_rate: SampleRate
    samples: int | None = Field(gt=0)
    """None for a microphone, whose source.pcm grows with the call."""
    name: str | None = None


class Output(_Record):
    sample_rate: SampleRate


class System(_Record):
    """For the reader's information. Whoever fills this in leaves credentials out."""

    name: str | None = None
    url: str | None = None
    adapter: str | None = None
    options: dict[str, JsonValue] = {}


class Pacing(_Record):
    frame_ms: float = Field(default=20, gt=0)
    quiet_s: float = Field(default=8, ge=0)
    max_tail_s: float = Field(default=60, ge=0)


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
    index: int = 0
    """Its place in the run."""
    reference: str | None = None
    source_text: str | None = None
    segments: list[Segment] = []
    system: System = System()
    pacing: Pacing = Pacing()
    settings: dict[str, JsonValue] = {}


def read_header(folder: Path) -> Header:
    path = folder / HEADER_FILE
    try:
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
