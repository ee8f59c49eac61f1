"""Play a recording aloud, from a process of its own. Whatever its device does, no figure moves and the run goes on.

The process takes RECORDING DEVICE live|finished RATE|0, and prints `ready` or an error.
"""

import contextlib
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from live_monitor.audio import Resampler, from_pcm, silence, to_pcm
from live_monitor.errors import InputError
from live_monitor.host.children import child, exit_with_parent, first_line, module_command
from live_monitor_adapters import AdapterError
from live_monitor_adapters.transports import sound
from live_monitor_replay import Audio, Cancel, End, Event, Format, Reader, Sent, Start

log = logging.getLogger(__name__)

OPEN_TIMEOUT_S = 5
CLOSE_TIMEOUT_S = 2

BLOCKS_PER_S = 10


@contextlib.contextmanager
def listening(
    recording: Path, device: str | None, *, live: bool, output_rate: int | None = None
) -> Iterator[Callable[[float], None]]:
    """Play `recording` on `device`: a name, "" for the default, or None for not at all.

    Gives a function that waits for the rest to be heard, when told at most how many seconds are left.
    """
    if device is None:
        yield lambda _: None
        return
    state = "live" if live else "finished"
    command = module_command("live_monitor.host.playback", str(recording), device, state, str(output_rate or 0))
    with ThreadPoolExecutor(1) as reading, child(command, subprocess.DEVNULL) as process:
        try:
            if (answer := reading.submit(first_line, process).result(OPEN_TIMEOUT_S)) != "ready":
                raise InputError(answer or "the sound device cannot be played on. See `live-monitor devices`.")
        except TimeoutError:
            process.kill()
            log.warning("The sound device did not open within %g s, so nothing will be played.", OPEN_TIMEOUT_S)

        def hear_out(left_s: float) -> None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(left_s + CLOSE_TIMEOUT_S)

        yield hear_out


class _Ear:
    def __init__(self, rate: int, device_rate: int) -> None:
        self.rate = rate
        self.waiting = bytearray()
        self.ready = silence(0)
        self._played = 0
        self._resampler = Resampler(rate, device_rate)

    def place(self, position: int, pcm: bytes) -> None:
        """At `position`, or as soon after it as the ear is free."""
        self.waiting += bytes(max(0, 2 * (position - self._played) - len(self.waiting))) + pcm

    def cancel(self, position: int) -> None:
        del self.waiting[max(0, 2 * (position - self._played)) :]

    def advance(self, blocks: int) -> None:
        size = 2 * (blocks * self.rate // BLOCKS_PER_S - self._played)
        pcm = bytes(self.waiting[:size]).ljust(size, b"\0")
        del self.waiting[:size]
        self._played += size // 2
        self.ready = np.concatenate([self.ready, self._resampler.feed(from_pcm(pcm))])


def stereo_blocks(reader: Reader, events: Iterable[Event], rate: int) -> Iterator[bytes]:
    """Interleaved PCM16 from time zero on. A block is given as soon as no later event can change it."""
    header = reader.header
    left, right = _Ear(header.source.sample_rate, rate), _Ear(header.output.sample_rate, rate)
    settled_ns = round(header.pacing.frame_ms * 1e6) + 10**8  # a frame is recorded only once it has ended
    zero_ns, blocks = None, 0

    def block() -> bytes:
        nonlocal blocks
        blocks += 1
        for ear in (left, right):
            ear.advance(blocks)
        count = min(len(left.ready), len(right.ready))
        both = np.stack([left.ready[:count], right.ready[:count]], axis=1)
        left.ready, right.ready = left.ready[count:], right.ready[count:]
        return to_pcm(both)

    for event in events:
        if isinstance(event, Start):
            zero_ns = event.at_ns
            if header.source.samples is not None:
                left.place(0, reader.source_pcm())
        if zero_ns is None:
            continue
        if isinstance(event, Format):
            right = _Ear(event.sample_rate, rate)
            right.advance(blocks)
            right.ready = silence(len(left.ready))
        elif isinstance(event, Audio):
            right.place((event.at_ns - zero_ns) * right.rate // 10**9, reader.output_pcm(event))
        elif isinstance(event, Cancel):
            right.cancel((event.at_ns - zero_ns) * right.rate // 10**9)
        elif isinstance(event, Sent) and header.source.samples is None:
            left.place(event.offset_samples, reader.sent_pcm(event))
        while (blocks + 1) * 10**9 // BLOCKS_PER_S + settled_ns <= event.at_ns - zero_ns:
            yield block()
    while right.waiting:
        yield block()


BUFFER_S = 0.3


def live_blocks(reader: Reader, rate: int) -> Iterator[bytes]:
    """Of a growing recording. What it holds already is passed over, or all the rest would be heard that much late."""
    has_caught_up = False

    def events() -> Iterator[Event]:
        nonlocal has_caught_up
        while True:
            for event in reader.events(growing=True):
                yield event
                if isinstance(event, End):
                    return
            has_caught_up = True
            time.sleep(0.02)

    return (block for block in stereo_blocks(reader, events(), rate) if has_caught_up)


def main(recording: str, device_name: str, state: str, output_rate: str) -> None:
    exit_with_parent()
    try:
        device = sound.find_device(device_name, "output")
        stream = sound.open_stream(device, "output", channels=2, latency=BUFFER_S)
    except AdapterError as error:
        print(error, flush=True)
        return
    print("ready", flush=True)
    with Reader(Path(recording), int(output_rate) or None) as reader:
        rate = device.rate
        blocks = live_blocks(reader, rate) if state == "live" else stereo_blocks(reader, reader.events(), rate)
        for index, block in enumerate(blocks):
            if index == 0 and state == "live":
                time.sleep(BUFFER_S)  # the recording grows in steps, so stay a little behind it
            stream.write(block)
    stream.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
