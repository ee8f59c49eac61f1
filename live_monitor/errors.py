"""The exceptions that live-monitor raises. Each message is one line: the cause, then the remedy."""

import traceback
from pathlib import Path


class LiveMonitorError(Exception):
    """The base of every error that a caller may want to catch."""


class InputError(LiveMonitorError):
    """A file, address or option cannot be used as given."""


class ModelError(LiveMonitorError):
    """A model is unknown, or could not be downloaded or loaded."""


class Stopped(InputError):
    """The user stopped a measurement before anything was played."""

    def __init__(self) -> None:
        super().__init__("the measurement was stopped before it began.")


def raised_at(error: BaseException) -> str:
    """The file and line, in brackets after a space, for an error in someone's plug-in. Empty if it was never raised."""
    frames = traceback.extract_tb(error.__traceback__)
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
