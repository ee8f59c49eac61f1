"""Write a recording without ever making the caller wait for the disk."""

import threading
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from live_monitor_replay.events import Audio, End, Event, format_line
from live_monitor_replay.header import (
    EVENTS_FILE,
    HEADER_FILE,
    MAX_HEADER_BYTES,
    OUTPUT_FILE,
    SAMPLE_BYTES,
    SOURCE_FILE,
    Header,
    RecordingError,
)

FLUSH_INTERVAL_S = 0.05
WRITE_FAILED = "the recording could not be written"


def create(folder: Path, header: Header, source_pcm: bytes, others: Mapping[str, bytes] | None = None) -> None:
    """Make a new recording with no events yet, and `others` as further files. The folder must not exist."""
    described = header.model_dump_json(indent=2).encode() + b"\n"
    if len(described) > MAX_HEADER_BYTES:
        raise RecordingError(
            f"the texts of {header.id} are over {MAX_HEADER_BYTES // 2**20} MiB. Check the references."
        )
    try:
        folder.mkdir(parents=True)
        for name, data in {SOURCE_FILE: source_pcm, OUTPUT_FILE: b"", EVENTS_FILE: b"", **(others or {})}.items():
            (folder / name).write_bytes(data)
        # The header comes last and whole, so a folder that has one always opens.
        draft = folder / f"{HEADER_FILE}.new"
        draft.write_bytes(described)
        draft.rename(folder / HEADER_FILE)
    except OSError as error:
        raise RecordingError(f"cannot create {folder}: {error.strerror}. Choose another folder.") from error


class Writer:
    """Appends to a recording made by `create`, from a thread of its own.

    If a write fails, `failure` says why. The recording then ends as an error, if there is room to say so.
    """

    def __init__(self, folder: Path, flush_interval_s: float = FLUSH_INTERVAL_S) -> None:
        self.failure: str | None = None
        self._folder = folder
        self._flush_interval_s = flush_interval_s
        self._waiting: deque[tuple[Event, bytes]] = deque()
        self._waiting_source: deque[bytes] = deque()
        self._samples = 0
        self._audio_ns: int | None = None
        self._ended = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def add(self, event: Event) -> None:
        """Whatever is added after an `End` is left out, since no reader would accept it."""
        if not self._ended:
            self._ended = isinstance(event, End)
            self._waiting.append((event, b""))

    def add_audio(self, at_ns: int, pcm: bytes) -> None:
        """Add whole PCM16 samples that arrived at `at_ns`."""
        if (samples := len(pcm) // SAMPLE_BYTES) and not self._ended:
            # A time worked out from a device's clock can step back a little. The chunks are in order all the same.
            self._audio_ns = at_ns = at_ns if self._audio_ns is None else max(at_ns, self._audio_ns)
            self._waiting.append((Audio(at_ns, self._samples, samples), pcm))
            self._samples += samples

    def add_source(self, pcm: bytes) -> None:
        """Add more of a live source, before the event that says it was sent."""
        self._waiting_source.append(pcm)

    def close(self) -> None:
        """Wait until everything added has been written."""
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            with (
                (self._folder / SOURCE_FILE).open("ab") as source,
                (self._folder / OUTPUT_FILE).open("ab") as audio,
                (self._folder / EVENTS_FILE).open("ab") as lines,
            ):
                closing = False
                while not closing:
                    closing = self._closing.wait(self._flush_interval_s)
                    batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
                    # Audio goes first, so that no event ever points at samples that are not there.
                    try:
                        source.writelines([self._waiting_source.popleft() for _ in range(len(self._waiting_source))])
                        source.flush()
                        audio.write(b"".join(pcm for _, pcm in batch))
                        audio.flush()
                    except OSError as error:
                        # The last block of events.jsonl usually has room for one more line.
                        reason = f"{WRITE_FAILED}: {error.strerror}"
                        at_ns = max((event.at_ns for event, _ in batch), default=0)
                        lines.write(format_line(End(at_ns, "error", reason, cause="monitor")))
                        raise
                    lines.write(b"".join(format_line(event) for event, _ in batch))
                    lines.flush()
        except OSError as error:
            self.failure = f"cannot write to {self._folder}: {error.strerror}"
