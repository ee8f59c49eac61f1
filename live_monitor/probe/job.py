"""What the probe is told to do."""

from pathlib import Path

from pydantic import BaseModel, JsonValue


class Job(BaseModel):
    """Sent as the first line of the probe's stdin, since a command line would show its credentials."""

    recording: Path
    url: str
    adapter: str
    options: dict[str, JsonValue]
    lang: str
    source_lang: str | None
    microphone: str | None
