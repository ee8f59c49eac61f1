"""What an adapter makes of a system's messages."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from os.path import commonprefix

Message = bytes | str

# A segment this far back is no longer changed. It bounds the work for each message.
MOST_OPEN_SEGMENTS = 50


@dataclass(frozen=True)
class Audio:
    """Mono PCM16, at the adapter's output rate unless the system stated a `rate`. A sample may be split."""

    pcm: bytes
    rate: int | None = None
    lost: bool = field(default=False, compare=False)
    """It is silence in place of packets that never came."""


@dataclass(frozen=True)
class Cancel:
    """The system takes back the audio that it has sent and that has not been played yet."""


@dataclass(frozen=True)
class Text:
    """More of the translation's text, to be appended as it is."""

    text: str


@dataclass(frozen=True)
class Revision:
    """The last `erased` characters of the translation's text give way to `text`. `Captions` works these out."""

    erased: int
    text: str


@dataclass(frozen=True)
class Note:
    """Something to record and pass over."""

    kind: str
    detail: str = ""


def stage(name: str, text: str = "") -> Note:
    """The system has reached a stage of its own, such as a partial transcript, and has this text for it."""
    return Note(f"stage {name}", text)


@dataclass(frozen=True)
class Problem:
    """An error in the system's own words. It ends the call if nothing can come after it."""

    words: str


@dataclass(frozen=True)
class Network:
    """Totals so far, on a transport that can lose packets."""

    packets: int
    lost: int
    jitter_ns: int


Received = Audio | Cancel | Text | Revision | Note | Problem | Network


@dataclass(frozen=True)
class Ready:
    """The system will now take audio."""


@dataclass(frozen=True)
class Reply:
    """A message to send back at once."""

    message: Message


@dataclass(frozen=True)
class Finished:
    """The system has said that it will send nothing more."""


@dataclass(frozen=True)
class Renew:
    """The system will soon hang up. Connect again, send the greeting, and carry on there."""


Decoded = Received | Ready | Reply | Renew | Finished


class Captions:
    """Give it each version of a segment's text, and emit what it returns. Segments keep the order of first coming."""

    def __init__(self, separator: str = " ") -> None:
        self._separator = separator
        self._texts: dict[Hashable, str] = {}
        self._finals = 0

    def update(self, text: str, segment: Hashable = None, *, final: bool = False) -> Text | Revision:
        """With no `segment`, the text is that of the latest one, until it is `final`."""
        before = "".join(self._texts.values())
        key = self._key(segment)
        if key not in self._texts and before and not before.endswith(self._separator):
            last = next(key for key in reversed(self._texts) if self._texts[key])
            self._texts[last] += self._separator
        is_last = key not in self._texts or key == next(reversed(self._texts))
        ended = text and (final or not is_last) and not text.endswith(self._separator)
        self._texts[key] = text + self._separator if ended else text
        self._finals += final and segment is None
        after = "".join(self._texts.values())
        if len(self._texts) > MOST_OPEN_SEGMENTS:
            del self._texts[next(iter(self._texts))]
        return change(before, after)

    def extend(self, fragment: str) -> Text | Revision:
        """Add to the latest segment, for a system that sends only what is new."""
        return self.update(self._text_of() + fragment)

    def finish(self, text: str = "", segment: Hashable = None) -> Text | Revision:
        """End a segment with its whole text. If that is empty, what came before stands."""
        return self.update(text or self._text_of(segment), segment, final=True)

    def _text_of(self, segment: Hashable = None) -> str:
        return self._texts.get(self._key(segment), "")

    def _key(self, segment: Hashable) -> Hashable:
        return (None, self._finals) if segment is None else segment


def change(before: str, after: str) -> Text | Revision:
    kept = len(before) if after.startswith(before) else len(commonprefix([before, after]))  # noqa: RUF071
    return Text(after[kept:]) if kept == len(before) else Revision(len(before) - kept, after[kept:])
