"""Read a recording, finished or still growing, and hand out its events at the pace they happened."""

import codecs
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Self

from pydantic import ValidationError

from live_monitor_replay.events import (
    MAX_LINE_BYTES,
    Audio,
    Cancel,
    End,
    Event,
    Format,
    Network,
    Revision,
    Sent,
    Start,
    Text,
    Tick,
    parse_line,
)
from live_monitor_replay.header import (
    EVENTS_FILE,
    HEADER_FILE,
    OUTPUT_FILE,
    SAMPLE_BYTES,
    SOURCE_FILE,
    Header,
    Output,
    RecordingError,
    first_problem,
    read_header,
)

_IN_ORDER = (Sent.type, Audio.type, Text.type, Revision.type, Tick.type)
_AFTER_START = (Sent.type, Audio.type, Cancel.type, Text.type, Revision.type)
# How far from the first event another may lie. A probe writes ten lines a second, so no call of its own is too long.
MAX_HOURS = 24
_MORE_S_PER_LINE = 0.2
_TIMES: dict[type, tuple[str, ...]] = {
    Start: ("at_ns", "connecting_ns", "connected_ns", "ready_ns"),
    Sent: ("at_ns", "due_ns", "began_ns"),
}
_RESTORE = "Restore a copy, or delete the lines from there on to score what came before."


def is_recording(path: Path) -> bool:
    return (path / HEADER_FILE).is_file()


def find_recordings(path: Path) -> list[Path]:
    """The recordings of a run in order of name, or the one recording that `path` is."""
    if not path.exists():
        raise RecordingError(f"{path} does not exist. Give the folder of a run or of a recording.")
    if is_recording(path):
        return [path]
    if found := sorted(header.parent for header in path.glob(f"*/{HEADER_FILE}")):
        return found
    if runs := sorted({header.parent.parent.name for header in path.glob(f"*/*/{HEADER_FILE}")}):
        raise RecordingError(f"{path} holds no recording, but runs such as {path / runs[0]}. Give one of those.")
    raise RecordingError(f"{path} holds no recording (no {HEADER_FILE}). Give the folder that `run` wrote.")


class Reader:
    """One pass over a recording's events. Each call of `events` goes on where the last one stopped.

    Given an `output_rate`, the recording reads as if it had been made with that rate, and the system had stated none.
    """

    def __init__(self, folder: Path, output_rate: int | None = None) -> None:
        self.folder = folder
        self.header = read_header(folder)
        _check_times_of(self.header, folder)
        self._output_rate = output_rate
        if output_rate:
            self.header = self.header.model_copy(update={"output": Output(sample_rate=output_rate, assumed=False)})
        try:
            with ExitStack() as files:
                self._lines = files.enter_context((folder / EVENTS_FILE).open("rb"))
                self._output = files.enter_context((folder / OUTPUT_FILE).open("rb"))
                self._source = files.enter_context((folder / SOURCE_FILE).open("rb"))
                self._files = files.pop_all()
        except OSError as error:
            raise RecordingError(
                f"cannot read {error.filename}: {error.strerror}. Copy the recording's whole folder."
            ) from error
        self.unknown_lines: list[int] = []
        """The lines passed over so far, because their type is unknown."""
        self._line_number = 0
        self._unfinished_line = b""
        self._latest_ns: dict[str, int] = {}
        self._first: tuple[int, int] | None = None
        """The first event's time and line."""
        self._samples = 0
        self._known_bytes = {OUTPUT_FILE: 0, SOURCE_FILE: 0}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def source_pcm(self) -> bytes:
        return b"".join(self.source_blocks(2**24))

    def source_blocks(self, samples: int) -> Iterator[bytes]:
        """The whole source, so many samples at a time."""
        found = self._source.seek(0, 2) // SAMPLE_BYTES
        expected = self.header.source.samples or found
        if found != expected:
            raise RecordingError(
                f"{self.folder / SOURCE_FILE} holds {found} samples, and the header says {expected}. "
                "Restore a copy of the recording."
            )
        for offset in range(0, expected, samples):
            self._source.seek(offset * SAMPLE_BYTES)
            yield self._source.read(min(samples, expected - offset) * SAMPLE_BYTES)

    def sent_pcm(self, event: Sent) -> bytes:
        """The part of a frame that was source, and not the silence after it."""
        return self.source_part(event.offset_samples, event.samples)

    def source_part(self, offset_samples: int, samples: int) -> bytes:
        """As much of it as there is."""
        size = self._source.seek(0, 2)
        start = self._source.seek(min(size, offset_samples * SAMPLE_BYTES))
        return self._source.read(min(size - start, samples * SAMPLE_BYTES))

    def output_pcm(self, event: Audio) -> bytes:
        self._output.seek(event.offset_samples * SAMPLE_BYTES)
        return self._output.read(event.samples * SAMPLE_BYTES)

    @property
    def unlisted_samples(self) -> int:
        """How many samples of output.pcm lie beyond those that the events so far point at."""
        return self._output.seek(0, 2) // SAMPLE_BYTES - self._samples

    def events(self, *, growing: bool = False) -> Iterator[Event]:
        """The events not yet read. While a recording is `growing`, a line counts once its newline is there."""
        while line := self._unfinished_line + self._lines.readline(MAX_LINE_BYTES + 1):
            if len(line) > MAX_LINE_BYTES:
                self._line_number += 1
                raise self._damaged(f"it is longer than {MAX_LINE_BYTES // 2**20} MiB")
            whole = line.endswith(b"\n")
            if growing and not whole:
                self._unfinished_line = line
                return
            self._unfinished_line = b""
            self._line_number += 1
            try:
                event = parse_line(line.removeprefix(codecs.BOM_UTF8)) if line.strip() else None
            except ValidationError as error:
                if not whole and b"\r{" not in line:
                    return  # torn by a crash
                raise self._damaged(first_problem(error)) from error
            if event is not None:
                self._check(event)
                if not (self._output_rate and isinstance(event, Format)):
                    yield event
            elif line.strip():
                self.unknown_lines.append(self._line_number)

    def _check(self, event: Event) -> None:
        if End.type in self._latest_ns:
            raise self._damaged("an event follows the end")
        self._check_times(event)
        if event.type in _IN_ORDER and event.at_ns < self._latest_ns.get(event.type, event.at_ns):
            raise self._damaged(f"at_ns is earlier than that of the {event.type} event before")
        if isinstance(event, Start):
            if Start.type in self._latest_ns:
                raise self._damaged("a second start")
        elif Start.type not in self._latest_ns and event.type in _AFTER_START:
            raise self._damaged(f"{event.type} comes before the start")
        if isinstance(event, Format) and self._samples:
            raise self._damaged("format comes after audio")
        if isinstance(event, Sent) and self.header.source.samples is None:
            self._check_within(event.offset_samples + event.samples, self._source, SOURCE_FILE)
        if isinstance(event, Audio):
            if event.offset_samples != self._samples:
                raise self._damaged(f"offset_samples is {event.offset_samples}, where {self._samples} is next")
            self._samples += event.samples
            self._check_within(self._samples, self._output, OUTPUT_FILE)
        self._latest_ns[event.type] = event.at_ns

    def _check_times(self, event: Event) -> None:
        """Audio is laid out by these times, so one from another clock would take all memory."""
        first_ns, first_line = self._first = self._first or (event.at_ns, self._line_number)
        most_s = MAX_HOURS * 3600 + _MORE_S_PER_LINE * self._line_number
        most_ns = most_s * 1e9
        for name in _TIMES.get(type(event), ("at_ns",)):
            # An end that was written on a full disk may have no time.
            if (at_ns := getattr(event, name)) is None or (isinstance(event, End) and not at_ns):
                continue
            if abs(at_ns - first_ns) > most_ns:
                raise self._damaged(
                    f"{name} is {abs(at_ns - first_ns) / 3600e9:,.0f} hours from the time on line {first_line}, "
                    f"and the limit is {MAX_HOURS}",
                    "Give every time in nanoseconds on one clock: Unix times must not be mixed with others.",
                )
        match event:
            case Sent() if event.offset_samples + event.samples > most_s * self.header.source.sample_rate:
                name = "offset_samples" if event.offset_samples > event.samples else "samples"
            case Tick() if max(event.lags_ns, default=0) > most_ns:
                name = "lags_ns"
            case Network() if abs(event.jitter_ns) > most_ns:
                name = "jitter_ns"
            case End() if (event.round_trip_ns or 0) > most_ns:
                name = "round_trip_ns"
            case _:
                return
        raise self._damaged(f"{name} stands for over {MAX_HOURS} hours")

    def _check_within(self, samples: int, file: BinaryIO, name: str) -> None:
        if samples * SAMPLE_BYTES > self._known_bytes[name]:  # the files only grow
            self._known_bytes[name] = file.seek(0, 2)
            if samples * SAMPLE_BYTES > self._known_bytes[name]:
                raise self._damaged(f"it points past the end of {name}")

    def _damaged(self, problem: str, remedy: str = _RESTORE) -> RecordingError:
        return RecordingError(f"{self.folder / EVENTS_FILE}, line {self._line_number}: {problem}. {remedy}")


def _check_times_of(header: Header, folder: Path) -> None:
    spans_s = {
        "segments": [(segment.start_s, segment.end_s) for segment in header.segments],
        "source_words": [word[1:] for word in header.source_words],
    }
    for name, spans in spans_s.items():
        for index, span in enumerate(spans):
            if max(map(abs, span)) > MAX_HOURS * 3600:
                raise RecordingError(
                    f"{folder / HEADER_FILE}: {name}.{index} has a time of over {MAX_HOURS} hours. "
                    "Give seconds from the start of the source."
                )


def play(
    events: Iterable[Event],
    speed: float = 1.0,
    clock_ns: Callable[[], int] = time.monotonic_ns,
    sleep_s: Callable[[float], object] = time.sleep,
) -> Iterator[Event]:
    """Yield each event when it is due at `speed` times real time. A slow consumer catches up afterwards."""
    origin: tuple[int, int] | None = None
    for event in events:
        origin = origin or (event.at_ns, clock_ns())
        first_ns, began_ns = origin
        wait_ns = began_ns + (event.at_ns - first_ns) / speed - clock_ns()
        if wait_ns > 0:
            sleep_s(wait_ns / 1e9)
        yield event
