"""What an adapter makes of a system's messages."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Audio:
    """Whole samples of mono PCM16, at the adapter's output rate."""

    pcm: bytes


@dataclass(frozen=True)
class Text:
    """More of the translation's text, to be appended as it is."""

    text: str


@dataclass(frozen=True)
class Note:
    """Something to record and pass over."""

    kind: str
    detail: str = ""


Received = Audio | Text | Note
