"""What the probe is told to do, and what it answers. Each is one line of JSON."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, JsonValue

from live_monitor_replay.writer import WRITE_FAILED

# The probe's loop waits with select(), which takes 1024 files at most, and a stream needs up to six.
MOST_STREAMS = 128
PROBE_FAILED = "the probe failed"


class Job(BaseModel):
    """It goes through the probe's stdin, since a command line would show its credentials."""

    recording: Path
    url: str
    adapter: str
    options: dict[str, JsonValue]
    lang: str
    source_lang: str | None
    microphone: str | None
    stagger_s: float = 0
    """It connects no sooner than this after the probe's call before it."""
    crowded: bool = False
    """It is one of many at once, so it writes to disk less often."""


class Order(BaseModel):
    """Begin a call, say that it has fallen quiet, or end it."""

    call: int
    what: Job | Literal["quiet", "user", "interrupted"]


class Finished(BaseModel):
    """The call is over and its recording closed. `failure` is what the recording itself could not say."""

    call: int
    failure: str | None


def is_our_failure(end_reason: str | None) -> bool:
    """Whether a call that ended in an error did so through the probe or the disk, and not the system."""
    return (end_reason or "").startswith((PROBE_FAILED, WRITE_FAILED))
